"""Joins a photo's words into lines, in the order in which a person would read them."""

import numpy as np

from ..geometry.arrays import normalize
from ..geometry.boundaries import Boundaries
from ..geometry.neighbours import Reach, chains, possible_links
from .words import STACKED, Words

_REACH = Reach(gap=2.0, overlap=0.7, drift=0.6, height_ratio=2.0)


def in_reading_order(words: Words) -> Words:
    """``words`` in reading order, with the number of each one's line in ``lines``."""
    if len(words) == 0:
        return words
    stacked = words.layouts == STACKED
    lines = chains(possible_links(words.boundaries, stacked, _REACH), len(words))
    lines = _in_page_order(lines, words.boundaries, stacked)
    words = words[np.concatenate(lines)]
    words.lines = np.arange(len(lines)).repeat(list(map(len, lines)))
    return words


def _in_page_order(
    lines: list[list[int]], boundaries: Boundaries, stacked: np.ndarray
) -> list[list[int]]:
    """Top to bottom and then left to right, as most of the letters stand."""
    heights = boundaries.heights()
    lengths = (heights * boundaries.aspects())[:, None]
    right, up = (normalize((axis * lengths).sum(0)) for axis in boundaries.letter_axes(stacked))
    up = normalize(up - (up @ right) * right)  # Slanted letters must not tilt the rows.
    centres = boundaries.centre_lines()
    # A column counts from its first letter.
    anchors = np.where(stacked[:, None], centres[:, 0], centres.mean(1))
    across, down = anchors @ right, anchors @ -up

    rows: list[list[list[int]]] = []
    row_end = -np.inf
    for line in sorted(lines, key=lambda line: down[line].mean()):
        level, height = down[line].mean(), float(heights[line].mean())
        if not level <= row_end:
            rows.append([])
            row_end = level + height / 2
        # A wide row drifts, as the page's tilt is never known exactly.
        row_end = max(row_end, level + height / 4)
        rows[-1].append(line)
    return [line for row in rows for line in sorted(row, key=lambda line: across[line[0]])]
