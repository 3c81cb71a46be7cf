"""Boundaries from a Mask R-CNN's masks, which have no reading order until REM gives them one."""

from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.structures import Instances
from torch import Tensor, nn
from torch.nn import functional as F

from ...geometry import polylines
from ...geometry.contours import sample_contours
from ...geometry.regions import trace_regions
from ...pipeline.model import Sizes
from ...structures import FeatureMap, TextBoundaries
from ..layers import idle_loss
from .corners import decode_corners, level_if_near_square, order_contours, upright_scores
from .refiner import ContourRefiner, Traced
from .training_contours import jittered_contours

# Masks are traced at this size, since their own few cells would give a staircase.
_TRACED_SIDE = 96
# In text heights. A mask follows the word's outline, a little inside it or outside.
_SHRINK_RANGE = (-0.06, 0.1)
_WHOLE_BOX = _TRACED_SIDE * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class MaskBoundaries(nn.Module):
    """Runs ``refiner`` on the masks' contours, over ``channels`` drawn from ``in_feature``."""

    @configurable
    def __init__(
        self, *, in_feature: str, input_shape: ShapeSpec, channels: int, refiner: ContourRefiner
    ) -> None:
        super().__init__()
        self.in_feature = in_feature
        self.stride = input_shape.stride
        self.reduce = nn.Sequential(
            nn.Conv2d(input_shape.channels, channels, 1), nn.GroupNorm(1, channels)
        )
        self.refiner = refiner

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: dict[str, ShapeSpec]) -> dict[str, Any]:
        finest = min(cfg.MODEL.ROI_HEADS.IN_FEATURES, key=lambda name: input_shape[name].stride)
        channels = cfg.MODEL.FUSION.DETECTION_CHANNELS
        return {
            "in_feature": finest,
            "input_shape": input_shape[finest],
            "channels": channels,
            "refiner": ContourRefiner(cfg, channels),
        }

    @property
    def is_trained(self) -> bool:
        """The norm's bias starts at 0, and any step of training moves it."""
        return bool(self.reduce.get_parameter("1.bias").any())

    def forward(
        self, features: dict[str, Tensor], image_sizes: Sizes, words: Instances
    ) -> TextBoundaries:
        """``words`` have ``image_index``, ``pred_boxes`` and ``pred_masks`` (N, 1, M, M)."""
        contours = mask_contours(
            words.pred_masks, words.pred_boxes.tensor, self.refiner.contour_points
        )
        return self.refiner(Traced(self._maps(features, image_sizes), words.image_index, contours))

    def losses(
        self, features: dict[str, Tensor], image_sizes: Sizes, words: Instances
    ) -> tuple[dict[str, Tensor], TextBoundaries]:
        truth = words.gt_boundaries
        contours = jittered_contours(truth, self.refiner.contour_points, _SHRINK_RANGE)
        maps = self._maps(features, image_sizes)
        losses, found = self.refiner.losses(Traced(maps, words.image_index, contours), truth)
        losses["loss_brm"] = losses["loss_brm"] + idle_loss(self.reduce)
        return losses, found

    def _maps(self, features: dict[str, Tensor], image_sizes: Sizes) -> list[FeatureMap]:
        return [FeatureMap(self.reduce(features[self.in_feature]), image_sizes, self.stride)]


def boundaries_by_shape(words: Instances, num_points: int) -> TextBoundaries:
    """With no network: each mask runs along its longer axis, or level if near square."""
    contours = mask_contours(words.pred_masks, words.pred_boxes.tensor, 2 * num_points)
    corners = decode_corners(level_if_near_square(contours, upright_scores(contours)))
    return order_contours(contours, corners, num_points)


def mask_contours(masks: Tensor, boxes: Tensor, num_points: int) -> Tensor:
    """The contour (N, num_points, 2) round the largest part of each mask, or its box if empty."""
    if len(masks) == 0:
        return boxes.new_zeros(0, num_points, 2)
    enlarged = F.interpolate(masks.float(), _TRACED_SIDE, mode="bilinear")[:, 0].cpu().numpy()
    outlines = [
        max(
            trace_regions(mask > 0.5, mask)[0],
            key=lambda o: np.ptp(o, axis=0).prod(),
            default=_WHOLE_BOX,
        )
        for mask in enlarged
    ]
    shares = torch.from_numpy(polylines.stack_ragged(outlines)).to(boxes.device) / _TRACED_SIDE
    return sample_contours(torch.lerp(boxes[:, None, :2], boxes[:, None, 2:], shares), num_points)
