"""Where a word's straightened strip lies in the photo, by a thin-plate spline."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from .boundaries import TextBoundaries


def strip_boundary(num_points: int, size: tuple[int, int], margin: tuple[int, int]) -> Tensor:
    """The boundary (K, 2) on a strip of ``size``, ``margin`` inside its edges; both are (y, x)."""
    x = torch.linspace(margin[1], size[1] - margin[1], num_points // 2)
    top = torch.stack([x, torch.full_like(x, margin[0])], dim=1)
    bottom = torch.stack([x, torch.full_like(x, size[0] - margin[0])], dim=1)
    return torch.cat([top, bottom.flip(0)])


@lru_cache(maxsize=128)
@torch.inference_mode(False)  # A cached matrix may be used in training later.
def _spline_matrix(
    num_points: int, size: tuple[int, int], margin: tuple[int, int], device: torch.device
) -> Tensor:
    """(h * w, K) weights. The control points on the strip are fixed, so the spline is linear."""
    # One scale for both axes keeps the strip's true aspect, and with it the bend of long arcs.
    controls = strip_boundary(num_points, size, margin).double() / size[0]
    rows, columns = (torch.arange(extent, dtype=torch.double) + 0.5 for extent in size)
    centres = torch.cartesian_prod(rows, columns).flip(1) / size[0]

    def basis(points: Tensor) -> Tensor:
        squared = (points[:, None] - controls).square().sum(-1)
        return torch.cat([torch.xlogy(squared, squared), torch.ones_like(points[:, :1]), points], 1)

    system = controls.new_zeros(num_points + 3, num_points + 3)
    system[:num_points] = basis(controls)
    system[num_points:, :num_points] = system[:num_points, num_points:].T
    return (basis(centres) @ system.inverse()[:, :num_points]).to(device, torch.float32)


def spline_grid(
    boundaries: TextBoundaries, size: tuple[int, int], margin: tuple[int, int]
) -> Tensor:
    """The photo's point (N, h, w, 2) under each cell of each word's strip."""
    matrix = _spline_matrix(boundaries.num_points, size, margin, boundaries.device)
    with torch.autocast(boundaries.device.type, enabled=False):
        grid = boundaries.tensor.transpose(1, 2).flatten(0, 1) @ matrix.T
    return grid.view(len(boundaries), 2, *size).permute(0, 2, 3, 1).contiguous()


def strip_widths(aspects: Tensor, height: int, widths: Sequence[int]) -> Tensor:
    """For each word, the narrowest of the ascending ``widths`` that does not squeeze it."""
    choices = torch.tensor(widths, device=aspects.device)
    return choices[torch.bucketize(aspects * height, choices[:-1].float())]
