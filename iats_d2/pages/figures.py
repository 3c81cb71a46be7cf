"""What the templates' ``draw`` takes: a picture, and the outlines on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import data_url

_PHOTO_SIDE = 720
_CLOSE_UP_SIDE = 280
_CLOSE_UP_SHAPE = np.array([1.5, 1])


@dataclass
class Outline:
    """
    Args:
        kind: a class of the style sheet.
        polygon: (P, 2), in reading order.
        tag: a short text to stand beside it.
    """

    kind: str
    polygon: np.ndarray
    tag: str = ""
    faint: bool = False


def whole_photo(
    photo: np.ndarray | None, size: Sequence[int], outlines: Sequence[Outline]
) -> dict[str, Any]:
    """``size`` is the width and height. Without a ``photo``, there are only the outlines."""
    return _figure(photo, np.zeros(2, int), np.array(size), outlines, _PHOTO_SIDE)


def close_up(photo: np.ndarray | None, outlines: Sequence[Outline]) -> dict[str, Any]:
    """Around the outlines that are not faint, with all others that reach into view."""
    points = np.concatenate([each.polygon for each in outlines if not each.faint])
    points = points if len(points) else np.zeros((1, 2))
    centre, extent = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0)
    reach = _CLOSE_UP_SHAPE * (0.7 * (extent / _CLOSE_UP_SHAPE).max() + 8)
    low, high = (centre - reach).astype(int), (centre + reach).astype(int)
    return _figure(photo, low, high, outlines, _CLOSE_UP_SIDE)


def _figure(
    photo: np.ndarray | None,
    low: np.ndarray,
    high: np.ndarray,
    outlines: Sequence[Outline],
    max_side: int,
) -> dict[str, Any]:
    picture = None
    (left, top), (right, bottom) = low.clip(min=0), high.clip(min=0)
    if photo is not None and (part := photo[top:bottom, left:right]).size:
        picture = {"url": data_url(part, max_side), "box": [left, top, *part.shape[1::-1]]}
    in_view = [
        each
        for each in outlines
        if (each.polygon >= low).any(0).all() and (each.polygon <= high).any(0).all()
    ]
    return {
        "picture": picture,
        "box": [*low.tolist(), *(high - low).tolist()],
        "outlines": [
            vars(each)
            | {
                "all": _points(each.polygon),
                "top": _points(each.polygon[: len(each.polygon) // 2]),
                "summit": _summit(each.polygon),
            }
            for each in sorted(in_view, key=lambda each: not each.faint)
        ],
    }


def _summit(polygon: np.ndarray) -> list[float]:
    """The middle of the side that is higher on screen."""
    sides = [side for side in np.array_split(polygon, 2) if len(side)]
    middles = [(side[len(side) // 2] + side[(len(side) - 1) // 2]) / 2 for side in sides]
    return min(middles, key=lambda point: point[1]).round(1).tolist()


def _points(polygon: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in polygon.tolist())
