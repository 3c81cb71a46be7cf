"""What is wrong with a photo that a better one would mend. docs/app.md has the measurements."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from ..geometry.boundaries import Boundaries
from ..pipeline.confidence import room_to_edges
from ..pipeline.photos import resize

# Photos are judged at this longer side, where a camera's noise has averaged out.
_SIDE = 512
# Letters may cover little of a photo, so only its brightest and steepest pixels count.
_PERCENTILE = 99.9
_MIN_BRIGHTNESS = 40
_MIN_SHARPNESS = 0.3
# In pixels: wider than a blurred edge.
_EDGE_SPAN = 8
# In grey levels: a photo with less has no edges to judge.
_MIN_CONTRAST = 16
# In text heights: a word that ends this close to the photo's edge may go on past it.
_EDGE_GAP = 0.3
_SIDES = np.array(["left", "top", "right", "bottom"])

type Words = Sequence[Mapping[str, Any]]


def find_flaws(photo: np.ndarray, words: Words) -> dict[str, Any]:
    """``words`` are as in the JSON. Light and blur are no flaws where every word is sure."""
    grey = small_grey(photo)
    doubtful = not (words and all(word["sure"] for word in words))
    dark = doubtful and brightness(grey) < _MIN_BRIGHTNESS
    return {
        "dark": dark,
        "blurred": doubtful and not dark and sharpness(grey) < _MIN_SHARPNESS,
        "cut_sides": cut_sides(words, photo.shape[1], photo.shape[0]),
    }


def small_grey(photo: np.ndarray) -> np.ndarray:
    return resize(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), min(_SIDE / max(photo.shape[:2]), 1))


def brightness(grey: np.ndarray) -> float:
    return float(np.percentile(grey, _PERCENTILE))


def sharpness(grey: np.ndarray) -> float:
    """The share of an edge's contrast that one pixel's step covers, in the worst direction."""
    shares = [1.0]
    if min(grey.shape) > _EDGE_SPAN:
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):  # A shake blurs only one way.
            step, contrast = (_change(grey, n * down, n * right) for n in (1, _EDGE_SPAN))
            if contrast >= _MIN_CONTRAST:
                shares.append(step / contrast)
    return min(shares)


def _change(grey: np.ndarray, down: int, right: int) -> float:
    if right < 0:
        return _change(cv2.flip(grey, 1), down, -right)
    height, width = grey.shape
    changes = cv2.absdiff(grey[down:, right:], grey[: height - down, : width - right])
    return float(np.percentile(changes, _PERCENTILE))


def cut_sides(words: Words, width: int, height: int) -> list[str]:
    """The sides of the photo that a word runs into."""
    if not words:
        return []
    boundaries = Boundaries(np.array([word["polygon"] for word in words], float))
    return _SIDES[(room_to_edges(boundaries, (height, width)) < _EDGE_GAP).any(0)].tolist()
