"""Formats in JSON and XML."""

import string
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...errors import InputError, located
from ...files import read_json
from ...structures import PRINTABLE_ASCII, UNKNOWN_CHARACTER
from ..coco import Record, load_text_json, words_of
from .labels import photo, word

# The characters of AdelaiDet's `rec` codes, by the code that pads them.
_VOCABULARIES = {
    96: PRINTABLE_ASCII + UNKNOWN_CHARACTER,
    37: string.ascii_lowercase + string.digits + UNKNOWN_CHARACTER,
}
_STEPS = np.linspace(0, 1, 8)[:, None]
_CUBIC_BEZIER = _STEPS ** np.arange(4) * [1, 3, 3, 1] * (1 - _STEPS) ** np.arange(4)[::-1]


def read_coco(path: Path) -> Iterator[Record]:
    for record in load_text_json(path):
        if len(words_of(record)) < len(record["annotations"]):
            raise InputError(f"{path}: has objects without a `text`, which converting would lose")
        yield record | {"source": str(path)}


def read_adelaidet(path: Path) -> Iterator[Record]:
    dataset = read_json(path)
    with located(path):
        records = {
            each["id"]: _sized(path, each["file_name"], each) | {"image_id": each["id"]}
            for each in dataset["images"]
        }
        endings = Counter(each["rec"][-1] for each in dataset["annotations"])
        padding = max(endings, key=endings.__getitem__, default=96)
        if padding not in _VOCABULARIES:
            raise ValueError(f"its `rec` codes are padded with {padding!r}, not with 96 or 37")
    for number, annotation in enumerate(dataset["annotations"], 1):
        with located(f"{path}: annotation {annotation.get('id', number)}"):
            if not all(0 <= code <= padding for code in annotation["rec"]):
                raise ValueError(f"its `rec` codes must be from 0 to {padding}")
            text = "".join(_VOCABULARIES[padding][c] for c in annotation["rec"] if c != padding)
            points = annotation.get("polys") or _CUBIC_BEZIER @ np.reshape(
                annotation["bezier_pts"], (2, 4, 2)
            )
            dont_care = not text or bool(annotation.get("iscrowd"))
            _words_of(records, annotation["image_id"]).append(word(points, text, dont_care))
    yield from records.values()


def read_mmocr(path: Path) -> Iterator[Record]:
    with located(path):
        entries = read_json(path)["data_list"]
    for number, entry in enumerate(entries, 1):
        with located(f"{path}: photo {number}"):
            record = _sized(path, entry["img_path"], entry)
            record["annotations"] = [
                word(each["polygon"], each.get("text") or "", each.get("ignore", False))
                for each in entry["instances"]
            ]
        yield record


def read_textocr(path: Path) -> Iterator[Record]:
    dataset = read_json(path)
    with located(path):
        records = {id_: _sized(path, e["file_name"], e) for id_, e in dataset["imgs"].items()}
        annotations = dataset["anns"].items()
    for id_, annotation in annotations:
        with located(f"{path}: annotation {id_}"):
            text = annotation["utf8_string"]
            words = _words_of(records, str(annotation["image_id"]))
            words.append(word(annotation["points"], text, dont_care=text == "."))
    yield from records.values()


def read_ctw1500(path: Path) -> Iterator[Record]:
    try:
        images = list(ElementTree.parse(path).iter("image"))
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not valid XML: {error}") from error
    if not images:
        raise InputError(f"{path}: holds no <image>")
    for image in images:
        words = []
        for number, box in enumerate(image.iter("box"), 1):
            with located(f"{path}: box {number}"):
                numbers = box.findtext("segs", "").replace(",", " ").split()
                words.append(word(numbers, box.findtext("label", "")))
        yield photo(path, image.get("file", path.stem), words)


def _sized(path: Path, name: str, entry: dict[str, Any]) -> Record:
    return photo(path, name, [], width=entry.get("width"), height=entry.get("height"))


def _words_of(records: dict[Any, Record], image_id: Any) -> list[dict[str, Any]]:
    if image_id not in records:
        raise ValueError(f"no image has the id {image_id!r}")
    return records[image_id]["annotations"]
