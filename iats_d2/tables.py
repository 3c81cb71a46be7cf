"""
Delimited text, as programs write it and as spreadsheets save it.

Label files hold their texts as they are, commas and quotes included. A spreadsheet quotes such
cells, and pads short rows with empty ones. The file as a whole tells which it is.
"""

import csv
from typing import NamedTuple

from .files import StrPath, TextFile, numbered_lines

# No label file quotes its don't-care mark.
_QUOTED_MARK = '"###"'


class Row(NamedTuple):
    number: int
    cells: list[str]
    # How many empty cells were taken off its end.
    padding: int


def read_rows(path: StrPath | TextFile, delimiter: str) -> list[Row]:
    """The rows that hold anything, without a spreadsheet's quoting and padding."""
    filled = [
        (number, line)
        for number, line in numbered_lines(path)
        if line.replace('""', "").strip(f"{delimiter} ")
    ]
    lines = [line.strip(" ") for _, line in filled]
    table = _unquoted(lines, delimiter) or [line.split(delimiter) for line in lines]
    rectangular = len(table) > 1 and len(set(map(len, table))) == 1
    rows = []
    for (number, _), cells in zip(filled, table, strict=True):
        width = len(cells)
        while width > 1 and not cells[width - 1].strip():
            width -= 1
        after_number = cells[width - 1].strip().replace(".", "").isdigit()
        if delimiter == "," and not rectangular and (len(cells) - width == 1 or after_number):
            width = len(cells)  # The text itself ends in a comma, or is one.
        rows.append(Row(number, cells[:width], len(cells) - width))
    return rows


def _unquoted(lines: list[str], delimiter: str) -> list[list[str]] | None:
    """The cells by CSV's rules, or None if the quotes belong to the texts."""
    if not any('"' in line for line in lines):
        return None
    try:
        # Line by line, so that a quote which is never closed takes no other row with it.
        table = [next(csv.reader([line], delimiter=delimiter, strict=True)) for line in lines]
    except csv.Error:
        return None
    pairs = zip(lines, table, strict=True)
    quoted = [(line, cells) for line, cells in pairs if cells != line.split(delimiter)]
    had_reason = any(
        line.startswith('"')
        or _QUOTED_MARK in line
        or any(delimiter in cell or '"' in cell for cell in cells)
        for line, cells in quoted
    )
    return table if had_reason or len(quoted) == len(lines) > 1 else None
