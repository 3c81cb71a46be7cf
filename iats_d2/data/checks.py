"""Finds all that is wrong with a dataset: for ``iats data check``, and before training."""

import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import shapely
from detectron2.data import DatasetCatalog

from ..errors import InputError
from ..pipeline.photos import check_labelled_size, probe_photo
from .catalog import is_word_list, load_labels
from .coco import Record, load_text_json, polygon_of, unusable, words_of


class Problem(NamedTuple):
    """An error stops training, and a warning does not."""

    message: str
    is_error: bool = True

    def __str__(self) -> str:
        return f"{'error' if self.is_error else 'warning'}: {self.message}"


def load_leniently(
    name: str, load: Callable[[str], list[Record]] = load_labels
) -> tuple[list[Record], list[InputError]]:
    """A COCO file's records without its malformed annotations, and their errors. Else ``load``."""
    errors: list[InputError] = []
    if name.lower().endswith(".json") and name not in DatasetCatalog:
        return load_text_json(name, on_error=errors.append), errors
    return load(name), errors


def check_dataset(name: str) -> list[Problem]:
    """``name`` is a registered name or a file."""
    try:
        records, errors = load_leniently(name)
    except InputError as error:
        return [Problem(str(error))]
    problems = [Problem(str(error)) for error in errors]
    if not records:
        problems.append(Problem(f"{name}: the dataset has no photos"))
    elif not errors and not any(map(words_of, records)):
        problems.append(Problem(f"{name}: no annotation has a `text`", is_error=False))
    with ThreadPoolExecutor() as pool:  # Pillow decodes without the interpreter's lock.
        photo_problems = list(pool.map(_photo_problem, records))
    for record, photo_problem in zip(records, photo_problems, strict=True):
        found = [*filter(None, [photo_problem]), *_word_problems(record, is_word_list(name))]
        problems += (Problem(f"{name}: {message}", is_error) for message, is_error in found)
    return problems


def is_right_to_left(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL")


def _photo_problem(record: Record) -> Problem | None:
    if "pixels" in record:
        return None
    try:
        size, orientation = probe_photo(record["file_name"])
        check_labelled_size(record.get("original", record), size)
    except InputError as error:
        return Problem(str(error))
    if orientation > 1:
        message = "has an EXIF orientation; its labels must fit the photo as a viewer shows it"
        return Problem(f"{record['file_name']}: {message}", is_error=False)
    return None


def _word_problems(record: Record, cropped: bool) -> Iterator[Problem]:
    words = [word for word in words_of(record) if not word.get("iscrowd")]
    if not words:
        return
    reasons = [None] if cropped else unusable(words, record)
    for number, (word, reason) in enumerate(zip(words, reasons, strict=True), 1):
        place = f"annotation {word.get('id', number)} of {record.get('file_name')}"
        if reason:
            yield Problem(f"{place}: {reason}")
        elif not cropped and not shapely.Polygon(polygon_of(word)).is_valid:
            yield Problem(f"{place}: its polygon crosses itself", is_error=False)
        if any(map(is_right_to_left, word["text"])):
            message = "right-to-left scripts are not supported; the word trains only the detector"
            yield Problem(f"{place}: {message}", is_error=False)
