from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import ROI_HEADS_REGISTRY, ROIHeads
from detectron2.modeling.sampling import subsample_labels
from detectron2.structures import Instances
from torch import Tensor
from torch.nn import functional as F

from ...errors import InputError
from ...geometry.arrays import to_numpy
from ...ops import inclined_nms, rotated_iou
from ...pipeline.polygon_nms import polygon_nms
from ...pipeline.spotting import keep_legible
from ...pipeline.words import Words
from ...structures import TextBoundaries
from ..rcnn import ROTATED_PROPOSALS, require_text_rcnn
from ..reading import Reader
from ..text_head import TextImageList
from ..words import gather_words, to_instances, training_words
from .box_head import RotatedBoxHead

# True boxes are shaken by this much, in their own sizes and radians, into more proposals.
_SHAKES, _SHAKE_SPREAD = 6, (0.07, 0.12, 0.12, 0.15, 0.04)


@ROI_HEADS_REGISTRY.register()
class VTIROIHeads(ROIHeads):
    """
    VTI after its proposals: rotated box refinement, inclined NMS, and the reader.

    Words have the fields of ``IATS``'s, and ``pred_vertical``, an index into ``VERTICAL_KINDS``.

    Args:
        refinements: how often the box head is applied in inference.
        nms: the IoU at which any box is dropped, that for an aligned one, and the angle of that.
    """

    @configurable
    def __init__(
        self,
        *,
        in_feature: str,
        box_head: RotatedBoxHead,
        reader: Reader,
        num_points: int,
        refinements: int,
        nms: Sequence[float],
        score_threshold: float,
        max_train_words: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.in_feature = in_feature
        self.box_head = box_head
        self.reader = reader
        self.num_points = num_points
        self.refinements = refinements
        self.nms = nms
        self.score_threshold = score_threshold
        self.max_train_words = max_train_words

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: dict[str, ShapeSpec]) -> dict[str, Any]:
        model = cfg.MODEL
        require_text_rcnn(cfg)
        if model.PROPOSAL_GENERATOR.NAME not in ROTATED_PROPOSALS:
            raise InputError(
                "VTIROIHeads needs rotated boxes: set MODEL.PROPOSAL_GENERATOR.NAME to TextRPN"
            )
        if len(model.ROI_HEADS.IN_FEATURES) != 1 or model.MASK_ON or model.KEYPOINT_ON:
            raise InputError(
                "VTIROIHeads needs one level in MODEL.ROI_HEADS.IN_FEATURES, and MODEL.MASK_ON and "
                "MODEL.KEYPOINT_ON off; upright boxes' heads have no such limits"
            )
        (in_feature,) = model.ROI_HEADS.IN_FEATURES
        return super().from_config(cfg) | {
            "in_feature": in_feature,
            "box_head": RotatedBoxHead(cfg, input_shape[in_feature]),
            "reader": Reader(cfg, input_shape),
            "num_points": model.TEXT.NUM_POINTS,
            "refinements": model.VTI.REFINEMENTS,
            "nms": (
                model.ROI_HEADS.NMS_THRESH_TEST,
                model.VTI.ALIGNED_NMS_THRESH,
                model.VTI.MAX_ANGLE,
            ),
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
        source = self.reader.source(images.inputs, features)
        if self.training:
            assert targets is not None
            losses = self._box_losses(features[self.in_feature], proposals, targets)
            words = training_words(targets, self.max_train_words)
            return proposals, losses | self.reader.losses(source, words)
        words = self._detect(features[self.in_feature], proposals)
        words = keep_legible(self.reader(source, words, images.image_sizes), self.score_threshold)
        # NMS keeps a letter inside its word, as their IoU is low.
        words.groups = np.arange(len(words))
        words, results = polygon_nms(words), []
        for index, size in enumerate(images.image_sizes):
            instances = to_instances(own := words[words.image_index == index], size)
            instances.pred_vertical = torch.from_numpy(own.vertical_kinds())
            results.append(instances.to(self.reader.device))
        return results, {}

    def _detect(self, features: Tensor, proposals: list[Instances]) -> Words:
        words = gather_words(proposals)
        boxes, image_index = words.proposal_boxes.tensor, words.image_index
        for _ in range(max(self.refinements, 1)):
            logits, deltas = self.box_head(features, image_index, boxes)
            scores = logits.sigmoid()
            boxes = self.box_head.transform.apply_deltas(deltas, boxes)
        kept = []
        for index in range(len(proposals)):
            own = ((image_index == index) & (scores > self.score_threshold)).nonzero()[:, 0]
            kept.append(own[inclined_nms(boxes[own], scores[own], *self.nms)])
        rows = torch.cat(kept)
        boundaries = TextBoundaries.from_rotated_boxes(boxes[rows], self.num_points).numpy()
        return Words.unread(boundaries, to_numpy(scores[rows].float()), to_numpy(image_index[rows]))

    def _box_losses(
        self, features: Tensor, proposals: list[Instances], targets: list[Instances]
    ) -> dict[str, Tensor]:
        sampled = gather_words(
            [self._sample(*each) for each in zip(proposals, targets, strict=True)]
        )
        logits, deltas = self.box_head(features, sampled.image_index, sampled.boxes)
        positive = sampled.labels == 1
        wanted = self.box_head.transform.get_deltas(
            sampled.boxes[positive], sampled.truths[positive]
        )
        return {
            "loss_cls": F.binary_cross_entropy_with_logits(logits, positive.float()),
            "loss_box_reg": (deltas[positive] - wanted).abs().sum() / len(sampled),
        }

    @torch.no_grad()
    def _sample(self, proposals: Instances, targets: Instances) -> Instances:
        """One image's training boxes, with their ``labels`` and their words' boxes."""
        truths, boxes = targets.gt_boxes.tensor, proposals.proposal_boxes.tensor
        if self.proposal_append_gt:
            transform, copies = self.box_head.transform, truths.repeat(_SHAKES, 1)
            spread = truths.new_tensor(_SHAKE_SPREAD) * truths.new_tensor(transform.weights)
            noise = torch.randn_like(copies) * torch.rand_like(copies[:, :1]) * spread
            boxes = torch.cat([boxes, transform.apply_deltas(noise, copies)])
        # Twice the anchors' tolerance: a near-square proposal can be well turned and still fit.
        matches, labels = self.proposal_matcher(rotated_iou(truths, boxes, 2 * self.nms[2]))
        chosen = subsample_labels(labels, self.batch_size_per_image, self.positive_fraction, 0)
        matched = truths[matches] if len(truths) else boxes
        return Instances((0, 0), boxes=boxes, labels=labels, truths=matched)[torch.cat(chosen)]
