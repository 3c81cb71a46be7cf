from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.structures import Instances
from torch import Tensor, nn

from ...config import plugin_defaults
from ...errors import InputError
from ...geometry.arrays import to_numpy
from ...geometry.boundaries import Boundaries
from ...geometry.strips import CPU_COLUMNS, strip_batches
from ...pipeline.decoding import allowing, readings_of
from ...pipeline.detection import size_ratios
from ...pipeline.model import Sizes
from ...pipeline.orientation import ORDER_CHECKS
from ...pipeline.settings import OrderWeights
from ...pipeline.spotting import read_words
from ...pipeline.words import Read, Readings, Words
from ...reader_config import stored_model, with_stored_reader
from ...structures import STACKED, Charset, FeatureMap, TextBoundaries
from ...structures.field import PaddedField
from ..words import Inputs, output_sizes, photo_pyramid, to_instances
from .characters import CharacterDetector
from .losses import reading_losses
from .pose import PoseHead
from .recognizers import TEXT_RECOGNIZER_REGISTRY, CTCRecognizer, Recognizer
from .samplers import TEXT_SAMPLER_REGISTRY, Sampler
from .stored import check_charset, load_stored_reader, note_charset

PIXELS = "pixels"


class Reader(nn.Module):
    """
    Reads the words inside boundaries, whichever detector or person drew them.

    The arguments are those of ``MODEL.READER`` in the config, where each is explained.

    Args:
        in_feature, stride: the backbone's map that strips are sampled from, or "pixels" and 1.
    """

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
        order_weights: Sequence[float] = OrderWeights(),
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
        self.order_weights = OrderWeights(*order_weights)
        self.jitter = jitter
        self.wrong_order_share = wrong_order_share
        self.freeze_norm = freeze_norm
        self.loss_weight = loss_weight
        self.unwritable_count = 0
        self.started_from = weights
        self.register_state_dict_post_hook(note_charset)
        self.register_load_state_dict_pre_hook(check_charset)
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
            "order_weights": reader.ORDER_WEIGHTS,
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
        for key, value in stored_model(weights).READER.items():
            cfg.MODEL.READER.setdefault(key, value)  # Those of the user's own recogniser.
        cfg.MODEL.READER.WEIGHTS = weights
        return cls(cfg, {})

    @property
    def reads_pixels(self) -> bool:
        return self.in_feature == PIXELS

    @property
    def device(self) -> torch.device:
        return self.pose.predictor.weight.device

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

    def forward(self, source: FeatureMap, words: Words, sizes: Sizes) -> Words:
        """Reads ``words``, which lie on images of ``sizes``, each in its likeliest order."""
        read = self.read_stage(source, sizes)
        return read_words(words, read, self.order_check, self.order_weights)

    def read_given(self, batched_inputs: Inputs, features: dict[str, Tensor]) -> list[Instances]:
        """Read all of each input's own ``boundaries``, which lie on the original photo."""
        sizes, given = output_sizes(batched_inputs), [x["boundaries"] for x in batched_inputs]
        image_index = np.arange(len(given)).repeat(list(map(len, given)))
        words = Words.unread(TextBoundaries.cat(given).numpy(), image_index=image_index)
        words = self(self.source(batched_inputs, features), words, sizes)
        words.scores = words.combined_scores()
        return [
            to_instances(words[image_index == index], size).to(self.device)
            for index, size in enumerate(sizes)
        ]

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

    def read_stage(self, source: FeatureMap, sizes: Sizes) -> Read:
        """The pipeline's read stage, for boundaries on images of ``sizes``."""
        ratios = size_ratios(sizes, source.image_sizes)

        def read(image_index: np.ndarray, boundaries: Boundaries, allow: str | None) -> Readings:
            scaled = TextBoundaries(boundaries.scaled(ratios[image_index]).points)
            index = torch.from_numpy(image_index).to(self.device)
            encoded = self.encode(source, index, scaled.to(self.device), scaled.aspects())
            return Readings.in_order(
                [(to_numpy(rows), self._decode(each, size, allow)) for rows, size, each in encoded]
            )

        return read

    def _decode(self, sequences: Tensor, size: tuple[int, int], allow: str | None) -> Readings:
        charset, log_probabilities = self.charset.characters, None
        view_logits, layout_logits = self.pose(sequences)
        allowed = allowing(charset, allow)
        bias = 0.0 if allowed is None else torch.from_numpy(allowed).to(self.device)
        classes, likelihoods = self.recognizer.decode(sequences, bias)
        if self.characters is None:
            if isinstance(self.recognizer, CTCRecognizer):
                log_probabilities = to_numpy(self.recognizer.log_probabilities(sequences))
        elif allow is None and (stacked := layout_logits.argmax(1) == STACKED).any():
            detected, likelihoods[stacked] = self.characters(sequences[stacked], size)
            both = PaddedField.cat([PaddedField(classes), PaddedField(detected)]).tensor
            classes, detected = both.split([len(classes), len(detected)])
            classes = classes.index_put((stacked,), detected)
        return readings_of(
            charset,
            to_numpy(classes),
            to_numpy(likelihoods),
            to_numpy(view_logits),
            to_numpy(layout_logits),
            self.sampler.margin[1] / size[1],
            log_probabilities,
        )

    def encode(
        self, source: FeatureMap, image_index: Tensor, boundaries: TextBoundaries, aspects: Tensor
    ) -> Iterator[tuple[Tensor, tuple[int, int], Tensor]]:
        """For each strip size in use: its words' indices, that size, and their sequences."""
        limit = None if self.training or not image_index.is_cpu else CPU_COLUMNS
        for own, size in strip_batches(to_numpy(aspects), self.height, self.widths, limit):
            rows = torch.from_numpy(own).to(image_index.device)
            strips = self.sampler(source, image_index[rows], boundaries[rows], size)
            yield rows, size, self.recognizer(strips)
