"""Ready-cropped words, listed as ``path<TAB>text`` with paths relative to the list."""

import unicodedata
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import StrPath, numbered_lines
from .coco import Record, make_annotation
from .photos import probe_photo


def load_word_list(path: StrPath) -> list[Record]:
    """One record for each crop, with the text of the word that fills it."""
    records = []
    for number, line in numbered_lines(path):
        name, tab, text = line.partition("\t")
        if not tab or "\t" in text.strip():
            raise InputError(f"{path}: line {number}: expected a path, a tab and the text")
        word = {"category_id": 0, "text": unicodedata.normalize("NFC", text.strip())}
        file_name = str(Path(path).parent / name.strip())
        records.append({"image_id": number, "file_name": file_name, "annotations": [word]})
    return records


def with_frame(record: Record) -> Record:
    """A crop's record with the polygon of its word, which takes opening the picture."""
    height, width = probe_photo(record["file_name"]).size
    frame = np.array([[0, 0], [width, 0], [width, height], [0, height]])
    word = make_annotation(frame, record["annotations"][0]["text"])
    return record | {"height": height, "width": width, "annotations": [word]}
