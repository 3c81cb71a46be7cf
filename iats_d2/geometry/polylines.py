"""Batched operations on polylines of shape (N, P, 2)."""

from collections.abc import Sequence

import numpy as np

from .arrays import Array, lerp, linspace, namespace, norm, searchsorted, take


def stack_ragged(polylines: Sequence[np.ndarray]) -> np.ndarray:
    """Stack (P_i, 2) arrays, padding each with its last point, which adds no length."""
    counts = np.fromiter(map(len, polylines), int)
    starts = counts.cumsum() - counts
    index = starts[:, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
    return np.concatenate(polylines).astype(np.float32)[index]


def close(polylines: Array) -> Array:
    return namespace(polylines).concatenate([polylines, polylines[:, :1]], 1)


def segment_lengths(polylines: Array) -> Array:
    return norm(polylines[:, 1:] - polylines[:, :-1])


def signed_areas(polygons: Array) -> Array:
    """Positive for polygons that run clockwise on screen."""
    offsets = polygons - polygons[:, :1]
    x, y = offsets[..., 0], offsets[..., 1]
    return (x[:, :-1] * y[:, 1:] - x[:, 1:] * y[:, :-1]).sum(1) / 2


def contains(polygons: Array, points: Array) -> Array:
    """(N, M): whether each of ``points`` (N, M, 2) lies in its polygon, by the even-odd rule."""
    offsets = close(polygons)[:, None] - points[:, :, None]
    x, y = offsets[..., :-1, 0], offsets[..., :-1, 1]
    next_x, next_y = offsets[..., 1:, 0], offsets[..., 1:, 1]
    crosses = ((y > 0) != (next_y > 0)) & ((x * next_y - next_x * y > 0) == (next_y > y))
    return crosses.sum(-1) % 2 == 1


def resample(polylines: Array, count: int, measure: Array | None = None) -> Array:
    """
    ``count`` evenly spaced points from each polyline's first point to its last.

    Args:
        measure: (N, P - 1), how much each segment counts. Its length by default.
    """
    if measure is None:
        measure = segment_lengths(polylines)
    ends = measure.cumsum(1)
    targets = ends[:, -1:] * linspace(0, 1, count, ends)
    segment = searchsorted(ends[:, :-1], targets)
    remaining = (take(ends, segment) - targets) / take(measure, segment).clip(min=1e-9)
    return lerp(
        take(polylines, segment + 1), take(polylines, segment), remaining.clip(0, 1)[..., None]
    )
