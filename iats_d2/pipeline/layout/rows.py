"""Gathers level boxes into rows, and rows into paragraphs."""

from itertools import pairwise
from operator import attrgetter
from statistics import median, median_low
from typing import NamedTuple

# In text heights: how far a row's neighbouring levels may differ.
_MAX_STEP = 0.5
# In text heights: the space between rows that parts blocks, beyond the usual space and in all.
_EXTRA_SPACE, _WIDE_SPACE = 0.9, 3.0
# In text heights: edges or middles that differ by less line up.
SAME_EDGE = 0.4


class Cell(NamedTuple):
    """A phrase in the text's own frame. ``level`` is its centre line's, and grows downwards."""

    left: float
    right: float
    level: float
    height: float
    text: str
    phrase: int


type Row = list[Cell]


def into_rows(cells: list[Cell]) -> list[Row]:
    """From the top, and each from the left."""
    cells = sorted(cells, key=attrgetter("level"))
    runs = [cells[:1]]
    for above, cell in pairwise(cells):
        if cell.level - above.level > _MAX_STEP * max(above.height, cell.height):
            runs.append([])
        runs[-1].append(cell)

    rows = []
    runs.reverse()
    while runs:
        row = sorted(run := runs.pop())
        if not _has_one_above_another(row):
            rows.append(row)
        else:
            steps = [below.level - above.level for above, below in pairwise(run)]
            cut = steps.index(max(steps)) + 1
            runs += run[cut:], run[:cut]
    return rows


def _has_one_above_another(row: Row) -> bool:
    return any(
        a.right - b.left > max(a.height, b.height)
        and abs(a.level - b.level) > _MAX_STEP * min(a.height, b.height)
        for a, b in pairwise(row)
    )


def space_between(above: Row, below: Row) -> float:
    """The blank space between two rows, in heights of the higher."""
    a, b = (max(row, key=attrgetter("height")) for row in (above, below))
    return (b.level - a.level - (a.height + b.height) / 2) / max(a.height, b.height)


def drift(column: list[Cell], share: float) -> float:
    """In text heights: how far the point ``share`` of the way along moves from cell to cell."""
    places = [cell.left + share * (cell.right - cell.left) for cell in column]
    return median([abs(a - b) for a, b in pairwise(places)] or [0]) / column[0].height


def paragraphs(rows: list[Row]) -> list[list[Row]]:
    """``rows``, parted where they lie unusually far apart."""
    if len(rows) < 2:
        return [rows] if rows else []
    spaces = [space_between(*pair) for pair in pairwise(rows)]
    limit = min(median_low(spaces) + _EXTRA_SPACE, _WIDE_SPACE)
    cuts = [index for index, space in enumerate(spaces, 1) if space > limit]
    return [rows[start:end] for start, end in pairwise([0, *cuts, len(rows)])]
