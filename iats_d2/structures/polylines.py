"""Batched operations on polylines of shape (N, P, 2)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


def stack_ragged(polylines: Sequence[np.ndarray]) -> Tensor:
    """Stack (P_i, 2) arrays, padding each with its last point, which adds no length."""
    counts = np.fromiter(map(len, polylines), int)
    starts = counts.cumsum() - counts
    index = starts[:, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
    return torch.from_numpy(np.concatenate(polylines)[index].astype(np.float32))


def take(polylines: Tensor, index: Tensor) -> Tensor:
    """The points at ``index`` (N, M), as (N, M, 2)."""
    return polylines.gather(1, index[..., None].expand(-1, -1, 2))


def close(polylines: Tensor) -> Tensor:
    return torch.cat([polylines, polylines[:, :1]], dim=1)


def segment_lengths(polylines: Tensor) -> Tensor:
    return polylines.diff(dim=1).norm(dim=-1)


def signed_areas(polygons: Tensor) -> Tensor:
    """Positive for polygons that run clockwise on screen."""
    x, y = (polygons - polygons[:, :1]).unbind(-1)
    return (x * y.roll(-1, 1) - x.roll(-1, 1) * y).sum(1) / 2


def contains(polygons: Tensor, points: Tensor) -> Tensor:
    """(N, M): whether each of ``points`` (N, M, 2) lies in its polygon, by the even-odd rule."""
    x, y = (polygons[:, None] - points[:, :, None]).unbind(-1)
    next_x, next_y = x.roll(-1, -1), y.roll(-1, -1)
    crosses = ((y > 0) != (next_y > 0)) & ((x * next_y - next_x * y > 0) == (next_y > y))
    return crosses.sum(-1) % 2 == 1


def resample(polylines: Tensor, count: int, measure: Tensor | None = None) -> Tensor:
    """
    ``count`` evenly spaced points from each polyline's first point to its last.

    Args:
        measure: (N, P - 1), how much each segment counts. Its length by default.
    """
    if measure is None:
        measure = segment_lengths(polylines)
    ends = measure.cumsum(1)
    targets = ends[:, -1:] * torch.linspace(0, 1, count, device=ends.device)
    segment = torch.searchsorted(ends, targets).clamp(max=measure.shape[1] - 1)
    remaining = (ends.gather(1, segment) - targets) / measure.gather(1, segment).clamp(min=1e-9)
    return take(polylines, segment + 1).lerp(
        take(polylines, segment), remaining.clamp(0, 1)[..., None]
    )
