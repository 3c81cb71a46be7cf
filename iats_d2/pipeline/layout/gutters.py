"""Finds gutters: blank strips that run down between the cells of several rows."""

import re
from bisect import bisect
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from .phrases import MAX_SPACE
from .rows import SAME_EDGE, Cell, Row, drift, space_between

AMOUNT = re.compile(r"\d[.,]\d\d(?!\d)|[$£€¥]\s?\d|\d\s?[$£€¥]")
# An amount has no more characters than this, with its currency and unit.
_AMOUNT_LENGTH = 12
# In text heights: a row further than this from the columns beside a gutter is no part of them.
_MAX_DISTANCE = 1.3
# Of the text's width: a line this near the middle is centred.
_CENTRED = 0.08
_MOST = 0.75

type Span = tuple[float, float]


class Gutter(NamedTuple):
    """
    Args:
        start, stop: its first row, and the one after its last.
        x: a place in it.
        depth: the number of lines on its shorter side.
        flush: whether the text after it lines up, as it does not after spaces that meet by chance.
        before, after: the cells on its two sides, in each of its rows.
    """

    start: int
    stop: int
    x: float
    depth: int
    flush: bool
    before: list[Row]
    after: list[Row]

    def runs_beside(self, other: "Gutter") -> bool:
        """Whether it runs along most of ``other``."""
        shared = min(self.stop, other.stop) - max(self.start, other.start)
        return shared > _MOST * (other.stop - other.start)


def find_gutters(rows: list[Row]) -> Iterator[Gutter]:
    """Each grows up and down from a gap between two cells, for as long as it is wide enough."""
    free = list(map(_free_spans, rows))
    taken: set[tuple[int, Span]] = set()
    for seed in range(len(rows)):
        for span, (left, right) in _gaps(free, seed):
            if (seed, span) in taken:
                continue
            min_width = MAX_SPACE * min(cell.height for cell in rows[seed])
            if right - left < min_width:
                continue
            reached = {seed: span}
            for indices in (range(seed + 1, len(rows)), range(seed - 1, -1, -1)):
                for index in indices:
                    low, high = span = _most_of(free[index], left, right)
                    if min(high, right) - max(low, left) < min_width:
                        break
                    left, right, reached[index] = max(low, left), min(high, right), span
            taken.update(reached.items())
            start, stop = min(reached), max(reached) + 1
            if stop - start > 1 and (gutter := _gutter_at((left + right) / 2, rows, start, stop)):
                yield gutter


def _gaps(free: list[list[Span]], index: int) -> Iterator[tuple[Span, Span]]:
    """A row's free spans, and the gap in each. One at an end is closed by the next row's text."""
    first, *inner, last = free[index]
    yield from zip(inner, inner, strict=True)
    for following in free[index + 1 : index + 2]:
        yield first, (following[-1][0], first[1])
        yield last, (last[0], following[0][1])


def _most_of(spans: list[Span], left: float, right: float) -> Span:
    near = spans[bisect(spans, (left, inf)) - 1 : bisect(spans, (right,))]
    return max(near, key=lambda span: min(span[1], right) - max(span[0], left))


def _free_spans(row: Row) -> list[Span]:
    """Where a gutter may cross a row: never between a price and what stands before it."""
    spans: list[Span] = []
    end = -inf
    for cell in row:
        if not spans or (cell.left > end and not _is_amount(cell)):
            spans.append((end, cell.left))
        end = max(end, cell.right)
    return [*spans, (end, inf)]


def _is_amount(cell: Cell) -> bool:
    return len(cell.text) <= _AMOUNT_LENGTH and bool(AMOUNT.search(cell.text))


def _gutter_at(x: float, rows: list[Row], start: int, stop: int) -> Gutter | None:
    """The gutter in a blank strip, without headings and last lines. None if too little is left."""
    rows = rows[start:stop]
    cuts = [bisect(row, (x,)) for row in rows]
    first, last = _extent_of_columns(rows, cuts)
    kept = list(zip(rows, cuts, strict=True))[first : last + 1]
    before, after = [row[:cut] for row, cut in kept], [row[cut:] for row, cut in kept]
    ends, starts = [row[-1] for row in before if row], [row[0] for row in after if row]
    if not ends or not starts or len(ends) == len(starts) == 1:
        return None
    depth, flush = min(len(ends), len(starts)), drift(starts, 0) < SAME_EDGE
    return Gutter(start + first, start + last + 1, x, depth, flush, before, after)


def _extent_of_columns(rows: list[Row], cuts: list[int]) -> tuple[int, int]:
    """The first and last row: those where both sides have text, and those that carry one on."""
    lefts = [index for index, cut in enumerate(cuts) if cut > 0]
    rights = [index for index, cut in enumerate(cuts) if cut < len(rows[index])]
    left, right = min(row[0].left for row in rows), max(row[-1].right for row in rows)

    def carries_on(row: Row, space: float) -> bool:
        offset = (row[0].left + row[-1].right - left - right) / 2
        return space < _MAX_DISTANCE and abs(offset) > _CENTRED * (right - left)

    first, last = sorted((max(lefts[0], rights[0]), min(lefts[-1], rights[-1])))
    while first > 0 and carries_on(rows[first - 1], space_between(rows[first - 1], rows[first])):
        if cuts[first - 1] == 0:  # Over the right column alone, it must line up with that.
            below = rights[bisect(rights, first - 1)]
            if not _line_up(rows[first - 1][0], rows[below][cuts[below]]):
                break
        first -= 1
    while last + 1 < len(rows) and carries_on(
        rows[last + 1], space_between(*rows[last : last + 2])
    ):
        last += 1
    return first, last


def _line_up(a: Cell, b: Cell) -> bool:
    """Whether they start at one place, or have one middle."""
    return min(abs(a.left - b.left), abs(a.left + a.right - b.left - b.right) / 2) < b.height / 2
