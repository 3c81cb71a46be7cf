"""Finds the top and bottom sides of a labelled polygon."""

import numpy as np

from .arrays import as_complex

# A vertex that turns by less than this lies along a side, and is no corner of a strip.
_MIN_CORNER_TURN = np.radians(25)


def distinct_points(polygon: np.ndarray) -> np.ndarray:
    """Without repeated vertices, and without a last one that closes the ring."""
    distinct = polygon[np.append(True, (polygon[1:] != polygon[:-1]).any(1))]
    closed = len(distinct) > 1 and (distinct[-1] == distinct[0]).all()
    return distinct[:-1] if closed else distinct


def turning_angles(polygon: np.ndarray) -> np.ndarray:
    """In radians at each of the distinct vertices, positive where it is convex."""
    edges = np.diff(as_complex(polygon), append=as_complex(polygon[0]))
    turns = np.angle(edges / np.roll(edges, 1))
    return turns * np.copysign(1, turns.sum())


def split_sides(polygon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """
    Split a (P, 2) polygon in reading order into its top and bottom, both from the first letter.

    An even count splits in the middle. An odd one, or one whose halves make no strip, splits at
    the far end's two sharpest corners.
    """
    distinct = distinct_points(polygon)
    if len(distinct) < 4:
        return distinct[[0, len(distinct) // 2]], distinct[[-1, len(distinct) // 2]]

    turns = turning_angles(distinct)
    split = len(distinct) // 2
    if len(distinct) % 2 or turns[split - 1 : split + 1].min() < _MIN_CORNER_TURN:
        split = 2 + int(np.argmax(turns[1:-2] + turns[2:-1]))
    return distinct[:split], distinct[split:][::-1]
