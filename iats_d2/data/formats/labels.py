"""What the readers of all formats share."""

import re
import unicodedata
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...files import TextFile
from ..coco import Record, checked_polygon, make_annotation

DONT_CARE = "###"
# Marks a record whose photo is named from its label file's folder, and may lie in another.
ANY_FOLDER = {"any_folder": True}


def word(numbers: ArrayLike, text: str, dont_care: bool = False) -> dict[str, Any]:
    if not isinstance(text, str):
        raise ValueError(f"the text must be a string, not {text!r}")
    text = unicodedata.normalize("NFC", " ".join(text.split()))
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


def photo_named_by(path: TextFile, words: list[dict[str, Any]]) -> Record:
    """For formats with one file a photo, such as ``gt_NAME.txt`` or ``NAME.jpg.txt``."""
    name = re.sub("^(poly_)?gt_", "", PurePath(path.name).stem, flags=re.IGNORECASE)
    return photo(path, f"{path.parent}/{name}", words) | ANY_FOLDER
