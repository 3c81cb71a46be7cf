from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import ROI_HEADS_REGISTRY, StandardROIHeads
from detectron2.structures import Instances
from torch import Tensor

from ..errors import InputError
from ..geometry.arrays import to_numpy
from ..pipeline.words import Words
from ..structures import TextBoundaries
from .boundary import MaskBoundaries
from .rcnn import TextImageList, require_text_rcnn
from .reading import Reader
from .words import gather_words, to_instances, training_words


@ROI_HEADS_REGISTRY.register()
class TextROIHeads(StandardROIHeads):
    """
    Detectron2's standard heads, unchanged, and a reader for what they find of ``text_classes``.

    Every instance gains the fields of a ``Spotter``'s words. Those that were not read, for their
    class or their low score, have their box as a boundary and an empty transcript.

    Args:
        mask_boundaries: gives masks a reading order. Without it the boxes are read.
        refiner_weights: of its REM and BRM losses.
    """

    @configurable
    def __init__(
        self,
        *,
        reader: Reader,
        text_classes: Sequence[int] = (0,),
        mask_boundaries: MaskBoundaries | None = None,
        refiner_weights: Sequence[float] = (1.0, 0.01),
        num_points: int = 16,
        score_threshold: float = 0.5,
        max_train_words: int = 256,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not text_classes or not set(text_classes) <= set(range(self.num_classes)):
            raise InputError(
                f"MODEL.TEXT.CLASSES is {tuple(text_classes)}: it must hold class indices below "
                f"MODEL.ROI_HEADS.NUM_CLASSES ({self.num_classes}), or with TextTrainer their names"
            )
        if mask_boundaries is not None and not self.mask_on:
            raise InputError("mask_boundaries needs a mask head: add one, or leave it out")
        self.reader = reader
        self.text_classes = list(text_classes)
        self.mask_boundaries = mask_boundaries
        self.refiner_weights = dict(zip(("loss_rem", "loss_brm"), refiner_weights, strict=True))
        self.num_points = num_points
        self.score_threshold = score_threshold
        self.max_train_words = max_train_words

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: dict[str, ShapeSpec]) -> dict[str, Any]:
        model = cfg.MODEL
        require_text_rcnn(cfg)
        if model.PROPOSAL_GENERATOR.NAME in ("TextRPN", "RRPN"):
            raise InputError("for rotated boxes, set MODEL.ROI_HEADS.NAME to VTIROIHeads")
        if not model.ROI_BOX_HEAD.NAME:
            raise InputError(
                "TextROIHeads extends StandardROIHeads, which C4 configs do not use: start from an "
                "FPN or DC5 config, or set MODEL.ROI_BOX_HEAD.NAME"
            )
        return super().from_config(cfg, input_shape) | {
            "reader": Reader(cfg, input_shape),
            "text_classes": model.TEXT.CLASSES,
            "mask_boundaries": MaskBoundaries(cfg, input_shape) if model.MASK_ON else None,
            "refiner_weights": model.IATS.LOSS_WEIGHTS,
            "num_points": model.TEXT.NUM_POINTS,
            "score_threshold": model.TEXT.SCORE_THRESH_TEST,
            "max_train_words": model.TEXT.MAX_TRAIN_WORDS,
        }

    def forward(
        self,
        images: TextImageList,
        features: dict[str, Tensor],
        proposals: list[Instances],
        targets: list[Instances] | None = None,
    ) -> tuple[list[Instances], dict[str, Tensor]]:
        instances, losses = super().forward(images, features, proposals, targets)
        if self.training:
            assert targets is not None
            return instances, losses | self._text_losses(images, features, targets)
        return self.read(images, features, instances), losses

    def _is_text(self, classes: Tensor) -> Tensor:
        return torch.isin(classes, classes.new_tensor(self.text_classes))

    def _text_losses(
        self, images: TextImageList, features: dict[str, Tensor], targets: list[Instances]
    ) -> dict[str, Tensor]:
        if not targets[0].has("gt_transcripts"):
            raise InputError("the targets have no text: load them with iats_d2.TextDatasetMapper")
        texts = [each[self._is_text(each.gt_classes)] for each in targets]
        words = training_words(texts, self.max_train_words)
        losses: dict[str, Tensor] = {}
        found = None
        if self.mask_boundaries is not None:
            losses, found = self.mask_boundaries.losses(features, images.image_sizes, words)
            losses = {name: loss * self.refiner_weights[name] for name, loss in losses.items()}
        return losses | self.reader.losses(
            self.reader.source(images.inputs, features), words, found
        )

    def read(
        self, images: TextImageList, features: dict[str, Tensor], instances: list[Instances]
    ) -> list[Instances]:
        """Add the text fields to each image's detected ``instances``."""
        found = gather_words(instances)
        boundaries = TextBoundaries.from_boxes(found.pred_boxes.tensor, self.num_points)
        chosen = self._is_text(found.pred_classes) & (found.scores > self.score_threshold)
        if self.mask_boundaries is not None:
            ordered = self.mask_boundaries(features, images.image_sizes, found[chosen])
            boundaries.tensor[chosen] = ordered.tensor
        scores, image_index, texts = map(
            to_numpy, (found.scores.float(), found.image_index, chosen)
        )
        words = Words.unread(boundaries.numpy(), scores, image_index)
        source = self.reader.source(images.inputs, features)
        read = self.reader(source, words[texts], images.image_sizes)
        # The stock scores stay as they are, for COCO's AP; an illegible word only loses its text.
        read.texts[read.combined_scores() <= self.score_threshold] = ""
        places = np.append(np.flatnonzero(texts), np.flatnonzero(~texts))
        words = Words.concatenate([read, words[~texts]])[places.argsort()]
        return [
            to_instances(replace(words[image_index == index], extras=own), own.image_size).to(
                chosen.device
            )
            for index, own in enumerate(instances)
        ]
