"""Reads lexicons and the benchmarks' pair lists."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from ..errors import InputError
from ..files import numbered_lines, read_text
from ..tables import Row, read_rows

_COUNT = re.compile(r"\s*\d[\d.,\s]*(e[-+]?\d+)?\s*", re.IGNORECASE)
_SPACED_COUNT = re.compile(r"\S+ +\d+")
# So few entries may all end in a number by chance, as Route 66 does.
_FEW_ENTRIES = 2
# Such as 12,500 or €3,75, whose commas split nothing.
_NUMBER = re.compile(r"[^\w,;]*(\d+(,\d{3})*(\.\d+)?|[\d.]+,\d+)[^\d,;]*")


def read_entries(path: Path) -> list[str]:
    """One entry a line, which a tab and a count may follow."""
    if "\t" in read_text(path):
        return list(_without_counts(path))
    entries, split = [], []
    for row in read_rows(path, ","):
        entries.append(",".join(row.cells).strip())
        if _has_columns(row):
            split.append(row.number)
    if 2 * len(split) > len(entries):
        raise InputError(
            f"{path}: line {split[0]}: seems to hold several values, split by commas or "
            "semicolons; give one entry a line, in quotes if it holds a comma"
        )
    counted = [entry for entry in entries if _SPACED_COUNT.fullmatch(entry)]
    if len(counted) > _FEW_ENTRIES and len(counted) == sum(map(bool, entries)):
        raise InputError(
            f"{path}: every line ends in a number, as {counted[0]!r} does; put a tab before a "
            "count, and after an entry that includes its number"
        )
    return entries


def read_pairs(path: Path) -> dict[str, str]:
    """Each line's entry in capitals, with the spelling that follows a tab or its first space."""
    lines = (unicodedata.normalize("NFC", line.strip()) for _, line in numbered_lines(path))
    pairs = (line.partition("\t" if "\t" in line else " ") for line in lines)
    return {entry.upper(): spelling or entry for entry, _, spelling in pairs}


def _has_columns(row: Row) -> bool:
    """A comma within one cell was quoted."""
    text = ",".join(row.cells).rstrip(",")
    return (any(row.cells[1:]) or ";" in text) and not _NUMBER.fullmatch(text)


def _without_counts(path: Path) -> Iterator[str]:
    rows = read_rows(path, "\t")
    start = list(islice(rows, 2))
    may_have_header = len(start) == 2 and len(start[1].cells) > 1
    for index, row in enumerate(chain(start, rows)):
        entry, *others = [cell for cell in row.cells if cell.strip()] or [""]
        if all(map(_COUNT.fullmatch, others)):
            yield entry.strip()
        elif index or not may_have_header:
            raise InputError(
                f"{path}: line {row.number}: has a tab before {others[-1]!r}, which is no count; "
                "give one entry a line"
            )
