from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.structures import Instances
from detectron2.utils.events import get_event_storage
from torch import Tensor, nn
from torch.nn import functional as F
from typing_extensions import Self

from ...structures import LAYOUTS, Charset, FeatureMap, TextBoundaries, Transcripts
from ...structures.strips import strip_widths
from ...structures.views import BETWEEN, NUM_VIEWS, TRANSPOSED
from ..layers import idle_loss
from .orientation import NEAR_SQUARE_ASPECT, choose_views
from .recognizers import TEXT_RECOGNIZER_REGISTRY, Recognizer
from .samplers import TEXT_SAMPLER_REGISTRY
from .symmetry import same_looking_views

# A boundary whose corners are further off, in text heights, may have lost a letter.
_MAX_CORNER_ERROR = 0.4


class Reader(nn.Module):
    """
    Reads the words inside boundaries, whichever detector or person drew them.

    Besides its text, each strip gets a layout, and a guess at the view that would put it in order.
    """

    @configurable
    def __init__(
        self,
        *,
        sampler: nn.Module,
        recognizer: Recognizer,
        charset: str,
        height: int,
        widths: Sequence[int],
        reads_pixels: bool,
        jitter: float = 0.0,
        check_order: bool = False,
        wrong_order_share: float = 0.0,
        freeze_norm: bool = False,
    ) -> None:
        super().__init__()
        self.sampler = sampler
        self.recognizer = recognizer
        self.charset = Charset(charset)
        self.height = height
        self.widths = widths
        self.reads_pixels = reads_pixels
        self.jitter = jitter
        self.check_order = check_order
        self.wrong_order_share = wrong_order_share if check_order else 0.0
        self.freeze_norm = freeze_norm
        self.pose_features = nn.Sequential(nn.Linear(recognizer.hidden_size, 64), nn.ReLU())
        self.pose_predictor = nn.Linear(2 * 64, NUM_VIEWS + len(LAYOUTS))

    @classmethod
    def from_config(cls, cfg: CfgNode, in_channels: int) -> dict[str, Any]:
        reader = cfg.MODEL.READER
        return {
            "sampler": TEXT_SAMPLER_REGISTRY.get(reader.SAMPLER)(cfg, in_channels),
            "recognizer": TEXT_RECOGNIZER_REGISTRY.get(reader.RECOGNIZER)(cfg, in_channels),
            "charset": reader.CHARSET,
            "height": reader.HEIGHT,
            "widths": reader.WIDTHS,
            "reads_pixels": reader.SOURCE == "pixels",
            "jitter": reader.JITTER,
            "check_order": reader.CHECK_ORDER,
            "wrong_order_share": reader.WRONG_ORDER_SHARE,
            "freeze_norm": reader.FREEZE_NORM,
        }

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.freeze_norm:
            self.recognizer.convs.eval()
        return self

    def forward(self, source: FeatureMap, words: Instances) -> Instances:
        """
        Args:
            words: with ``pred_boundaries`` on ``source``, and ``image_index``.

        Returns:
            ``words`` with ``pred_boundaries`` in the order that was read, ``pred_transcripts``,
            ``pred_layouts`` and ``text_scores``. Where another order came close, its text and
            boundary are in ``pred_alternatives`` and ``pred_alternative_boundaries``; elsewhere
            that text is empty.
        """
        boundaries = words.pred_boundaries
        read = partial(self.read_strips, source, words.image_index, boundaries)
        if self.check_order and len(words):
            best, second = choose_views(boundaries, words.image_index, read)
        else:
            everyone = torch.arange(len(words), device=boundaries.device)
            best = second = read(everyone, torch.zeros_like(everyone))
        words = Instances(words.image_size, **words.get_fields())
        words.pred_boundaries = boundaries.viewed(best.view)
        words.pred_transcripts = best.transcripts
        words.pred_layouts = best.layouts
        words.text_scores = best.log_likelihood.exp().clamp(max=1)
        differs = second.view != best.view
        words.pred_alternatives = Transcripts(second.transcripts.tensor * differs[:, None])
        words.pred_alternative_boundaries = boundaries.viewed(second.view)
        return words

    def read_strips(
        self,
        source: FeatureMap,
        image_index: Tensor,
        boundaries: TextBoundaries,
        word: Tensor,
        view: Tensor,
    ) -> Instances:
        """Read the boundaries at the indices ``word`` (R,), each in its ``view`` (R,)."""
        viewed = boundaries[word].viewed(view)
        log_likelihood = viewed.tensor.new_empty(len(word))
        poses = viewed.tensor.new_empty(len(word), self.pose_predictor.out_features)
        classes = word.new_zeros(len(word), 1)
        for rows, sequences in self._encode(source, image_index[word], viewed, viewed.aspects()):
            decoded, log_likelihood[rows] = self.recognizer.decode(sequences)
            poses[rows] = self._poses(sequences)
            classes = F.pad(classes, (0, max(decoded.shape[1] - classes.shape[1], 0)))
            classes[rows, : decoded.shape[1]] = decoded
        return Instances(
            (0, 0),
            word=word,
            view=view,
            transcripts=self.charset.decode(classes),
            log_likelihood=log_likelihood,
            view_logits=poses[:, :NUM_VIEWS],
            layouts=poses[:, NUM_VIEWS:].argmax(1),
        )

    def losses(
        self, source: FeatureMap, words: Instances, found: TextBoundaries | None = None
    ) -> dict[str, Tensor]:
        """
        Args:
            words: with ``gt_boundaries``, ``gt_transcripts``, ``gt_layouts`` and ``image_index``.
            found: a detector's boundary for each word. It is read in place of the jittered true
                one where it is close enough to hold the same letters.
        """
        if len(words) == 0:
            return {"loss_text": idle_loss(self), "loss_pose": idle_loss(self)}
        truth = words.gt_boundaries
        boundaries = truth.jittered(self.jitter)
        if found is not None:
            errors = (found.corners() - truth.corners()).norm(dim=-1).amax(1)
            close = (errors < _MAX_CORNER_ERROR * truth.heights())[:, None, None]
            boundaries = TextBoundaries(torch.where(close, found.tensor, boundaries.tensor))
        views = self._training_views(truth)
        classes = self.charset.encode(words.gt_transcripts)
        labelled = (classes[:, 0] != 0) & (views == 0)
        trained = labelled & (classes != Charset.UNKNOWN).all(1)

        text_loss = idle_loss(self.recognizer)
        poses = truth.tensor.new_empty(len(words), self.pose_predictor.out_features)
        # The true aspect picks the width, so that a loader can fill a batch with one width.
        strips = self._encode(source, words.image_index, boundaries.viewed(views), truth.aspects())
        for rows, sequences in strips:
            poses[rows] = self._poses(sequences)
            trained[rows] &= self.recognizer.fits(sequences, classes[rows])
            if (kept := trained[rows]).any():
                text_loss = (
                    text_loss + self.recognizer.losses(sequences[kept], classes[rows][kept]).sum()
                )
        get_event_storage().put_scalar("reader/unwritable_labels", (labelled & ~trained).sum())

        symmetric = same_looking_views(words.gt_transcripts).any(1)
        corrections = BETWEEN.to(views.device)[views, 0]
        view_losses = F.cross_entropy(poses[:, :NUM_VIEWS], corrections, reduction="none")
        layout_losses = F.cross_entropy(poses[:, NUM_VIEWS:], words.gt_layouts, reduction="none")
        return {
            "loss_text": text_loss / (classes[trained] != 0).sum().clamp(min=1),
            "loss_pose": (view_losses * ~symmetric + layout_losses).mean() / 2,
        }

    def _training_views(self, truth: TextBoundaries) -> Tensor:
        choices = torch.where(truth.aspects() < NEAR_SQUARE_ASPECT, NUM_VIEWS, TRANSPOSED)
        wrong, which = torch.rand(2, len(truth), device=truth.device)
        return (1 + which * (choices - 1)).long() * (wrong < self.wrong_order_share)

    def _encode(
        self, source: FeatureMap, image_index: Tensor, boundaries: TextBoundaries, aspects: Tensor
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """For each strip width in use, its words' indices and their sequences."""
        widths = strip_widths(aspects, self.height, self.widths)
        for width in widths.unique().tolist():
            rows = (widths == width).nonzero()[:, 0]
            strips = self.sampler(source, image_index[rows], boundaries[rows], (self.height, width))
            yield rows, self.recognizer(strips)

    def _poses(self, sequences: Tensor) -> Tensor:
        """Logits (N, 8 + 2) of the correcting view and of the layout."""
        features = self.pose_features(sequences)
        return self.pose_predictor(torch.cat([features.mean(1), features.amax(1)], dim=1)).float()
