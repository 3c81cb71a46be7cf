"""Closed contours (N, P, 2) without a reading order: clockwise, from the upper left."""

import cv2
import numpy as np

from . import polylines
from .arrays import Array, dot, flip, namespace, normalize, take

# Regions of fewer cells are specks.
_MIN_CELLS = 6
_DENSE_POINTS = 128
# The share of a contour's points that go where it turns, so that long words keep their corners.
_TURNING_SHARE = 0.3
# Notches this deep, in widths of its arms, make an outline a cross.
_MIN_NOTCH_DEPTH = 0.7
# OpenCV gives depths in fixed point.
_DEPTH_UNIT = 256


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


def trace_regions(mask: np.ndarray, scores: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The outlines, in cells, of the connected regions of ``mask``, and their mean ``scores``."""
    mask = mask.astype(np.uint8)
    # Two levels, since a word may lie inside a ring of others: holes have a parent, outlines none.
    outlines, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    kept, kept_scores = [], []
    for outline, (*_, parent) in zip(outlines, hierarchy[0] if outlines else (), strict=True):
        if parent >= 0 or len(outline) < 2:
            continue
        x, y, width, height = cv2.boundingRect(outline)
        box = np.s_[y : y + height, x : x + width]
        region = mask[box].copy()
        cells = cv2.floodFill(region, None, outline[0, 0] - (x, y), 2, flags=8)[0]
        if cells >= _MIN_CELLS:
            kept.append(outline[:, 0] + 0.5)
            kept_scores.append(scores[box][region == 2].sum() / cells)
    return kept, np.array(kept_scores, np.float32)


def uncrossed(outline: np.ndarray) -> list[np.ndarray]:
    """The two words of an outline that is shaped like an X, or else itself."""
    cells = outline.astype(np.int32)
    hull = np.sort(cv2.convexHull(cells, returnPoints=False), axis=0)
    notches = cv2.convexityDefects(cells, hull) if len(hull) > 3 else None
    if notches is None or len(notches) < 4:
        return [outline]
    notches = notches.reshape(-1, 4)  # OpenCV 4, which GPU hosts may have, gives an axis more.
    *_, index, depths = notches[notches[:, 3].argsort()[-4:]].T
    corners = np.sort(index).astype(int)
    first, second, third, fourth = corners
    # The four notches of a cross end at the corners of the patch that both words share.
    patch = cv2.arcLength(cells[corners], closed=True) / 4
    if depths.min() / _DEPTH_UNIT < _MIN_NOTCH_DEPTH * max(patch, 2):
        return [outline]
    return [
        np.concatenate([outline[first : second + 1], outline[third : fourth + 1]]),
        np.concatenate([outline[second : third + 1], outline[fourth:], outline[: first + 1]]),
    ]
