import math
from collections.abc import Sequence
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY, Backbone, build_backbone
from detectron2.structures import ImageList, Instances
from detectron2.utils.events import get_event_storage
from torch import Tensor, nn

from ..errors import InputError
from ..structures import FeatureMap
from .boundary import BoundaryDetector
from .reading import Reader
from .words import Inputs, gather_words, output_sizes, photo_pyramid, rescale_words, split_words


@META_ARCH_REGISTRY.register()
class IATS(nn.Module):
    """
    The inverse-like antagonistic text spotter: a detector of boundaries, and a reader, without ROIs.

    Args:
        backbone: gives ``detection`` features, and ``recognition`` for a reader of features.
        detector, reader: either may be None, which trains or runs the other alone.
        loss_weights: Eq. 19's weights of REM, BRM and the reader.
        pretrain_iterations: if not 0, the run over which the first two fall from e times as much.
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
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.detector = detector
        self.reader = reader
        self.score_threshold = score_threshold
        self.max_train_words = max_train_words
        self.loss_weights = loss_weights
        self.pretrain_iterations = pretrain_iterations
        self.register_buffer("pixel_mean", torch.tensor(pixel_mean).view(-1, 1, 1), False)
        self.register_buffer("pixel_std", torch.tensor(pixel_std).view(-1, 1, 1), False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        iats, source = cfg.MODEL.IATS, cfg.MODEL.READER.SOURCE
        if source not in ("pixels", "features"):
            raise InputError(f"MODEL.READER.SOURCE must be 'pixels' or 'features', not {source!r}")
        if not iats.DETECT and not (iats.READ and source == "pixels"):
            raise InputError("without MODEL.IATS.DETECT, the model needs a reader of 'pixels'")
        backbone = build_backbone(cfg) if iats.DETECT else None
        shapes = backbone.output_shape() if backbone else {}
        reader = None
        if iats.READ:
            reader = Reader(cfg, 3 if source == "pixels" else shapes["recognition"].channels)
        return {
            "backbone": backbone,
            "detector": BoundaryDetector(cfg, shapes["detection"]) if iats.DETECT else None,
            "reader": reader,
            "pixel_mean": cfg.MODEL.PIXEL_MEAN,
            "pixel_std": cfg.MODEL.PIXEL_STD,
            "score_threshold": iats.SCORE_THRESH_TEST,
            "max_train_words": iats.MAX_TRAIN_WORDS,
            "loss_weights": iats.LOSS_WEIGHTS,
            "pretrain_iterations": cfg.SOLVER.MAX_ITER if iats.PRETRAIN_SCHEDULE else 0,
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
            ``scores``, and the fields that ``Reader.forward`` adds.
        """
        if self.training:
            return self.losses(batched_inputs)
        return [{"instances": words} for words in self.inference(batched_inputs)]

    def inference(self, batched_inputs: Inputs) -> list[Instances]:
        given = "boundaries" in batched_inputs[0]
        only_pixels = given and self.reader is not None and self.reader.reads_pixels
        features = {} if only_pixels else self._features(batched_inputs)
        if given or self.detector is None:
            sizes = output_sizes(batched_inputs)
            per_image = [Instances((0, 0), pred_boundaries=x["boundaries"]) for x in batched_inputs]
            words = gather_words(per_image).to(self.device)
            words.scores = torch.ones(len(words), device=self.device)
        else:
            sizes = features["detection"].image_sizes
            words = self.detector(features["detection"])

        if self.reader is not None:
            source = self._reader_source(batched_inputs, features)
            words = self.reader(source, rescale_words(words, sizes, source.image_sizes))
            sizes = source.image_sizes
            lengths = words.pred_transcripts.lengths()
            # By the character, or a long text would be dropped for its length.
            words.scores = words.scores * words.text_scores ** (1 / lengths.clamp(min=1))
            words.scores *= lengths > 0
        if not given:
            words = words[words.scores > self.score_threshold]
        words = rescale_words(words, sizes, output_sizes(batched_inputs))
        words.pred_boxes = words.pred_boundaries.boxes()
        words.pred_classes = torch.zeros_like(words.image_index)
        return split_words(words, output_sizes(batched_inputs))

    def losses(self, batched_inputs: Inputs) -> dict[str, Tensor]:
        features = self._features(batched_inputs)
        words = gather_words([each["instances"] for each in batched_inputs])
        words = words[torch.randperm(len(words))[: self.max_train_words]].to(self.device)
        losses: dict[str, Tensor] = {}
        found = None
        if self.detector is not None:
            priors = [each["priors"].to(self.device) for each in batched_inputs]
            losses, found = self.detector.losses(features["detection"], priors, words)
        if self.reader is not None:
            source = self._reader_source(batched_inputs, features)
            losses |= self.reader.losses(source, words, found)
        weights = self.scheduled_loss_weights(get_event_storage().iter)
        return {name: loss * weights.get(name, 1.0) for name, loss in losses.items()}

    def scheduled_loss_weights(self, iteration: int) -> dict[str, float]:
        """Eq. 19."""
        rem, brm, reader = self.loss_weights
        if self.pretrain_iterations:
            boost = math.exp(1 - iteration / self.pretrain_iterations)
            rem, brm = rem * boost, brm * boost
        return {"loss_rem": rem, "loss_brm": brm, "loss_text": reader, "loss_pose": reader}

    def _features(self, batched_inputs: Inputs) -> dict[str, FeatureMap]:
        if self.backbone is None:
            return {}
        images = ImageList.from_tensors(
            [
                (x["image"].to(self.device) - self.pixel_mean) / self.pixel_std
                for x in batched_inputs
            ],
            self.backbone.size_divisibility,
        )
        features = self.backbone(images.tensor.contiguous(memory_format=torch.channels_last))
        return {
            name: FeatureMap(features[name], images.image_sizes, shape.stride)
            for name, shape in self.backbone.output_shape().items()
        }

    def _reader_source(self, batched_inputs: Inputs, features: dict[str, FeatureMap]) -> FeatureMap:
        if self.reader is not None and self.reader.reads_pixels:
            return photo_pyramid(batched_inputs, self.device)
        return features["recognition"]
