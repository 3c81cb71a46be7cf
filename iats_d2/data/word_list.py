"""Ready-cropped words, listed as ``path<TAB>text`` with paths relative to the list."""

import os
import re
import unicodedata
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import StrPath
from ..pipeline.photos import PHOTO_SUFFIXES, probe_photo
from ..tables import Row, read_rows
from .coco import Record, make_annotation


def load_word_list(path: StrPath) -> list[Record]:
    """One record for each crop, with the text of the word that fills it."""
    rows, folder = list(read_rows(path, "\t")), Path(path).parent
    first = next((i for i, row in enumerate(rows) if _is_photo(folder, row.cells[0])), None)
    if first is None and rows and _is_photo(folder, rows[-1].cells[-1]):
        raise InputError(f"{path}: its paths must be the first column, and its texts the second")
    records = []
    for number, (name, *texts), padding in rows[_header_length(rows[:first]) if first else 0 :]:
        if len(texts) > 1 or not (texts or padding):
            raise InputError(f"{path}: line {number}: expected a path, a tab and the text")
        text = unicodedata.normalize("NFC", " ".join("".join(texts).split()))
        word = {"category_id": 0, "text": text}
        file_name = str(folder / name.strip().replace("\\", "/"))
        records.append({"image_id": number, "file_name": file_name, "annotations": [word]})
    return records


def _header_length(rows: list[Row]) -> int:
    """
    Of the ``rows`` above the first photo, titles and one row of column names are a header. The rest
    are crops whose files are missing or misspelt.
    """
    named = False
    for index, row in enumerate(rows):
        has_text = len(row.cells) > 1
        if has_text and (named or re.search(r"\.\w+$", row.cells[0].strip())):
            return index
        named |= has_text
    return len(rows)


def _is_photo(folder: Path, name: str) -> bool:
    path = folder / name.strip()
    return path.suffix.lower() in PHOTO_SUFFIXES or os.path.isfile(path)


def with_frame(record: Record) -> Record:
    """A crop's record with the polygon of its word, which takes opening the picture."""
    height, width = probe_photo(record["file_name"]).size
    frame = np.array([[0, 0], [width, 0], [width, height], [0, height]])
    word = make_annotation(frame, record["annotations"][0]["text"])
    return record | {"height": height, "width": width, "annotations": [word]}
