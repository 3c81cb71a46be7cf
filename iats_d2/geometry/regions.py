"""From a detector's maps to the outline of each word, in cells."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from .arrays import as_complex

# Regions of fewer cells are specks.
_MIN_CELLS = 6
# A word's core is where the field is this far above the threshold, and its peak is higher still.
_CORE_RISE, _PEAK_RISE = 0.2, 0.35
# Notches this deep, in widths of its arms, make an outline a cross.
_MIN_NOTCH_DEPTH = 0.7
# OpenCV gives depths in fixed point.
_DEPTH_UNIT = 256


def mask_of_words(field: np.ndarray, threshold: float) -> np.ndarray:
    """
    Where a distance ``field`` is above ``threshold``. Close rows of text run together at that
    level, so a region with cores one above another is cut between all of its cores.
    """
    mask, high = ((field > each).astype(np.uint8) for each in (threshold, threshold + _CORE_RISE))
    _, regions = cv2.connectedComponents(mask)
    cores = defaultdict(list)
    for outline in cv2.findContours(high, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        if field[y : y + height, x : x + width].max() > threshold + _PEAK_RISE:
            cores[regions.item(*outline[0, 0, ::-1])].append(outline[:, 0])
    for region, own in cores.items():
        if len(own) > 1 and _lie_in_rows(own):
            # Filling gives the box for less than the statistics of all regions would cost.
            x, y, width, height = cv2.floodFill(regions, None, own[0][0], -region, flags=8)[3]
            box = np.s_[y : y + height, x : x + width]
            mask[box][_borders(regions[box] == -region, [core - (x, y) for core in own])] = 0
    return mask


def _lie_in_rows(cores: Sequence[np.ndarray]) -> bool:
    """The lengths of rows add up to more than the whole's, unlike those of pieces end to end."""
    points = list(map(as_complex, cores))
    axis = np.angle(sum(np.square(each - each.mean()).sum() for each in points)) / 2
    along = [(each * np.exp(-1j * axis)).real for each in points]
    return sum(map(np.ptp, along)) > np.ptp(np.concatenate(along))


def _borders(region: np.ndarray, cores: Sequence[np.ndarray]) -> np.ndarray:
    """The cells of ``region`` that touch one whose nearest core is another."""
    ground = np.ones(region.shape, np.uint8)
    cv2.drawContours(ground, cores, -1, [0], cv2.FILLED)
    _, labels = cv2.distanceTransformWithLabels(ground, cv2.DIST_L2, 3)
    nearest = (region * labels).astype(np.uint16)
    return region & (cv2.dilate(nearest, np.ones((3, 3), np.uint8)) > nearest)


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
