"""Tells a list's column of quantities from the stacked number that it looks like."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..geometry.arrays import as_complex
from ..geometry.boundaries import Boundaries
from .polygon_nms import polygon_nms
from .words import LAYOUTS, STACKED, Words, lengths, objects

# In steps from digit to digit: how far away a row's words may be, and how high.
_REACH, _HEIGHTS = 20.0, (0.35, 1.4)
# In such steps: how far a row may pass from its digit's middle.
_MAX_DRIFT = 0.35
# In radians: how far from square to the column a row may run.
_MAX_SLANT = 0.35
# In text heights: how far past the column a row is read, as its number may have a second digit.
_OVERRUN = 0.7


def with_digits_in_rows(words: Words, read: Callable[[Words], Words], threshold: float) -> Words:
    """
    ``words``, in which a stacked number is parted if each digit has a row of text beside it.

    Args:
        read: reads words in the order of their boundaries, and splits them at their spaces.
        threshold: the combined score above which a row's own reading is legible.
    """
    stacked = words.layouts == STACKED
    parts: list[Words] = []
    whole = np.ones(len(words), bool)
    for index in np.flatnonzero(stacked & words.are_numbers()).tolist():
        beside = words.boundaries[~stacked & (words.image_index == words.image_index[index])]
        text = words.texts[index]
        if (cells := _cells_in_rows(words.boundaries[index], len(text), beside)) is None:
            continue
        digits = words[np.full(len(text), index)]
        digits.boundaries = digits.alternative_boundaries = cells
        digits.texts, digits.alternatives[:] = objects(text), ""
        digits.layouts[:], digits.lines = LAYOUTS.index("line"), np.arange(len(text))
        numbers = _read_across(digits, read, threshold)
        if all(map(str.isdigit, numbers.texts)):
            # In a group of their own, so that other readings of them count as duplicates.
            numbers.groups[:] = words.groups.max() + 1 + index
            numbers.lines += words.lines.max() + 1 + sum(map(len, parts))
            parts.append(numbers)
            whole[index] = False
    return polygon_nms(Words.concatenate([words[whole], *parts])) if parts else words


def _read_across(digits: Words, read: Callable[[Words], Words], threshold: float) -> Words:
    """
    For each of ``digits``, the number that its row holds there, or else itself. It can only be sure
    if both readings agree.
    """
    overruns = np.full((1, 2), _OVERRUN, np.float32)
    strips, certain = digits.boundaries.extended(overruns), np.ones_like(digits.scores)
    rows = read(replace(digits, boundaries=strips, scores=certain)).whole_lines(threshold)
    rows = rows[np.array([text.isdigit() for text in rows.texts], bool)]
    rows.scores = rows.combined_scores().clip(max=digits.scores[0])
    own = digits[rows.lines]
    rows.sure &= np.array([a in b for a, b in zip(own.texts, rows.texts, strict=True)], bool)
    rows.boundaries = own.boundaries.extended(overruns * (lengths(rows.texts) > 1)[:, None])
    unread = digits[np.delete(digits.lines, rows.lines)]
    unread.sure[:] = False
    return Words.concatenate([rows, unread])


def _cells_in_rows(column: Boundaries, count: int, beside: Boundaries) -> Boundaries | None:
    """A boundary for each of a ``column``'s digits, if words ``beside`` it are level with each."""
    top, bottom = as_complex(column.centre_lines()[0, [0, -1]])
    step = (bottom - top) / count
    # The real axis runs down the column, and the digits' middles are at 0, 1, 2 and so on.
    places = (as_complex(beside.middles()) - top) / step - 0.5
    runs = as_complex(beside.directions()) * abs(step) / step
    heights = beside.heights() / abs(step)
    fits = (abs(runs.real) < _MAX_SLANT) & (abs(places.imag) < _REACH)
    fits &= (heights > _HEIGHTS[0]) & (heights < _HEIGHTS[1])
    # Long words tell best which way the rows run.
    run = (runs * beside.aspects())[fits].sum()
    if not run.imag:
        return None
    levels = places.real - places.imag * run.real / run.imag
    level = fits & (abs(levels - np.arange(count)[:, None]) < _MAX_DRIFT)
    if not level.any(1).all():
        return None
    middles = top + step * (np.arange(count) + 0.5)
    along, rows = np.sign(run * step), level.any(0)
    # The rows tell which way is down, as a stack of 9s may have been read from its other end.
    down = along * (-1j if beside.mirrored()[rows].mean() > 0.5 else 1j)
    height = abs(step) * min(heights[rows].mean(), 1)
    return Boundaries.from_rectangles(
        middles, along * column.heights(), down * height, column.num_points
    )
