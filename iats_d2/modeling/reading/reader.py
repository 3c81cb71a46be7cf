import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.structures import Instances
from detectron2.utils.events import get_event_storage
from torch import Tensor, nn
from torch.nn import functional as F
from typing_extensions import Self

from ...config import plugin_defaults
from ...errors import InputError
from ...structures import STACKED, Charset, FeatureMap, TextBoundaries, Transcripts
from ...structures.strips import strip_widths
from ...structures.views import NUM_VIEWS
from ..layers import idle_loss
from ..words import (
    Inputs,
    Sizes,
    gather_words,
    legibility,
    output_sizes,
    photo_pyramid,
    rescale_words,
    split_words,
)
from .characters import CharacterDetector, boxes_on_strips
from .orientation import ORDER_CHECKS
from .pose import PoseHead, training_views
from .recognizers import TEXT_RECOGNIZER_REGISTRY, Recognizer
from .samplers import TEXT_SAMPLER_REGISTRY, Sampler
from .stored import load_stored_reader, with_stored_reader

PIXELS = "pixels"
# A boundary whose corners are further off, in text heights, may have lost a letter.
_MAX_CORNER_ERROR = 0.4
# A CPU reads strips of this many columns in all at a time, which fit its cache.
_CPU_COLUMNS = 2048


class Reader(nn.Module):
    """
    Reads the words inside boundaries, whichever detector or person drew them.

    The arguments are those of ``MODEL.READER`` in the config, where each is explained.

    Args:
        in_feature, stride: the backbone's map that strips are sampled from, or "pixels" and 1.
    """

    _anchor: Tensor

    @configurable
    def __init__(
        self,
        *,
        sampler: Sampler,
        recognizer: Recognizer,
        charset: str,
        height: int,
        widths: Sequence[int],
        in_feature: str = PIXELS,
        stride: int = 1,
        order_check: str = "none",
        detect_characters: bool = False,
        jitter: float = 0.0,
        wrong_order_share: float = 0.0,
        freeze_norm: bool = False,
        loss_weight: float = 1.0,
        weights: str = "",
    ) -> None:
        super().__init__()
        if order_check not in ORDER_CHECKS:
            raise InputError(
                f"MODEL.READER.ORDER_CHECK must be one of {list(ORDER_CHECKS)}, not {order_check!r}"
            )
        self.sampler = sampler
        self.recognizer = recognizer
        self.charset = Charset(charset)
        self.pose = PoseHead(recognizer.hidden_size)
        self.characters = None
        if detect_characters:
            self.characters = CharacterDetector(recognizer.hidden_size, self.charset.num_classes)
        self.height = height
        self.widths = widths
        self.in_feature = in_feature
        self.stride = stride
        self.order_check = order_check
        self.jitter = jitter
        self.wrong_order_share = wrong_order_share
        self.freeze_norm = freeze_norm
        self.loss_weight = loss_weight
        self._unwritable_count = 0
        # Tells the device, as an exported reader has no parameters.
        self.register_buffer("_anchor", torch.empty(0), persistent=False)
        if weights:
            load_stored_reader(self, charset, weights)

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: dict[str, ShapeSpec]) -> dict[str, Any]:
        cfg = with_stored_reader(cfg)
        reader = cfg.MODEL.READER
        shapes = {PIXELS: ShapeSpec(channels=3, stride=1), **input_shape}
        if reader.SOURCE not in shapes:
            raise InputError(
                f"MODEL.READER.SOURCE must be one of {list(shapes)}, not {reader.SOURCE!r}"
            )
        shape = shapes[reader.SOURCE]
        return {
            "sampler": TEXT_SAMPLER_REGISTRY.get(reader.SAMPLER)(cfg, shape.channels),
            "recognizer": TEXT_RECOGNIZER_REGISTRY.get(reader.RECOGNIZER)(cfg, shape.channels),
            "charset": reader.CHARSET,
            "height": reader.HEIGHT,
            "widths": reader.WIDTHS,
            "in_feature": reader.SOURCE,
            "stride": shape.stride,
            "order_check": reader.ORDER_CHECK,
            "detect_characters": reader.DETECT_CHARACTERS,
            "jitter": reader.JITTER,
            "wrong_order_share": reader.WRONG_ORDER_SHARE,
            "freeze_norm": reader.FREEZE_NORM or bool(reader.WEIGHTS),
            "loss_weight": reader.LOSS_WEIGHT,
            "weights": reader.WEIGHTS,
        }

    @classmethod
    def from_model_file(cls, weights: str) -> Self:
        """The reader of pixels that a model file holds, such as "iats://lite"."""
        cfg = plugin_defaults()
        cfg.MODEL.READER.WEIGHTS = weights
        return cls(cfg, {})

    @property
    def reads_pixels(self) -> bool:
        return self.in_feature == PIXELS

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if mode and self.freeze_norm:
            self.recognizer.encoder.convs.eval()
        return self

    def source(self, batched_inputs: Inputs, features: dict[str, Tensor]) -> FeatureMap:
        """What this reader samples, from a batch's inputs and its backbone's ``features``."""
        if self.reads_pixels:
            return photo_pyramid(batched_inputs, self.device)
        sizes = [each["image"].shape[1:] for each in batched_inputs]
        return FeatureMap(features[self.in_feature], sizes, self.stride)

    def forward(
        self, source: FeatureMap, words: Instances, sizes: Sizes, chosen: Tensor | None = None
    ) -> Instances:
        """
        Args:
            words: with ``image_index``, and ``pred_boundaries`` on images of ``sizes``.
            chosen: (N,), which of them to read. All by default.

        Returns:
            ``words`` with ``pred_boundaries`` in the order that was read, ``pred_transcripts``,
            ``pred_layouts`` and ``text_scores``. Where another order came close, its text and
            boundary are in ``pred_alternatives`` and ``pred_alternative_boundaries``; elsewhere
            that text is empty.
        """
        rows = torch.arange(len(words), device=self.device)
        rows = rows if chosen is None else rows[chosen]
        on_source = rescale_words(words, sizes, source.image_sizes)[rows]
        read = partial(self._read_views, source, on_source)
        check = ORDER_CHECKS[self.order_check if len(rows) else "none"]
        best, second = check(on_source.pred_boundaries, on_source.image_index, read)

        def spread(values: Tensor) -> Tensor:
            return values.new_zeros(len(words), *values.shape[1:]).index_copy_(0, rows, values)

        differs = (second.view != best.view)[:, None]
        fields = {
            "pred_boundaries": words.pred_boundaries.viewed(spread(best.view)),
            "pred_transcripts": Transcripts(spread(best.transcripts.tensor)),
            "pred_layouts": spread(best.layouts),
            "text_scores": spread(best.log_likelihood.exp().clamp(max=1)),
            "pred_alternatives": Transcripts(spread(second.transcripts.tensor * differs)),
            "pred_alternative_boundaries": words.pred_boundaries.viewed(spread(second.view)),
        }
        return Instances(words.image_size, **words.get_fields() | fields)

    def read_given(self, batched_inputs: Inputs, features: dict[str, Tensor]) -> list[Instances]:
        """Read all of each input's own ``boundaries``, which lie on the original photo."""
        sizes = output_sizes(batched_inputs)
        given = [Instances((0, 0), pred_boundaries=each["boundaries"]) for each in batched_inputs]
        words = gather_words(given).to(self.device)
        words.scores = torch.ones(len(words), device=self.device)
        words = self(self.source(batched_inputs, features), words, sizes)
        words.scores = legibility(words)
        return split_words(words, sizes)

    def losses(
        self, source: FeatureMap, words: Instances, found: TextBoundaries | None = None
    ) -> dict[str, Tensor]:
        """
        Args:
            words: with ``gt_boundaries``, ``gt_transcripts``, ``gt_layouts`` and ``image_index``.
            found: a detector's boundary for each word. It is read in place of the jittered true
                one where it is close enough to hold the same letters.
        """
        truth = words.gt_boundaries
        boundaries = truth.jittered(self.jitter)
        if found is not None:
            errors = (found.corners() - truth.corners()).norm(dim=-1).amax(1)
            close = (errors < _MAX_CORNER_ERROR * truth.heights())[:, None, None]
            boundaries = TextBoundaries(torch.where(close, found.tensor, boundaries.tensor))
        views = training_views(truth, self.wrong_order_share)
        classes = self.charset.encode(words.gt_transcripts)
        labelled = (classes[:, 0] != 0) & (views == 0)
        trained = labelled & (classes != Charset.UNKNOWN).all(1)

        idle = idle_loss(self) + 0 * source.tensor[0, 0, 0, 0]  # Shared features must count too.
        text_loss = pose_loss = character_loss = idle
        # The true aspect picks the width, so that a loader can fill a batch with one width.
        strips = self._encode(source, words.image_index, boundaries.viewed(views), truth.aspects())
        for rows, size, sequences in strips:
            pose_loss = pose_loss + self.pose.losses(sequences, words[rows], views[rows]).sum()
            trained[rows] &= self.recognizer.fits(sequences, classes[rows])
            if not (kept := trained[rows]).any():
                continue
            rows, sequences = rows[kept], sequences[kept]
            text_loss = text_loss + self.recognizer.losses(sequences, classes[rows]).sum()
            if self.characters is not None and words.has("gt_character_boxes"):
                boxes = words.gt_character_boxes[rows]
                if (boxed := (words.gt_layouts[rows] == STACKED) & boxes.present()).any():
                    grid = self.sampler.grid(boundaries[rows[boxed]], size)
                    on_strips = boxes_on_strips(grid, boxes.tensor[boxed])
                    labels = classes[rows[boxed], : on_strips.shape[1]]
                    loss = self.characters.loss(
                        sequences[boxed], size, on_strips[:, : labels.shape[1]], labels
                    )
                    character_loss = character_loss + loss * boxed.sum()
        self._report_unwritable(words.gt_transcripts[labelled & ~trained])

        losses = {
            "loss_text": text_loss / (classes[trained] != 0).sum().clamp(min=1),
            "loss_pose": pose_loss / max(len(words), 1),
        }
        if self.characters is not None:
            stacked = (trained & (words.gt_layouts == STACKED)).sum()
            losses["loss_characters"] = character_loss / stacked.clamp(min=1)
        return {name: loss * self.loss_weight for name, loss in losses.items()}

    def _report_unwritable(self, labels: Transcripts) -> None:
        if len(labels) and not self._unwritable_count:
            logging.getLogger("detectron2").warning(
                "The reader leaves out labels such as %r: too long for their strip, or outside "
                "MODEL.READER.CHARSET. The metric reader/unwritable_labels counts them.",
                labels.tolist()[0],
            )
        self._unwritable_count += len(labels)
        get_event_storage().put_scalar(
            "reader/unwritable_labels", self._unwritable_count, smoothing_hint=False
        )

    def _read_views(
        self, source: FeatureMap, words: Instances, word: Tensor, view: Tensor
    ) -> Instances:
        """Read the words at the indices ``word`` (R,), each in its ``view`` (R,)."""
        viewed = words.pred_boundaries[word].viewed(view)
        readings = self.read_as_drawn(source, words.image_index[word], viewed)
        readings.word, readings.view = word, view
        return readings

    def read_as_drawn(
        self,
        source: FeatureMap,
        image_index: Tensor,
        boundaries: TextBoundaries,
        allow: str | None = None,
    ) -> Instances:
        """
        Read ``boundaries``, which lie on ``source``, in their own order and no other.

        Args:
            allow: the only characters to write.

        Returns:
            ``transcripts``, their ``log_likelihood``, and the pose head's ``view_logits`` and
            ``layouts``.
        """
        log_likelihood = boundaries.tensor.new_empty(len(boundaries))
        view_logits = boundaries.tensor.new_empty(len(boundaries), NUM_VIEWS)
        layouts = torch.empty_like(image_index)
        classes = image_index.new_zeros(len(boundaries), 1)
        bias = 0.0 if allow is None else self.charset.mask(allow).to(self.device).log()

        def write(rows: Tensor, decoded: Tensor, likelihood: Tensor) -> Tensor:
            log_likelihood[rows] = likelihood
            width = max(decoded.shape[1], classes.shape[1])
            old, new = (F.pad(each, (0, width - each.shape[1])) for each in (classes, decoded))
            return old.index_copy(0, rows, new)

        for rows, size, sequences in self._encode(
            source, image_index, boundaries, boundaries.aspects()
        ):
            view_logits[rows], layout_logits = self.pose(sequences)
            layouts[rows] = layout_logits.argmax(1)
            classes = write(rows, *self.recognizer.decode(sequences, bias))
            if self.characters and allow is None and (stacked := layouts[rows] == STACKED).any():
                classes = write(rows[stacked], *self.characters(sequences[stacked], size))
        return Instances(
            (0, 0),
            transcripts=self.charset.decode(classes),
            log_likelihood=log_likelihood,
            view_logits=view_logits,
            layouts=layouts,
        )

    def _encode(
        self, source: FeatureMap, image_index: Tensor, boundaries: TextBoundaries, aspects: Tensor
    ) -> Iterator[tuple[Tensor, tuple[int, int], Tensor]]:
        """For each strip size in use: its words' indices, that size, and their sequences."""
        widths = strip_widths(aspects, self.height, self.widths)
        for width in widths.unique().tolist():
            size, same = (self.height, width), (widths == width).nonzero()[:, 0]
            whole = self.training or not same.is_cpu
            for rows in same.split(len(same) if whole else max(_CPU_COLUMNS // width, 1)):
                strips = self.sampler(source, image_index[rows], boundaries[rows], size)
                yield rows, size, self.recognizer(strips)
