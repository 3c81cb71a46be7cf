"""What all formats share."""

import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...files import TextFile
from ..coco import Record, checked_polygon, make_annotation

DONT_CARE = "###"
# Marks a record whose photo is named from its label file's folder, and may lie in another.
ANY_FOLDER = {"any_folder": True}

# The name and the content of each file that a labelling tool needs.
type LabelFiles = Iterator[tuple[str, str]]


def normalized(text: str) -> str:
    if not isinstance(text, str):
        raise ValueError(f"the text must be a string, not {text!r}")
    return unicodedata.normalize("NFC", " ".join(text.split()))


def word(numbers: ArrayLike, text: str, dont_care: bool = False) -> dict[str, Any]:
    text = normalized(text)
    dont_care = dont_care or text == DONT_CARE
    polygon = checked_polygon(numbers, dont_care).round(2)
    return make_annotation(polygon, "" if dont_care else text, iscrowd=dont_care)


def box_corners(x1: float, y1: float, x2: float, y2: float) -> np.ndarray:
    """Clockwise from the upper left, whichever two opposite corners are given."""
    (left, right), (top, bottom) = sorted((x1, x2)), sorted((y1, y2))
    return np.array([left, top, right, top, right, bottom, left, bottom])


def photo(source: object, name: str, words: list[dict[str, Any]], **size: Any) -> Record:
    """``size`` is the ``width`` and ``height`` that the labels were drawn on, where it is told."""
    stated = {key: int(extent) for key, extent in size.items() if extent}
    return {"source": str(source), "file_name": name, "annotations": words, **stated}


def passed_over(source: object, kind: str) -> Record:
    """In place of a record: an entry that labels no photo, and what such entries are called."""
    return {"source": str(source), "passed_over": kind}


def photo_named_by(path: TextFile, words: list[dict[str, Any]]) -> Record:
    """For formats with one file a photo, such as ``gt_NAME.txt`` or ``NAME.jpg.txt``."""
    name = re.sub("^(poly_)?gt_", "", PurePath(path.name).stem, flags=re.IGNORECASE)
    return photo(path, f"{path.parent}/{name}", words) | ANY_FOLDER


def to_json(document: Any) -> str:
    return json.dumps(document, ensure_ascii=False)
