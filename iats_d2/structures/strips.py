"""The strips of ``geometry.strips``, on any device."""

from functools import lru_cache

import torch
from torch import Tensor

from ..geometry.strips import spline_matrix
from .boundaries import TextBoundaries


@lru_cache(maxsize=128)
@torch.inference_mode(False)  # A cached matrix may be used in training later.
def _spline_matrix(
    num_points: int, size: tuple[int, int], margin: tuple[int, int], device: torch.device
) -> Tensor:
    return torch.from_numpy(spline_matrix(num_points, size, margin)).to(device)


def spline_grid(
    boundaries: TextBoundaries, size: tuple[int, int], margin: tuple[int, int]
) -> Tensor:
    """The photo's point (N, h, w, 2) under each cell of each word's strip."""
    matrix = _spline_matrix(boundaries.num_points, size, margin, boundaries.device)
    with torch.autocast(boundaries.device.type, enabled=False):
        grid = boundaries.tensor.transpose(1, 2).flatten(0, 1) @ matrix
    return grid.view(len(boundaries), 2, *size).permute(0, 2, 3, 1).contiguous()
