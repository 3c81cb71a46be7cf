"""Rotated boxes that have an axis but no direction: reading decides which way a word runs."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ...structures.boundaries import axis_angles

_MAX_LOG_SCALE = math.log(1000 / 16)


class AxisBoxTransform:
    """
    Stands in for ``Box2BoxTransformRotated``. Angles are taken modulo 180°, and shifts along and
    across the source box, where the stock ones would measure a column's height in its widths.
    """

    def __init__(self, weights: Sequence[float]) -> None:
        self.weights = weights

    def get_deltas(self, src_boxes: Tensor, target_boxes: Tensor) -> Tensor:
        shifts = _turned(target_boxes[:, :2] - src_boxes[:, :2], -src_boxes[:, 4:])
        scales = (target_boxes[:, 2:4] / src_boxes[:, 2:4]).log()
        turns = (target_boxes[:, 4:] - src_boxes[:, 4:] + 90) % 180 - 90
        deltas = torch.cat([shifts / src_boxes[:, 2:4], scales, turns.deg2rad()], dim=1)
        return deltas * deltas.new_tensor(self.weights)

    def apply_deltas(self, deltas: Tensor, boxes: Tensor) -> Tensor:
        deltas = deltas.float() / boxes.new_tensor(self.weights)
        centres = boxes[:, :2] + _turned(deltas[:, :2] * boxes[:, 2:4], boxes[:, 4:])
        sizes = boxes[:, 2:4] * deltas[:, 2:4].clamp(max=_MAX_LOG_SCALE).exp()
        return torch.cat([centres, sizes, axis_angles(boxes[:, 4:] + deltas[:, 4:].rad2deg())], 1)


def _turned(vectors: Tensor, degrees: Tensor) -> Tensor:
    """(N, 2) turned counter-clockwise on screen by (N, 1)."""
    (x, y), radians = vectors.split(1, dim=1), degrees.deg2rad()
    cosine, sine = radians.cos(), radians.sin()
    return torch.cat([x * cosine + y * sine, y * cosine - x * sine], dim=1)
