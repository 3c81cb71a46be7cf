from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import PROPOSAL_GENERATOR_REGISTRY
from detectron2.modeling.proposal_generator.rpn import RPN
from detectron2.modeling.sampling import subsample_labels
from detectron2.structures import Instances, RotatedBoxes
from torch import Tensor

from ...errors import InputError
from ...ops import inclined_nms, rotated_iou
from .boxes import AxisBoxTransform


@PROPOSAL_GENERATOR_REGISTRY.register()
class TextRPN(RPN):
    """
    VTI's text region proposal network: rotated anchors, angle-aware labels and inclined NMS.

    Args:
        max_angle: an anchor matches a word, and a proposal is aligned with another, only when
            their axes are within this many degrees.
        aligned_nms_thresh: the IoU at which an aligned proposal is dropped.
    """

    @configurable
    def __init__(self, *, max_angle: float, aligned_nms_thresh: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.anchor_generator.box_dim != 5:
            raise InputError("TextRPN needs MODEL.ANCHOR_GENERATOR.NAME: RotatedAnchorGenerator")
        if len(self.box2box_transform.weights) != 5:
            raise InputError(
                "TextRPN needs five MODEL.RPN.BBOX_REG_WEIGHTS, the last for the angle"
            )
        self.max_angle = max_angle
        self.aligned_nms_thresh = aligned_nms_thresh

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: dict[str, ShapeSpec]) -> dict[str, Any]:
        return super().from_config(cfg, input_shape) | {
            "box2box_transform": AxisBoxTransform(cfg.MODEL.RPN.BBOX_REG_WEIGHTS),
            "max_angle": cfg.MODEL.VTI.MAX_ANGLE,
            "aligned_nms_thresh": cfg.MODEL.VTI.ALIGNED_NMS_THRESH,
        }

    @torch.no_grad()
    def label_and_sample_anchors(
        self, anchors: list[RotatedBoxes], gt_instances: list[Instances]
    ) -> tuple[list[Tensor], list[Tensor]]:
        """For each image, its anchors' labels (1, 0, or -1 to ignore) and their words' boxes."""
        boxes = RotatedBoxes.cat(anchors).tensor
        all_labels, all_targets = [], []
        for instances in gt_instances:
            truths = instances.gt_boxes.tensor
            overlaps = rotated_iou(truths, boxes, self.max_angle)
            # The matcher gives each word its best anchors, which for no overlap would be all.
            reached = overlaps.amax(1) > 0
            matches, labels = self.anchor_matcher(overlaps[reached])
            positives, negatives = subsample_labels(
                labels, self.batch_size_per_image, self.positive_fraction, bg_label=0
            )
            labels.fill_(-1)
            labels[positives], labels[negatives] = 1, 0
            all_labels.append(labels)
            all_targets.append(truths[reached][matches] if reached.any() else boxes)
        return all_labels, all_targets

    @torch.no_grad()
    def predict_proposals(
        self,
        anchors: list[RotatedBoxes],
        pred_objectness_logits: list[Tensor],
        pred_anchor_deltas: list[Tensor],
        image_sizes: list[tuple[int, int]],
    ) -> list[Instances]:
        boxes = RotatedBoxes.cat(anchors).tensor
        logits, deltas = torch.cat(pred_objectness_logits, 1), torch.cat(pred_anchor_deltas, 1)
        logits, best = logits.float().topk(min(self.pre_nms_topk[self.training], len(boxes)))
        # Training keeps near-duplicates, or the box head would see one example of each word.
        aligned_thresh = self.nms_thresh if self.training else self.aligned_nms_thresh
        proposals = []
        for scores, index, image_deltas, size in zip(
            logits, best, deltas, image_sizes, strict=True
        ):
            moved = self.box2box_transform.apply_deltas(image_deltas[index], boxes[index])
            usable = moved.isfinite().all(1) & (moved[:, 2:4] > self.min_box_size).all(1)
            moved, scores = moved[usable], scores[usable]
            kept = inclined_nms(moved, scores, self.nms_thresh, aligned_thresh, self.max_angle)
            kept = kept[: self.post_nms_topk[self.training]]
            proposals.append(
                Instances(
                    size, proposal_boxes=RotatedBoxes(moved[kept]), objectness_logits=scores[kept]
                )
            )
        return proposals
