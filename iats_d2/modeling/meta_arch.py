import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY, Backbone
from detectron2.structures import Instances
from detectron2.utils.events import get_event_storage
from torch import Tensor, nn

from ..errors import InputError
from ..geometry.arrays import to_numpy
from ..pipeline.detection import size_ratios
from ..pipeline.model import Maps, Sizes
from ..pipeline.settings import Settings
from ..pipeline.spotting import spot_resized
from ..pipeline.words import Read
from ..reader_config import with_stored_reader
from ..structures import FeatureMap, TextBoundaries
from ..structures.maps import to_tensor
from .backbone.fusion import build_detection_backbone
from .boundary import BoundaryDetector
from .reading import CTCRecognizer, Reader
from .reading.lines import true_lines
from .words import Inputs, output_sizes, photo_pyramid, to_instances, training_words

# Training reads at most one line for each this many words.
_WORDS_PER_LINE = 6


@META_ARCH_REGISTRY.register()
class IATS(nn.Module):
    """
    The IATS text spotter: a detector of boundaries and a reader, without ROIs. In inference it is
    the pipeline's PyTorch ``Stages``.

    Args:
        backbone: gives ``detection`` features, and ``recognition`` for a reader of features.
        detector, reader: either may be None, which trains or runs the other alone.
        loss_weights: Eq. 19's weights of REM and BRM.
        pretrain_iterations: if not 0, the run over which they fall from e times as much.
        settings: for the pipeline.
        input_format: the channel order that the backbone takes, "RGB" or "BGR".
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
        settings: Settings,
        max_train_words: int,
        loss_weights: Sequence[float],
        pretrain_iterations: int = 0,
        input_format: str = "RGB",
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.detector = detector
        self.reader = reader
        self.settings = settings
        self.max_train_words = max_train_words
        self.loss_weights = loss_weights
        self.pretrain_iterations = pretrain_iterations
        self.input_format = input_format
        self.register_buffer("pixel_mean", torch.tensor(pixel_mean).view(-1, 1, 1), False)
        self.register_buffer("pixel_std", torch.tensor(pixel_std).view(-1, 1, 1), False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        cfg = with_stored_reader(cfg)
        iats = cfg.MODEL.IATS
        if not iats.DETECT and not iats.READ:
            raise InputError("MODEL.IATS.DETECT and MODEL.IATS.READ cannot both be off")
        backbone = build_detection_backbone(cfg) if iats.DETECT else None
        shapes = backbone.output_shape() if backbone else {}
        detector = BoundaryDetector(cfg, shapes["detection"]) if iats.DETECT else None
        reader = Reader(cfg, shapes) if iats.READ else None
        ctc = reader is not None and isinstance(reader.recognizer, CTCRecognizer)
        return {
            "backbone": backbone,
            "detector": detector,
            "reader": reader,
            "pixel_mean": cfg.MODEL.PIXEL_MEAN,
            "pixel_std": cfg.MODEL.PIXEL_STD,
            "settings": Settings.from_config(cfg, ctc),
            "max_train_words": cfg.MODEL.TEXT.MAX_TRAIN_WORDS,
            "loss_weights": iats.LOSS_WEIGHTS,
            "pretrain_iterations": cfg.SOLVER.MAX_ITER if iats.PRETRAIN_SCHEDULE else 0,
            "input_format": cfg.INPUT.FORMAT,
        }

    @property
    def device(self) -> torch.device:
        return self.pixel_mean.device

    def forward(self, batched_inputs: Inputs) -> Any:
        """
        Args:
            batched_inputs: as ``TextDatasetMapper`` makes them. In inference, inputs that hold
                ``boundaries``, in the original photo's coordinates, are read there.

        Returns:
            In training, the losses. Otherwise ``{"instances": ...}`` for each photo, in its
            original coordinates, with ``pred_boundaries``, ``pred_boxes``, ``pred_classes``,
            ``scores``, and the fields of what was read.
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
        # DefaultPredictor gives floats.
        resized = [self._reordered(to_numpy(each.byte().permute(1, 2, 0))) for each in images]
        photos = [
            to_numpy(each["photo"].permute(1, 2, 0)) if "photo" in each else image
            for each, image in zip(batched_inputs, resized, strict=True)
        ]
        sizes = output_sizes(batched_inputs)
        ratios = size_ratios([photo.shape[:2] for photo in photos], sizes)
        found = spot_resized(self, photos, resized)
        return [
            to_instances(words.scaled(ratio), size, self.settings.reads).to(self.device)
            for words, ratio, size in zip(found, ratios, sizes, strict=True)
        ]

    @property
    def feature_stride(self) -> int:
        assert self.backbone is not None
        return self.backbone.output_shape()["detection"].stride

    def detect(self, images: Sequence[np.ndarray]) -> Maps:
        assert self.detector is not None
        features = self._features([to_tensor(self._reordered(image)) for image in images])
        priors = self.detector.ibm.priors(self.detector.ibm(features["detection"]))
        recognition = features.get(self.reader.in_feature) if self.reader else None
        return Maps(features["detection"], priors, recognition)

    def refine(
        self, maps: Maps, sizes: Sizes, image_index: np.ndarray, contours: np.ndarray
    ) -> np.ndarray:
        assert self.detector is not None
        features = FeatureMap(maps.features, sizes, self.feature_stride)
        traced = (torch.from_numpy(each).to(self.device) for each in (image_index, contours))
        return to_numpy(self.detector(features, maps.priors, *traced))

    def read_stage(self, photos: Sequence[np.ndarray], maps: Maps, sizes: Sizes) -> Read:
        assert self.reader is not None
        source: FeatureMap
        if maps.recognition is None:
            source = photo_pyramid([{"photo": to_tensor(photo)} for photo in photos], self.device)
        else:
            source = FeatureMap(maps.recognition, sizes, self.reader.stride)
        return self.reader.read_stage(source, [photo.shape[:2] for photo in photos])

    def losses(self, batched_inputs: Inputs) -> dict[str, Tensor]:
        images = [each["image"] for each in batched_inputs]
        features = self._features(images)
        targets = [each["instances"] for each in batched_inputs]
        words = training_words(targets, self.max_train_words).to(self.device)
        losses: dict[str, Tensor] = {}
        found = None
        if self.detector is not None:
            priors = [each["priors"].to(self.device) for each in batched_inputs]
            sizes = [image.shape[1:] for image in images]
            detection = FeatureMap(features["detection"], sizes, self.feature_stride)
            losses, found = self.detector.losses(detection, priors, words)
            weights = self.scheduled_loss_weights(get_event_storage().iter)
            losses = {name: loss * weights.get(name, 1.0) for name, loss in losses.items()}
        if self.reader is not None:
            if self.settings.lines and found is not None and self.reader.characters is None:
                # A reader that saw only single words would forget its spaces.
                lines = true_lines(
                    words, self.max_train_words // _WORDS_PER_LINE, self.settings.lines
                )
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

    def features(self, batched_inputs: Inputs) -> dict[str, Tensor]:
        return self._features([each["image"] for each in batched_inputs])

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

    def _reordered(self, image: np.ndarray) -> np.ndarray:
        """From RGB to the backbone's channel order, or back."""
        return np.ascontiguousarray(image[..., ::-1]) if self.input_format == "BGR" else image
