"""Formats with one text file a photo and one word a line."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from ...errors import located
from ...files import TextFile, numbered_lines
from ..coco import Record
from .labels import box_corners, photo_named_by, word

_NUMBER = r"[-+]?\d+(?:\.\d*)?"
_ICDAR2013_LINE = re.compile(4 * rf"({_NUMBER})[,\s]+" + "(.*)")
_MLT_SCRIPT = re.compile(
    r"\s*(Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols)\s*,"
)
_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}(,\d{3}){2,}\D*")
_TEXT_MARK = "####"


def read_icdar2015(path: TextFile) -> Iterator[Record]:
    """Also MLT, whose lines all name a script before the text."""
    with_script = all(_MLT_SCRIPT.match(line.split(",", 8)[-1]) for _, line in numbered_lines(path))

    def parse(line: str) -> dict[str, Any]:
        fields = line.split(",")
        numbers = _leading_numbers(fields)
        if len(numbers) < 8:
            raise ValueError("expected 8 numbers and then the text, all split by commas")
        if len(numbers) >= 10 and len(fields) > 10 and _could_be_a_point(numbers[:10]):
            raise ValueError("seems to have more than four points; such files are `polygons`")
        return word(numbers[:8], ",".join(fields[8 + with_script :]))

    yield _read_lines(path, parse)


def read_icdar2013(path: TextFile) -> Iterator[Record]:
    def parse(line: str) -> dict[str, Any]:
        match = _ICDAR2013_LINE.fullmatch(line)
        if not match or not re.fullmatch('".*"', match[5]):
            raise ValueError('expected x1 y1 x2 y2 "text"')
        if re.fullmatch('" ?"".*"""', match[5]):
            raise ValueError("its quotes are doubled, as a spreadsheet saves them")
        corners = box_corners(*map(float, match.groups()[:4]))
        return word(corners, match[5][1:-1].replace('\\"', '"'))

    yield _read_lines(path, parse)


def read_polygons(path: TextFile) -> Iterator[Record]:
    yield _read_lines(path, _parse_polygon)


def _read_lines(path: TextFile, parse: Callable[[str], dict[str, Any]]) -> Record:
    words = []
    for number, line in numbered_lines(path):
        with located(f"{path}: line {number}"):
            words.append(parse(line.strip()))
    return photo_named_by(path, words)


def _parse_polygon(line: str) -> dict[str, Any]:
    fields = line.split(",")
    numbers = _leading_numbers(fields)
    if (rest := ",".join(fields[len(numbers) :]).lstrip()).startswith(_TEXT_MARK):
        return word(numbers, rest.removeprefix(_TEXT_MARK))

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
    return word(numbers[:count], ",".join(fields[count:]))


def _reads_as_text(fields: list[str]) -> bool:
    """``12,50€`` does, while ``12,EXIT`` is more likely a polygon that lacks a number."""
    return len(fields) == 1 or fields[1][:1].isdigit()


def _leading_numbers(fields: list[str]) -> list[float]:
    return list(map(float, takewhile(lambda field: re.fullmatch(_NUMBER, field.strip()), fields)))


def _could_be_a_point(numbers: list[float]) -> bool:
    """Whether the last two numbers lie near the points before them."""
    *others, last = np.reshape(numbers, (-1, 2))
    low, high = np.min(others, axis=0), np.max(others, axis=0)
    reach = (high - low).max() / 2
    return bool(((low - reach <= last) & (last <= high + reach)).all())
