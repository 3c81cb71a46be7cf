"""Total-Text's own two formats."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError, located
from ...files import TextFile, read_text
from ..coco import Record
from .labels import photo_named_by, word

# Some of the benchmark's own records lack a closing bracket.
_RECORD = re.compile(
    r"""x:\s*\[\[(?P<x>[^\]:]*)\]\]?\s*,\s*y:\s*\[\[(?P<y>[^\]:]*)\]\]?\s*,"""
    r"""\s*ornt:\s*\[[^\],]*\]?\s*,"""
    r"""\s*transcriptions:\s*\[(?:u?(?P<quote>['"])(?P<text>.*)(?P=quote)\]?|\])\s*"""
)


def read_txt(path: TextFile) -> Iterator[Record]:
    content, words = read_text(path), []
    position = len(content) - len(content.lstrip())
    while position < len(content):
        line = content.count("\n", 0, position) + 1
        with located(f"{path}: line {line}"):
            if not (match := _RECORD.match(content, position)):
                raise ValueError("expected x: [[..]], y: [[..]], ornt: [..], transcriptions: [..]")
            # The texts are Python 2's reprs.
            escaped = (match["text"] or "").encode("latin-1", "backslashreplace")
            x, y = (match[axis].replace(",", " ").split() for axis in "xy")
            words.append(_word(x, y, escaped.decode("unicode_escape")))
        position = match.end()
    yield photo_named_by(path, words)


def read_mat(path: Path) -> Iterator[Record]:
    from scipy.io.matlab import MatReadError, loadmat  # Slow to import.

    try:
        variables = loadmat(path)
        rows = variables["polygt" if "polygt" in variables else "gt"]
    except (MatReadError, NotImplementedError, OSError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not a MATLAB file that holds `polygt`") from error
    words = []
    for number, row in enumerate(rows, 1):
        with located(f"{path}: row {number}"):
            words.append(_word(row[1], row[3], "".join(row[4].ravel())))
    yield photo_named_by(path, words)


def _word(x: ArrayLike, y: ArrayLike, text: str) -> dict[str, Any]:
    x, y = np.ravel(x), np.ravel(y)
    if len(x) != len(y):
        raise ValueError(f"has {len(x)} x but {len(y)} y")
    return word(np.column_stack([x, y]), text, dont_care=text.strip() in ("#", ""))
