"""The contours that REM and BRM train on: IBM's own where it found the word, else shaken truth."""

import torch
from detectron2.structures import Boxes, pairwise_iou
from torch import Tensor

from ...geometry.arrays import take
from ...geometry.contours import sample_contours
from ...structures import TextBoundaries
from .corners import nearest_corners

_JITTER = 0.06
_MIN_BOX_IOU = 0.55
_FOUND_SHARE = 0.8
_SLIP_SHARE = 0.25


def jittered_contours(
    truth: TextBoundaries, num_points: int, shrink_range: tuple[float, float]
) -> Tensor:
    """Contours (N, num_points, 2) that lie ``shrink_range`` text heights inside the words."""
    depth = torch.empty_like(truth.heights()).uniform_(*shrink_range) * truth.aspects().clamp(max=1)
    forward = torch.linspace(1, -1, truth.num_points // 2, device=truth.device)
    offsets = torch.stack([forward, -torch.ones_like(forward)], dim=1) * depth[:, None, None]
    shrunk = truth.moved(TextBoundaries.from_sides(offsets, offsets).tensor)
    return sample_contours(shrunk.jittered(_JITTER).tensor, num_points)


def prefer_found(
    contours: Tensor, image_index: Tensor, found: Tensor, found_index: Tensor
) -> Tensor:
    """``contours``, most of them replaced by the one of ``found`` that overlaps them well."""
    if len(found) == 0:
        return contours
    boxes = (Boxes(torch.cat([each.amin(1), each.amax(1)], dim=1)) for each in (contours, found))
    overlap, match = (pairwise_iou(*boxes) * (image_index[:, None] == found_index)).max(1)
    chosen = (overlap > _MIN_BOX_IOU) & (torch.rand_like(overlap) < _FOUND_SHARE)
    return torch.where(chosen[:, None, None], found[match], contours)


def slip_corners(contours: Tensor, corners: Tensor) -> Tensor:
    """Move some corners to a neighbouring point, as REM's errors do."""
    slips = torch.randint_like(corners, 2) * 2 - 1
    slips *= torch.rand(corners.shape, device=corners.device) < _SLIP_SHARE
    slipped = take(contours, (corners + slips) % contours.shape[1])
    return nearest_corners(contours, slipped)
