"""Polygons as Shapely's shapes, whose areas and overlaps can be measured."""

from collections.abc import Sequence

import numpy as np
import shapely

from .boundaries import Boundaries


def to_shapes(polygons: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Valid shapes, and which polygons needed repair. Those beyond repair have no area."""
    shapes = np.array([shapely.Polygon(p if len(p) >= 3 else None) for p in polygons], object)
    broken = ~shapely.is_valid(shapes) | shapely.is_empty(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes, broken


def held_middles(
    outer: Boundaries, outer_kinds: np.ndarray, inner: Boundaries, inner_kinds: np.ndarray
) -> np.ndarray:
    """Pairs (2, P) of an ``outer`` word and an ``inner`` one of its kind whose middle it holds."""
    tree = shapely.STRtree(shapely.points(inner.middles()))
    a, b = pairs = tree.query(shapely.polygons(outer.points), "contains")
    return pairs[:, outer_kinds[a] == inner_kinds[b]]
