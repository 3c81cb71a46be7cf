"""Reads the JSON Lines of ``iats read``, and finds each line's photo in a dataset."""

import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..data.catalog import load_labels
from ..data.coco import words_of
from ..errors import InputError
from ..files import StrPath, numbered_lines
from .scoring import Prediction, ScoredPhoto

Parts = tuple[str, ...]


def pair_with_truth(truth_file: StrPath, prediction_file: StrPath) -> tuple[list[ScoredPhoto], int]:
    """Every true photo with its predictions, and the number of lines about other photos."""
    records = load_labels(truth_file)
    finder = _PhotoFinder([record["file_name"] for record in records], Path(truth_file).parent)
    found: dict[int, list[Prediction]] = {}
    strangers = []
    for number, line in numbered_lines(prediction_file):
        place = f"{prediction_file}: line {number}"
        name, predictions = _parse(line, place)
        photos = finder.find(name)
        if len(photos) > 1:
            raise InputError(f"{place}: {name} fits several photos of {truth_file}; add its folder")
        if not photos:
            strangers.append(name)
        elif photos[0] in found:
            raise InputError(f"{place}: a second result for {records[photos[0]]['file_name']}")
        else:
            found[photos[0]] = predictions
    if strangers and not found:
        raise InputError(f"{prediction_file}: no photo, such as {strangers[0]}, is in {truth_file}")
    paired = [(words_of(record), found.get(i, [])) for i, record in enumerate(records)]
    return list(paired), len(strangers)


def _parse(line: str, place: str) -> tuple[str, list[Prediction]]:
    try:
        result = json.loads(line)
        return os.fspath(result["file_name"]), list(map(_prediction, result["instances"]))
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{place}: not a result of `iats read`: {error}") from error


def _prediction(instance: dict[str, Any]) -> Prediction:
    polygon = np.array(instance["polygon"], float).reshape(-1, 2)
    if not np.isfinite(polygon).all():
        raise ValueError("a polygon's numbers must be finite")
    text = instance.get("text")
    return Prediction(polygon, None if text is None else unicodedata.normalize("NFC", text))


class _PhotoFinder:
    """Predictions may be made from any folder, so one path need only be the end of the other."""

    def __init__(self, paths: Sequence[str], root: Path) -> None:
        self._by_ending: defaultdict[Parts, list[int]] = defaultdict(list)
        self._by_name: defaultdict[Parts, list[int]] = defaultdict(list)
        for index, path in enumerate(paths):
            self._by_name[_parts(os.path.relpath(path, root))].append(index)
            for ending in _endings(_parts(os.path.abspath(path))):
                self._by_ending[ending].append(index)

    def find(self, name: str) -> list[int]:
        parts = _parts(name)
        candidates = [self._by_name.get(parts), self._by_ending.get(parts)]
        candidates += map(self._by_name.get, _endings(parts))
        return next(filter(None, candidates), [])


def _parts(path: str) -> Parts:
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))


def _endings(parts: Parts) -> list[Parts]:
    return [parts[start:] for start in range(len(parts))]
