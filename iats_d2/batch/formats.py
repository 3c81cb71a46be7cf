"""The formats that ``iats read`` writes. A result is a page's ``to_dict()``."""

import csv
import io
import json
import re
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from ..outputs import RESULTS, Kind, head_matches
from ..pipeline.frames import INPUT_SUFFIXES, Place

type Result = dict[str, Any]

_CSV_COLUMNS = (
    *("file_name", "page", "time", "width", "height", "block", "line", "text", "raw_text", "sure"),
    *("text_score", "score", "angle", "mirrored", "left", "top", "right", "bottom", "polygon"),
)
_CSV_HEADER = ",".join(_CSV_COLUMNS) + "\r\n"
# What a spreadsheet would run, and the apostrophe itself, so that one can always be taken off.
_FORMULA = re.compile(r"\s*[-=+@]|['\t\r]")
_SUFFIXES = "|".join(map(re.escape, sorted(INPUT_SUFFIXES)))
_TEXT_HEADING = rf"(?i)\A.*({_SUFFIXES})( page \d+| at [\d.]+ s)?:\n  \S"


class Format(NamedTuple):
    lines: Callable[[Result], str]
    kind: Kind
    header: str = ""
    encoding: str = "utf-8"


def place_of(result: Result) -> Place:
    return Place(result["file_name"], result.get("page"), result.get("time"))


def _as_json(result: Result) -> str:
    return json.dumps(result, ensure_ascii=False) + "\n"


def _as_text(result: Result) -> str:
    """As ``Page.text``, which a result from the journal does not have."""
    blocks = []
    for _, block in groupby(result["instances"], itemgetter("block")):
        lines = (line for _, line in groupby(block, itemgetter("line")))
        texts = (" ".join(word.get("text") or "?" for word in line) for line in lines)
        blocks.append("".join(f"  {text}\n" for text in texts))
    return f"{place_of(result)}:\n" + ("\n".join(blocks) or "  (no text)\n")


def _as_csv(result: Result) -> str:
    """A row for each word, or one for a page that has none."""
    writer = csv.DictWriter(rows := io.StringIO(), _CSV_COLUMNS, extrasaction="ignore")
    for word in result["instances"] or [{}]:
        row = result | word
        if word:
            xs, ys = zip(*word["polygon"], strict=True)
            row.update(left=min(xs), top=min(ys), right=max(xs), bottom=max(ys))
        writer.writerow({column: _inert(value) for column, value in row.items()})
    return rows.getvalue()


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


FORMATS = {
    "jsonl": Format(_as_json, RESULTS),
    "text": Format(_as_text, Kind("text of `iats read`", head_matches(_TEXT_HEADING.encode()))),
    "csv": Format(
        _as_csv,
        Kind("CSV of `iats read`", head_matches(rb"\A(\xef\xbb\xbf)?" + _CSV_HEADER.encode())),
        _CSV_HEADER,
        # Without a byte-order mark, Excel takes it for another encoding.
        "utf-8-sig",
    ),
}
