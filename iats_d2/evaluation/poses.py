"""How a true word lies, for the breakdown of scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.coco import polygon_of
from ..structures import TextBoundaries

POSES = ("upright", "turned", "upside_down", "mirrored", "stacked")
# In degrees, either way.
_TOLERANCE = 30


def poses_of(words: Sequence[dict[str, Any]]) -> np.ndarray:
    """Each word's name in ``POSES``. The later ones go first, so no word has two."""
    boundaries = TextBoundaries.from_polygons(list(map(polygon_of, words)), num_points=8)
    angles = boundaries.angles().abs().numpy()
    conditions = {
        "stacked": np.array([word.get("layout") == "stacked" for word in words], bool),
        "mirrored": boundaries.mirrored().numpy(),
        "upside_down": angles >= 180 - _TOLERANCE,
        "turned": angles > _TOLERANCE,
    }
    return np.select(list(conditions.values()), list(conditions), "upright")
