from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import ROIHeads
from detectron2.structures import ImageList, Instances, RotatedBoxes
from torch import Tensor, nn

from ..errors import InputError
from ..geometry.arrays import to_numpy
from ..pipeline.words import Words
from ..structures import TextBoundaries
from .boundary.masks import MaskBoundaries, boundaries_by_shape
from .reading import Reader
from .words import Inputs, gather_words, to_instances, training_words


class TextImageList(ImageList):
    """A batch's images with the ``inputs`` that they came from, which hold the photos' pixels."""

    def __init__(self, images: ImageList, inputs: Inputs) -> None:
        super().__init__(images.tensor, images.image_sizes)
        self.inputs = inputs


class TextHead(nn.Module):
    """
    Reads what any ROI heads find of ``text_classes``: boxes, rotated boxes or masks.

    Every instance gains the fields of a ``Spotter``'s words. Those that were not read, for their
    class or their low score, have their box as a boundary and an empty transcript.

    Args:
        mask_boundaries: learns to give masks a reading order. Without it, and until it has been
            trained, a mask's shape alone gives its boundary.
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
        return {
            "reader": Reader(cfg, input_shape),
            "text_classes": model.TEXT.CLASSES,
            "mask_boundaries": MaskBoundaries(cfg, input_shape) if model.MASK_ON else None,
            "refiner_weights": model.IATS.LOSS_WEIGHTS,
            "num_points": model.TEXT.NUM_POINTS,
            "score_threshold": model.TEXT.SCORE_THRESH_TEST,
            "max_train_words": model.TEXT.MAX_TRAIN_WORDS,
        }

    def check_fit(self, roi_heads: ROIHeads) -> None:
        count = roi_heads.num_classes
        if not self.text_classes or not set(self.text_classes) <= set(range(count)):
            raise InputError(
                f"MODEL.TEXT.CLASSES is {tuple(self.text_classes)}: it must hold class indices "
                f"below MODEL.ROI_HEADS.NUM_CLASSES ({count}), or with TextTrainer their names"
            )
        if self.mask_boundaries is not None and not getattr(roi_heads, "mask_on", True):
            raise InputError("mask_boundaries needs a mask head: add one, or leave it out")

    def text_losses(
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
        if not found.has("scores"):  # The caller's own boxes.
            found.scores = torch.ones_like(found.pred_classes, dtype=torch.float)
        chosen = self._is_text(found.pred_classes) & (found.scores > self.score_threshold)
        boundaries = self._boundaries(images, features, found, chosen)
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

    def _is_text(self, classes: Tensor) -> Tensor:
        return torch.isin(classes, classes.new_tensor(self.text_classes))

    def _boundaries(
        self, images: TextImageList, features: dict[str, Tensor], found: Instances, chosen: Tensor
    ) -> TextBoundaries:
        """Each instance's box, or for the ``chosen`` ones their mask if they have one."""
        if isinstance(found.pred_boxes, RotatedBoxes):
            return TextBoundaries.from_rotated_boxes(found.pred_boxes.tensor, self.num_points)
        boundaries = TextBoundaries.from_boxes(found.pred_boxes.tensor, self.num_points)
        if found.has("pred_masks") and chosen.any():
            if self.mask_boundaries is not None and self.mask_boundaries.is_trained:
                ordered = self.mask_boundaries(features, images.image_sizes, found[chosen])
            else:
                ordered = boundaries_by_shape(found[chosen], self.num_points)
            boundaries.tensor[chosen] = ordered.tensor
        return boundaries
