"""Reads the JSON Lines of ``iats read``, and finds each line's photo in a dataset."""

import filecmp
import json
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..data.coco import Record
from ..data.photo_finder import PhotoFinder
from ..errors import InputError, located
from ..files import StrPath, numbered_lines
from .scoring import Prediction, ScoredPhoto


class Pairing(NamedTuple):
    photos: list[ScoredPhoto]
    # How many results are about photos that the truth lacks, later pages and frames among them.
    unmatched: int
    # How many of the truth's photos have no result.
    missing: int


def pair_with_truth(records: Sequence[Record], truth: str, prediction_file: StrPath) -> Pairing:
    """Each record of ``truth`` with its predictions."""
    finder = PhotoFinder([record["file_name"] for record in records], Path(truth).parent)
    found: dict[int, list[Prediction]] = {}
    unmatched = []
    for number, line in numbered_lines(prediction_file):
        place = f"{prediction_file}: line {number}"
        with located(f"{place}: not a result of `iats read`"):
            result = json.loads(line)
            name = os.fspath(result["file_name"])
            predictions = list(map(_prediction, result["instances"]))
            # A dataset's photo is the first picture of its file.
            is_later = (result.get("page") or 1) > 1 or (result.get("time") or 0) > 0
        if is_later:
            unmatched.append(name)
            continue
        photos = [i for i in finder.find(name) if not _differ(name, records[i]["file_name"])]
        if len(photos) > 1:
            raise InputError(f"{place}: {name} fits several photos of {truth}; add its folder")
        if not photos:
            unmatched.append(name)
        elif photos[0] in found:
            raise InputError(f"{place}: a second result for {records[photos[0]]['file_name']}")
        else:
            found[photos[0]] = predictions
    if unmatched and not found:
        raise InputError(f"{prediction_file}: no photo, such as {unmatched[0]}, is in {truth}")
    paired: list[ScoredPhoto] = [(record, found.get(i, [])) for i, record in enumerate(records)]
    return Pairing(paired, len(unmatched), len(records) - len(found))


def _differ(photo: str, other: str) -> bool:
    """Namesakes that are both at hand are one photo only if their contents are."""
    return os.path.isfile(photo) and os.path.isfile(other) and not filecmp.cmp(photo, other)


def _prediction(instance: dict[str, Any]) -> Prediction:
    polygon = np.array(instance["polygon"], float).reshape(-1, 2)
    score = float(instance.get("score", 1))
    if not np.isfinite(np.append(polygon, score)).all():
        raise ValueError("a polygon's numbers and its score must be finite")
    text = instance.get("text")
    text = None if text is None else unicodedata.normalize("NFC", text)
    return Prediction(polygon, text, score, instance.get("sure"))
