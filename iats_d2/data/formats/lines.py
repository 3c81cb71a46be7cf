"""Formats with one text file a photo and one word a line."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from ...errors import located
from ...files import TextFile, numbered_lines
from ...tables import Row, read_rows
from ..coco import Record
from .labels import DONT_CARE, box_corners, photo_named_by, word

_NUMBER = r"[-+]?\d+(?:\.\d*)?"
_ICDAR2013_LINE = re.compile(4 * rf"({_NUMBER})[,\s]+" + "(.*)")
_MLT_SCRIPTS = frozenset(
    {
        "Arabic",
        "Bangla",
        "Chinese",
        "Hindi",
        "Japanese",
        "Korean",
        "Latin",
        "Mixed",
        "None",
        "Symbols",
    }
)
_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}(,\d{3}){2,}(\.\d+)?\D*")
_TEXT_MARK = "####"


def read_icdar2015(path: TextFile, mlt: bool = False) -> Iterator[Record]:
    """Also MLT, whose lines all name a script before the text."""
    rows = list(read_rows(path, ","))
    scripts = list(map(_script, rows))
    listed = not _MLT_SCRIPTS.isdisjoint(scripts)
    with_script = (mlt and listed) or (all(scripts) and (mlt or listed))

    def parse(row: Row) -> dict[str, Any]:
        numbers = _leading_numbers(row.cells)
        if len(numbers) < 8:
            raise ValueError("expected 8 numbers and then the text, all split by commas")
        if with_script and not _script(row):
            raise ValueError("names no script before its text, as the other lines do")
        text = ",".join(row.cells[8 + with_script :])
        more = len(numbers) >= 10 and len(row.cells) > 10 and not _GROUPED_NUMBER.fullmatch(text)
        if more and _could_be_a_point(numbers[:10]):
            raise ValueError("seems to have more than four points; such files are `polygons`")
        return _word(numbers[:8], text)

    yield _read_lines(path, ((row.number, row) for row in rows), parse)


def read_mlt(path: TextFile) -> Iterator[Record]:
    return read_icdar2015(path, mlt=True)


def read_icdar2013(path: TextFile) -> Iterator[Record]:
    """Its quotes are its own, with backslashes to escape them, so its lines are not CSV."""

    def parse(line: str) -> dict[str, Any]:
        match = _ICDAR2013_LINE.fullmatch(line)
        if not match or not re.fullmatch('".*"', match[5]):
            raise ValueError('expected x1 y1 x2 y2 "text"')
        if '""' in match[5][1:-1].replace('\\"', ""):
            raise ValueError("its quotes are doubled, as a spreadsheet saves them")
        corners = box_corners(*map(float, match.groups()[:4]))
        return word(corners, match[5][1:-1].replace('\\"', '"'))

    lines = ((number, line.strip(", \t")) for number, line in numbered_lines(path))
    yield _read_lines(path, ((number, line) for number, line in lines if line), parse)


def read_polygons(path: TextFile) -> Iterator[Record]:
    yield _read_lines(path, ((row.number, row) for row in read_rows(path, ",")), _parse_polygon)


def _read_lines[Line](
    path: TextFile, lines: Iterable[tuple[int, Line]], parse: Callable[[Line], dict[str, Any]]
) -> Record:
    words = []
    for number, line in lines:
        with located(f"{path}: line {number}"):
            words.append(parse(line))
    return photo_named_by(path, words)


def _script(row: Row) -> str | None:
    """The ninth cell, if it could name a script: a word of letters, with a text after it."""
    name = "".join(row.cells[8:9]).strip()
    followed = len(row.cells) > 9 or (row.padding and name in _MLT_SCRIPTS)
    return name if followed and re.fullmatch("[A-Za-z][A-Za-z _-]*", name) else None


def _word(numbers: list[float], text: str) -> dict[str, Any]:
    return word(numbers, text, dont_care=text.strip(", ") == DONT_CARE)


def _parse_polygon(row: Row) -> dict[str, Any]:
    fields = row.cells
    numbers = _leading_numbers(fields)
    if (rest := ",".join(fields[len(numbers) :]).lstrip()).startswith(_TEXT_MARK):
        return _word(numbers, rest.removeprefix(_TEXT_MARK))
    only_points = len(numbers) == len(fields) >= 6 and len(numbers) % 2 == 0
    if row.padding and only_points and (len(numbers) <= 8 or _could_be_a_point(numbers)):
        return _word(numbers, "")

    # The text may itself start with numbers and commas, as 12,500 and 1,000,000 do.
    count = min(len(numbers), len(fields) - 1) // 2 * 2
    if count < 6:
        raise ValueError("expected three or more points and then the text, all split by commas")
    ambiguous = len(numbers) > count + 1 and _could_be_a_point(numbers[: count + 2])
    while count > 8 and _GROUPED_NUMBER.fullmatch(",".join(fields[count - 2 :])):
        if _could_be_a_point(numbers[:count]) and not fields[count - 1].startswith("0"):
            ambiguous |= count % 4 != 0  # Nearly all polygons have as many points on either side.
            break
        count -= 2
    if ambiguous or (len(numbers) % 2 and not _reads_as_text(fields[count:])):
        raise ValueError(f"cannot tell where the points end; put {_TEXT_MARK} before the text")
    return _word(numbers[:count], ",".join(fields[count:]))


def _reads_as_text(fields: list[str]) -> bool:
    """``12,50€`` does, while ``12,EXIT`` is more likely a polygon that lacks a number."""
    return len(fields) == 1 or fields[1][:1].isdigit()


def _leading_numbers(fields: list[str]) -> list[float]:
    return list(map(float, takewhile(lambda field: re.fullmatch(_NUMBER, field.strip()), fields)))


def _could_be_a_point(numbers: list[float]) -> bool:
    """Whether the last two numbers lie near the points before them."""
    points = np.array(numbers).reshape(-1, 2)
    low, high, last = points[:-1].min(0), points[:-1].max(0), points[-1]
    reach = (high - low).max() / 2
    return bool(((low - reach <= last) & (last <= high + reach)).all())
