import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY, Backbone, build_backbone
from detectron2.structures import Instances
from detectron2.utils.events import get_event_storage
from torch import Tensor, nn

from ..errors import InputError
from ..structures import FeatureMap, TextBoundaries
from .boundary import BoundaryDetector
from .reading import Reader
from .reading.lines import read_in_lines, true_lines
from .repeats import without_repeats
from .scales import in_tiles, merge_scales
from .words import Inputs, keep_legible, output_sizes, rescale_words, split_words, training_words

# Training reads at most one line for each this many words.
_WORDS_PER_LINE = 6


@META_ARCH_REGISTRY.register()
class IATS(nn.Module):
    """
    The IATS text spotter: a detector of boundaries and a reader, without ROIs.

    Args:
        backbone: gives ``detection`` features, and ``recognition`` for a reader of features.
        detector, reader: either may be None, which trains or runs the other alone.
        loss_weights: Eq. 19's weights of REM and BRM.
        pretrain_iterations: if not 0, the run over which they fall from e times as much.
        split_at_spaces: make several words of one that is read with spaces.
        join_pieces: with that, read neighbours as one line, whose spaces alone part its words.
    """

    pixel_mean: Tensor
    pixel_std: Tensor

    @configurable
    def __init__(
        self,
        *,
        backbone: Backbone | None,
        detector: BoundaryDetector | None,
        reader: Reader | None,
        pixel_mean: Sequence[float],
        pixel_std: Sequence[float],
        score_threshold: float,
        max_train_words: int,
        loss_weights: Sequence[float],
        pretrain_iterations: int = 0,
        split_at_spaces: bool = False,
        join_pieces: bool = False,
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.detector = detector
        self.reader = reader
        self.score_threshold = score_threshold
        self.max_train_words = max_train_words
        self.loss_weights = loss_weights
        self.pretrain_iterations = pretrain_iterations
        self.split_at_spaces = split_at_spaces
        self.reads_lines = split_at_spaces and join_pieces
        self.register_buffer("pixel_mean", torch.tensor(pixel_mean).view(-1, 1, 1), False)
        self.register_buffer("pixel_std", torch.tensor(pixel_std).view(-1, 1, 1), False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def from_config(cls, cfg: CfgNode, backbone: Backbone | None = None) -> dict[str, Any]:
        iats = cfg.MODEL.IATS
        if not iats.DETECT and not iats.READ:
            raise InputError("MODEL.IATS.DETECT and MODEL.IATS.READ cannot both be off")
        if iats.DETECT and backbone is None:
            backbone = build_backbone(cfg)
        shapes = backbone.output_shape() if backbone else {}
        return {
            "backbone": backbone,
            "detector": BoundaryDetector(cfg, shapes["detection"]) if iats.DETECT else None,
            "reader": Reader(cfg, shapes) if iats.READ else None,
            "pixel_mean": cfg.MODEL.PIXEL_MEAN,
            "pixel_std": cfg.MODEL.PIXEL_STD,
            "score_threshold": cfg.MODEL.TEXT.SCORE_THRESH_TEST,
            "max_train_words": cfg.MODEL.TEXT.MAX_TRAIN_WORDS,
            "loss_weights": iats.LOSS_WEIGHTS,
            "pretrain_iterations": cfg.SOLVER.MAX_ITER if iats.PRETRAIN_SCHEDULE else 0,
            "split_at_spaces": iats.SPLIT_AT_SPACES
            and cfg.MODEL.READER.RECOGNIZER == "CTCRecognizer",
            "join_pieces": iats.JOIN_PIECES,
        }

    @property
    def device(self) -> torch.device:
        return self.pixel_mean.device

    def forward(self, batched_inputs: Inputs) -> Any:
        """
        Args:
            batched_inputs: as ``TextDatasetMapper`` makes them. In inference, inputs that hold
                ``boundaries``, in the original photo's coordinates, are read there. Those
                with ``other_scales`` of their ``image`` are searched at these too.

        Returns:
            In training, the losses. Otherwise ``{"instances": ...}`` for each photo, in its
            original coordinates, with ``pred_boundaries``, ``pred_boxes``, ``pred_classes``,
            ``scores``, and the fields that ``Reader.forward`` adds.
        """
        if self.training:
            return self.losses(batched_inputs)
        return [{"instances": words} for words in self.inference(batched_inputs)]

    def inference(self, batched_inputs: Inputs) -> list[Instances]:
        images = [each["image"] for each in batched_inputs]
        if "boundaries" in batched_inputs[0] and self.reader is not None:
            features = {} if self.reader.reads_pixels else self._features(images)
            return self.reader.read_given(batched_inputs, features)
        if self.detector is None:
            raise InputError(
                "this model has no detector: it reads only boundaries that it is given"
            )
        features = self._features(images)
        detection = self._detection_map(features["detection"], images)
        usual = detection, self.detector.ibm(features["detection"])
        others = (image for each in batched_inputs for image in each.get("other_scales", ()))
        found = self.detector([usual, *map(self._maps_in_tiles, others)])
        words = merge_scales(found, batched_inputs)
        words = words[words.scores > self.score_threshold]  # Reading can only lower a score.
        if self.reader is None:
            words = without_repeats(words, words.zoom)
        else:
            source = self.reader.source(batched_inputs, features)
            read = partial(
                self.reader, source, sizes=detection.image_sizes, split=self.split_at_spaces
            )
            if self.reads_lines:
                scales = words.zoom.unique(return_inverse=True)[1]
                words = read_in_lines(words, scales * len(images) + words.image_index, read)
            else:
                words = read(words)
            words = keep_legible(words, self.score_threshold)
            words = without_repeats(words, words.zoom)
        words.remove("zoom")
        sizes = output_sizes(batched_inputs)
        return split_words(rescale_words(words, detection.image_sizes, sizes), sizes)

    def losses(self, batched_inputs: Inputs) -> dict[str, Tensor]:
        images = [each["image"] for each in batched_inputs]
        features = self._features(images)
        targets = [each["instances"] for each in batched_inputs]
        words = training_words(targets, self.max_train_words).to(self.device)
        losses: dict[str, Tensor] = {}
        found = None
        if self.detector is not None:
            priors = [each["priors"].to(self.device) for each in batched_inputs]
            detection = self._detection_map(features["detection"], images)
            losses, found = self.detector.losses(detection, priors, words)
            weights = self.scheduled_loss_weights(get_event_storage().iter)
            losses = {name: loss * weights.get(name, 1.0) for name, loss in losses.items()}
        if self.reader is not None:
            if self.reads_lines and found is not None and self.reader.characters is None:
                # A reader that saw only single words would forget its spaces.
                lines = true_lines(words, self.max_train_words // _WORDS_PER_LINE)
                found = TextBoundaries.cat([found, lines.gt_boundaries])
                words = Instances.cat([words, lines])
            losses |= self.reader.losses(self.reader.source(batched_inputs, features), words, found)
        return losses

    def scheduled_loss_weights(self, iteration: int) -> dict[str, float]:
        """Eq. 19."""
        rem, brm = self.loss_weights
        boost = (
            math.exp(1 - iteration / self.pretrain_iterations) if self.pretrain_iterations else 1
        )
        return {"loss_rem": rem * boost, "loss_brm": brm * boost}

    def _features(self, images: Sequence[Tensor]) -> dict[str, Tensor]:
        if self.backbone is None:
            return {}
        unit = max(self.backbone.size_divisibility, 1)
        size = (-(-max(each.shape[axis] for each in images) // unit) * unit for axis in (1, 2))
        batch = self.pixel_mean.new_zeros(len(images), 3, *size)
        # In place, where ImageList would make three copies of each image.
        for slot, image in zip(batch, images, strict=True):
            own = slot[:, : image.shape[1], : image.shape[2]]
            own.copy_(image.to(self.device)).sub_(self.pixel_mean).div_(self.pixel_std)
        return self.backbone(batch)

    def _detection_map(self, features: Tensor, images: Sequence[Tensor]) -> FeatureMap:
        assert self.backbone is not None
        stride = self.backbone.output_shape()["detection"].stride
        return FeatureMap(features, [image.shape[1:] for image in images], stride)

    def _maps_in_tiles(self, image: Tensor) -> tuple[FeatureMap, Tensor]:
        detector, backbone = self.detector, self.backbone
        assert detector is not None and backbone is not None

        def maps(tile: Tensor) -> tuple[Tensor, Tensor]:
            features = self._features([tile])["detection"]
            return features, detector.ibm(features)

        strides = backbone.output_shape()["detection"].stride, detector.ibm.stride
        features, logits = in_tiles(maps, strides, image)
        return self._detection_map(features, [image]), logits
