"""Finds the top and bottom sides of a labelled polygon."""

import numpy as np

# A vertex that turns by less than this lies along a side, and is no corner of a strip.
_MIN_CORNER_TURN = np.radians(25)


def split_sides(polygon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """
    Split a (P, 2) polygon in reading order into its top and bottom, both from the first letter.

    An even count splits in the middle. An odd one, or one whose halves make no strip, splits at
    the far end's two sharpest corners.
    """
    distinct = polygon[
        (polygon != np.roll(polygon, 1, axis=0)).any(1) | (np.arange(len(polygon)) == 0)
    ]
    if len(distinct) > 1 and (distinct[-1] == distinct[0]).all():
        distinct = distinct[:-1]
    if len(distinct) < 4:
        return distinct[[0, len(distinct) // 2]], distinct[[-1, len(distinct) // 2]]

    edges = np.diff(distinct @ [1, 1j], append=distinct[0] @ [1, 1j])
    turns = np.angle(edges / np.roll(edges, 1))
    turns *= np.copysign(1, turns.sum())
    split = len(distinct) // 2
    if len(distinct) % 2 or turns[split - 1 : split + 1].min() < _MIN_CORNER_TURN:
        split = 2 + int(np.argmax(turns[1:-2] + turns[2:-1]))
    return distinct[:split], distinct[split:][::-1]
