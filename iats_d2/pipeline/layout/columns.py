"""Decides whether a gutter parts two texts, or only the columns of one table."""

from collections.abc import Callable, Sequence
from math import inf
from statistics import median

from .gutters import AMOUNT, Gutter, find_gutters
from .phrases import MAX_SPACE
from .rows import SAME_EDGE, Cell, Row, drift

# In characters: lines of running text are at least this long, and a table's cells seldom are.
_MIN_RUNNING_LENGTH = 13
# A cell is a figure if at least this share of its characters are digits.
_MIN_DIGITS = 0.25
# In text heights: cells whose levels differ by less are in step.
_SAME_LEVEL = 0.2
# The two sides of a table differ in height by less than this factor.
_MAX_HEIGHT_RATIO = 1.4
_MAX_SIGN_LINES = 3
# In text heights, over all its rows: how much wider a gutter is than the spaces beside it.
_MIN_EXCESS = 0.6


def column_breaks(rows: list[Row]) -> list[Gutter]:
    """The gutters that lie between two texts, from the top. Of those in one row, the longest."""
    cells = [cell for row in rows for cell in row]
    if len(rows) < 2 or max(cell.left for cell in cells) < min(cell.right for cell in cells):
        return []
    gutters = sorted(find_gutters(rows), key=lambda each: each.start - each.stop)
    crossing: list[list[Gutter]] = [[] for _ in rows]
    for gutter in gutters:
        for row in crossing[gutter.start : gutter.stop]:
            row.append(gutter)

    breaks: list[Gutter] = []
    taken: set[int] = set()
    for gutter in gutters:
        own = range(gutter.start, gutter.stop)
        others = crossing[own[len(own) // 2]]
        if taken.isdisjoint(own) and _parts_two_texts(gutter, others):
            breaks.append(gutter)
            taken.update(own)
    return sorted(breaks)


def _stands_out(gutter: Gutter) -> bool:
    """Whether its gaps are wider than the spaces beside them, unlike a river in justified text."""
    excess, facing = 0.0, 0
    for before, after in zip(gutter.before, gutter.after, strict=True):
        if before and after:
            a, b = before[-1], after[0]
            height, facing = max(a.height, b.height), facing + 1
            spaces = [MAX_SPACE * height] if " " in a.text + b.text else []
            spaces += (two[1].left - two[0].right for two in (before[-2:], after[:2]) if two[1:])
            excess += max(b.left - a.right - min(spaces, default=height), 0) / height
    return excess > _MIN_EXCESS or 2 * facing < gutter.depth


def _parts_two_texts(gutter: Gutter, others: list[Gutter]) -> bool:
    sides = left, right = [list(filter(None, side)) for side in (gutter.before, gutter.after)]
    if all(map(_is_price_list, sides)):
        return True
    if not _stands_out(gutter) or any(_mostly(_is_figure, [r[-1] for r in side]) for side in sides):
        return False
    if min(len(left), len(right)) > 1 and not _rows_match(gutter):
        return True

    # The columns next to it end at the next gutters.
    beside = [other.x for other in others if other.flush and other.runs_beside(gutter)]
    start = max((edge for edge in beside if edge < gutter.x), default=-inf)
    end = min((edge for edge in beside if edge > gutter.x), default=inf)
    columns = [_column(side, start, end) for side in sides]
    if not all(columns):
        return False
    aligned = gutter.flush or drift(columns[1], 0.5) < SAME_EDGE
    return (aligned and all(map(_is_running, columns))) or _are_signs(columns)


def _rows_match(gutter: Gutter) -> bool:
    """Whether its two sides have one size of text, on the same levels."""
    sides = gutter.before, gutter.after
    facing = [(a[-1], b[0]) for a, b in zip(*sides, strict=True) if a and b]
    level = sum(abs(a.level - b.level) < _SAME_LEVEL * max(a.height, b.height) for a, b in facing)
    low, high = sorted(median([cell.height for row in side for cell in row]) for side in sides)
    fewest = min(sum(map(bool, side)) for side in sides)
    return 2 * level > fewest and high < _MAX_HEIGHT_RATIO * low


def _column(rows: list[Row], start: float, end: float) -> list[Cell]:
    """What starts between ``start`` and ``end``, as one cell for each row."""
    parts = ([cell for cell in row if start < cell.left < end] for row in rows)
    return [
        part[0]._replace(right=part[-1].right, text=" ".join([cell.text for cell in part]))
        for part in parts
        if part
    ]


def _is_running(column: list[Cell]) -> bool:
    """Its lines are long, or are several words from the middle of a sentence."""

    def runs_on(cell: Cell) -> bool:
        text = cell.text
        return len(text) >= _MIN_RUNNING_LENGTH or (" " in text and text[0].islower())

    return len(column) > 1 and _mostly(runs_on, column)


def _are_signs(columns: list[list[Cell]]) -> bool:
    """Both are centred, and not merely of even width. Many rows in step are a centred table."""
    if len(columns[0]) == len(columns[1]) > _MAX_SIGN_LINES:
        return False
    centres = [drift(column, 0.5) for column in columns]
    edges = [min(drift(column, 0), drift(column, 1)) for column in columns]
    return max(centres) < SAME_EDGE and sum(edges) > 2 * sum(centres) + SAME_EDGE / 2


def _is_figure(cell: Cell) -> bool:
    return sum(map(str.isdigit, cell.text)) >= _MIN_DIGITS * len(cell.text)


def _is_price_list(rows: list[Row]) -> bool:
    """Its rows have words and then an amount."""

    def is_entry(row: Row) -> bool:
        first, last = row[0].text.partition(" ")[0], row[-1].text.rpartition(" ")[2]
        return first.isalpha() and bool(AMOUNT.search(last))

    return _mostly(is_entry, rows)


def _mostly[T](holds: Callable[[T], bool], values: Sequence[T]) -> bool:
    return 2 * sum(map(holds, values)) >= len(values)
