"""Where words lie, and which way they run."""

import numpy as np
import shapely

from ..geometry.arrays import normalize
from ..geometry.boundaries import Boundaries
from .words import Words


def chords_of(boundaries: Boundaries) -> np.ndarray:
    """Unit vectors from each one's start to its end."""
    centre_lines = boundaries.centre_lines()
    return normalize(centre_lines[:, -1] - centre_lines[:, 0])


def middles_of(boundaries: Boundaries) -> np.ndarray:
    centre_lines = boundaries.centre_lines()
    count = centre_lines.shape[1]
    return (centre_lines[:, count // 2] + centre_lines[:, (count - 1) // 2]) / 2


def middles_within(inner: Words, outer: Words) -> np.ndarray:
    """Pairs (2, P) of an ``outer`` word and an ``inner`` one of its photo whose middle it holds."""
    tree = shapely.STRtree(shapely.points(middles_of(inner.boundaries)))
    a, b = pairs = tree.query(shapely.polygons(outer.boundaries.points), "contains")
    return pairs[:, outer.image_index[a] == inner.image_index[b]]
