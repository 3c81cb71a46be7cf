"""The targets of the initial boundary module."""

from collections.abc import Sequence

import cv2
import numpy as np

# PSENet's and DBNet's shrink ratio for a word's kernel.
_KERNEL_RATIO = 0.7
_SUBPIXEL_BITS = 4


def prior_targets(
    words: Sequence[np.ndarray], ignored: Sequence[np.ndarray], size: Sequence[int], stride: int
) -> np.ndarray:
    """
    Maps (6, H / stride, W / stride) for the polygons of ``words`` in an image of ``size``.

    They are: 0 in ``ignored`` polygons and 1 elsewhere; a weight inside words, larger for small
    ones; the distance to the word's edge over the word's largest; its shrunk kernel; and the unit
    direction (x, y) away from that edge.
    """
    shape = np.array([-(-extent // stride) for extent in size])
    targets = np.zeros((6, *shape), np.float32)
    targets[0] = 1
    for polygon in ignored:
        _fill(targets[0], polygon / stride, 0)
    for polygon in words:
        cells = polygon / stride
        # A word that the crop cuts keeps the distances of its whole shape.
        origin = np.floor(cells.min(0)[::-1]).astype(int) - 2
        end = np.ceil(cells.max(0)[::-1]).astype(int) + 2
        first, last = np.maximum(origin, 0), np.minimum(end, shape)
        if (last <= first).any():
            continue
        window = targets[:, first[0] : last[0], first[1] : last[1]]
        visible = tuple(map(slice, first - origin, last - origin))
        maps = _word_maps(cells - origin[::-1], tuple(end - origin), visible)
        np.copyto(window, maps, where=maps[2] > window[2])
    return targets


def _fill(canvas: np.ndarray, polygon: np.ndarray, value: int) -> None:
    points = np.round((polygon - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(canvas, [points], (value,), shift=_SUBPIXEL_BITS)


def _word_maps(
    polygon: np.ndarray, shape: tuple[int, ...], visible: tuple[slice, ...]
) -> np.ndarray:
    mask = np.zeros(shape, np.uint8)
    _fill(mask, polygon, 1)
    # To the edge, which lies half a cell short of the nearest cell outside.
    distance = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5) - np.float32(0.5) * mask
    area = max(cv2.countNonZero(mask), 1)
    perimeter = max(cv2.arcLength(polygon.astype(np.float32), closed=True), 1)
    dx, dy = (cv2.Sobel(distance, -1, x, 1 - x)[visible] for x in (1, 0))
    slope = np.hypot(dx, dy) + np.float32(1e-6)
    inside = mask[visible].astype(np.float32)
    return np.stack(
        [
            inside,
            inside / area**0.5,
            distance[visible] / max(distance.max(), 0.5),
            distance[visible] > area * (1 - _KERNEL_RATIO**2) / perimeter,
            dx / slope,
            dy / slope,
        ]
    )
