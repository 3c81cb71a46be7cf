"""Closed contours (N, P, 2) without a reading order: clockwise, from the upper left."""

import numpy as np

from . import polylines
from .arrays import Array, dot, flip, namespace, normalize, take

_DENSE_POINTS = 128
# The share of a contour's points that go where it turns, so that long words keep their corners.
_TURNING_SHARE = 0.3


def sample_contours(outlines: Array, count: int) -> Array:
    """``count`` points round each outline, whatever its winding and starting point."""
    xp = namespace(outlines)
    dense = polylines.resample(polylines.close(outlines), _DENSE_POINTS + 1)[:, :-1]
    dense = xp.where(polylines.signed_areas(dense)[:, None, None] < 0, flip(dense), dense)
    start = (dense[..., 0] + dense[..., 1]).argmin(1)[:, None]
    dense = take(dense, (start + xp.arange(_DENSE_POINTS, device=dense.device)) % _DENSE_POINTS)

    # Chords over several points, so that a traced outline's staircase is not taken for turning.
    chords = normalize(xp.roll(dense, -2, 1) - xp.roll(dense, 2, 1))
    turns = xp.roll(chords, -1, 1) - chords
    turning = dot(turns, turns)
    turning = turning / turning.sum(1)[:, None].clip(min=1e-12)
    measure = _TURNING_SHARE * turning + (1 - _TURNING_SHARE) / _DENSE_POINTS
    return polylines.resample(polylines.close(dense), count + 1, measure)[:, :-1]


def thicknesses(contours: np.ndarray) -> np.ndarray:
    """The short side (N,) of the rectangle with each contour's area and perimeter."""
    half = polylines.segment_lengths(polylines.close(contours)).sum(1) / 2
    return (half - (half**2 - 4 * abs(polylines.signed_areas(contours))).clip(min=0) ** 0.5) / 2
