"""The contours that REM and BRM train on: IBM's own where it found the word, else jittered truth."""

import torch
from detectron2.structures import Boxes, pairwise_iou
from torch import Tensor

from ...structures import TextBoundaries, polylines
from .contours import sample_contours
from .corners import nearest_corners

# How far, in text heights, a contour of the thresholded prior lies inside the word.
_SHRINK_RANGE = (0.08, 0.25)
_JITTER = 0.06
_MIN_BOX_IOU = 0.55
_FOUND_SHARE = 0.8
_SLIP_SHARE = 0.25


def training_contours(
    truth: TextBoundaries, image_index: Tensor, found: Tensor, found_index: Tensor
) -> Tensor:
    """One contour (N, P, 2) for each true word; ``found`` (M, P, 2) are IBM's."""
    shrunk = _shrunk(truth)
    contours = sample_contours(shrunk.jittered(_JITTER).tensor, found.shape[1])
    if len(found) == 0:
        return contours
    overlaps = pairwise_iou(shrunk.boxes(), Boxes(torch.cat([found.amin(1), found.amax(1)], 1)))
    overlap, match = (overlaps * (image_index[:, None] == found_index)).max(1)
    chosen = (overlap > _MIN_BOX_IOU) & (torch.rand_like(overlap) < _FOUND_SHARE)
    return torch.where(chosen[:, None, None], found[match], contours)


def slip_corners(contours: Tensor, corners: Tensor) -> Tensor:
    """Move some corners to a neighbouring point, as REM's errors do."""
    slips = torch.randint_like(corners, 2) * 2 - 1
    slips *= torch.rand(corners.shape, device=corners.device) < _SLIP_SHARE
    return nearest_corners(
        contours, polylines.take(contours, (corners + slips) % contours.shape[1])
    )


def _shrunk(truth: TextBoundaries) -> TextBoundaries:
    depth = torch.empty_like(truth.heights()).uniform_(*_SHRINK_RANGE)
    depth *= truth.aspects().clamp(max=1)
    forward = torch.linspace(1, -1, truth.num_points // 2, device=truth.device)
    offsets = torch.stack([forward, -torch.ones_like(forward)], dim=1) * depth[:, None, None]
    return truth.moved(TextBoundaries.from_sides(offsets, offsets).tensor)
