"""Tells a list's column of quantities from the stacked number that it looks like."""

import numpy as np

from ..geometry.arrays import as_complex
from ..geometry.boundaries import Boundaries
from .words import LAYOUTS, STACKED, Words, objects

# In steps from digit to digit: how far away a row's words may be, and how high.
_REACH, _HEIGHTS = 20.0, (0.35, 1.4)
# In such steps: how far a row may pass from its digit's middle.
_MAX_DRIFT = 0.35
# In radians: how far from square to the column a row may run.
_MAX_SLANT = 0.35


def with_digits_in_rows(words: Words) -> Words:
    """``words``, in which a stacked number is parted if each digit has a row of text beside it."""
    stacked = words.layouts == STACKED
    numbers = np.flatnonzero(stacked & np.array([text.isdigit() for text in words.texts], bool))
    parts, whole = [], np.ones(len(words), bool)
    for index in numbers.tolist():
        beside = words.boundaries[~stacked & (words.image_index == words.image_index[index])]
        text = words.texts[index]
        if (cells := _cells_in_rows(words.boundaries[index], len(text), beside)) is not None:
            digits = words[np.full(len(text), index)]
            digits.boundaries = digits.alternative_boundaries = cells
            digits.texts, digits.alternatives[:] = objects(text), ""
            digits.layouts[:] = LAYOUTS.index("line")
            parts.append(digits)
            whole[index] = False
    return Words.concatenate([words[whole], *parts]) if parts else words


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
    if not fits.any():
        return None
    # Long words tell best which way the rows run.
    run = (runs * beside.aspects())[fits].sum()
    levels = places.real - places.imag * run.real / run.imag
    level = fits & (abs(levels - np.arange(count)[:, None]) < _MAX_DRIFT)
    if not level.any(1).all():
        return None
    middles = top + step * (np.arange(count) + 0.5)
    along = column.heights() * np.sign(run * step)
    down = step * min(heights[level.any(0)].mean(), 1)
    return Boundaries.from_rectangles(middles, along, down, column.num_points)
