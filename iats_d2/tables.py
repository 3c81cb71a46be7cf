"""
Delimited text, as programs write it and as spreadsheets save it.

Label files hold their texts as they are, commas and quotes included. A spreadsheet quotes such
cells, and pads short rows with empty ones. The file as a whole tells which it is.
"""

import csv
from collections.abc import Iterator
from itertools import compress
from string import whitespace
from typing import NamedTuple

from .files import StrPath, TextFile, read_text

# No label file quotes its don't-care mark.
_QUOTED_MARK = '"###"'


class Row(NamedTuple):
    number: int
    cells: list[str]
    # How many empty cells were taken off its end.
    padding: int


def read_rows(path: StrPath | TextFile, delimiter: str) -> Iterator[Row]:
    """The rows that hold anything, without a spreadsheet's quoting and padding."""
    lines = [
        line.strip(" ") if line.replace('""', "").strip(delimiter + whitespace) else ""
        for line in read_text(path).split("\n")
    ]
    filled = list(filter(None, lines))
    split = _as_csv if _is_quoted(filled, delimiter) else str.split
    rectangular = len(filled) > 1 and len({len(split(line, delimiter)) for line in filled}) == 1
    for number, line in compress(enumerate(lines, 1), lines):
        width = len(cells := split(line, delimiter))
        while width > 1 and not cells[width - 1].strip():
            width -= 1
        after_number = cells[width - 1].strip().replace(".", "").isdigit()
        if delimiter == "," and not rectangular and (len(cells) - width == 1 or after_number):
            width = len(cells)  # The text itself ends in a comma, or is one.
        yield Row(number, cells[:width], len(cells) - width)


def _as_csv(line: str, delimiter: str) -> list[str]:
    """Line by line, so that a quote which is never closed takes no other row with it."""
    return next(csv.reader([line], delimiter=delimiter, strict=True))


def _is_quoted(lines: list[str], delimiter: str) -> bool:
    """Whether the quotes follow CSV's rules, and do not belong to the texts."""
    quoted, had_reason = 0, False
    for line in (line for line in lines if '"' in line):
        try:
            cells = _as_csv(line, delimiter)
        except csv.Error:
            return False
        if cells != line.split(delimiter):
            quoted += 1
            had_reason |= line.startswith('"') or _QUOTED_MARK in line
            had_reason |= any(delimiter in cell or '"' in cell for cell in cells)
    return had_reason or quoted == len(lines) > 1
