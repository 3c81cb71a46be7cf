from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.structures import Instances
from torch import Tensor, nn
from typing_extensions import Self

from ...config import plugin_defaults
from ...errors import InputError
from ...structures import STACKED, Charset, FeatureMap, TextBoundaries, Transcripts
from ...structures.field import PaddedField
from ...structures.strips import strip_widths
from ...structures.transcripts import packed
from ...structures.views import NUM_VIEWS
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
from .characters import CharacterDetector
from .losses import reading_losses
from .orientation import ORDER_CHECKS
from .pose import PoseHead
from .recognizers import TEXT_RECOGNIZER_REGISTRY, CTCRecognizer, Recognizer
from .samplers import TEXT_SAMPLER_REGISTRY, Sampler
from .spaces import split_at_spaces
from .stored import load_stored_reader, with_stored_reader
from .unknown import without_other_scripts

PIXELS = "pixels"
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
        self.unwritable_count = 0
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
        self,
        source: FeatureMap,
        words: Instances,
        sizes: Sizes,
        chosen: Tensor | None = None,
        split: bool = False,
    ) -> Instances:
        """
        Args:
            words: with ``image_index``, and ``pred_boundaries`` on images of ``sizes``.
            chosen: (N,), which of them to read. All by default.
            split: make several words of one that is read with spaces. It needs CTC.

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
        words = Instances(words.image_size, **words.get_fields() | fields)
        if split:
            per_character = (spread(each.tensor) for each in (best.places, best.word_likelihoods))
            words = split_at_spaces(words, *per_character)
        return without_other_scripts(words)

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
        return reading_losses(self, source, words, found)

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
            ``transcripts``, their ``log_likelihood``, the pose head's ``view_logits`` and
            ``layouts``. With CTC, each character has its ``places`` along the boundary, and in
            ``word_likelihoods`` the log-likelihood of what stands between the spaces round it.
        """
        bias = 0.0 if allow is None else self.charset.mask(allow).to(self.device).log()
        rows, readings = [], []
        for own, size, sequences in self.encode(
            source, image_index, boundaries, boundaries.aspects()
        ):
            rows.append(own)
            readings.append(self._decode(sequences, size, bias, allow is None))
        if not rows:
            return self._no_readings()
        return Instances.cat(readings)[torch.cat(rows).argsort()]

    def _decode(
        self, sequences: Tensor, size: tuple[int, int], bias: Tensor | float, any_character: bool
    ) -> Instances:
        view_logits, layout_logits = self.pose(sequences)
        layouts = layout_logits.argmax(1)
        classes, likelihood = self.recognizer.decode(sequences, bias)
        if self.characters and any_character and (stacked := layouts == STACKED).any():
            detected, likelihood[stacked] = self.characters(sequences[stacked], size)
            both = PaddedField.cat([PaddedField(classes), PaddedField(detected)]).tensor
            classes, detected = both.split([len(classes), len(detected)])
            classes = classes.index_put((stacked,), detected)

        word_likelihoods = likelihood[:, None].expand_as(classes).clone()
        space = self.charset.characters.find(" ") + 1
        if space and not self.characters and isinstance(self.recognizer, CTCRecognizer):
            if (spaced := (classes == space).any(1)).any():
                word_likelihoods[spaced] = self.recognizer.word_likelihoods(
                    sequences[spaced], classes[spaced], space
                )
        margin, stride = self.sampler.margin[1], size[1] / sequences.shape[1]
        columns = stride * (torch.arange(classes.shape[1], device=self.device) + 0.5)
        places = (columns - margin) / (size[1] - 2 * margin)
        return Instances(
            (0, 0),
            transcripts=self.charset.decode(classes),
            places=PaddedField(packed(places, classes != 0)),
            word_likelihoods=PaddedField(packed(word_likelihoods, classes != 0)),
            log_likelihood=likelihood,
            view_logits=view_logits,
            layouts=layouts,
        )

    def _no_readings(self) -> Instances:
        none = self._anchor.new_zeros(0, 1)
        return Instances(
            (0, 0),
            transcripts=Transcripts(none.int()),
            places=PaddedField(none),
            word_likelihoods=PaddedField(none),
            log_likelihood=none[:, 0],
            view_logits=none.expand(0, NUM_VIEWS),
            layouts=none[:, 0].long(),
        )

    def encode(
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
