"""PaddleOCR and PPOCRLabel: a line of ``path<TAB>JSON`` for each photo."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import located
from ...tables import read_rows
from ..coco import Record, polygon_of
from .labels import LabelFiles, photo, to_json
from .marks import PPOCR_PLACEHOLDERS, marked_text, marked_word

# Lists the photos that a person has checked. On saving, Label.txt keeps only those.
_STATE = "fileState.txt"


def read(path: Path) -> Iterator[Record]:
    state = path.with_name(_STATE)
    checked = {_key(row.cells[0]) for row in read_rows(state, "\t")} if state.is_file() else ()
    for number, cells, _ in read_rows(path, "\t"):
        with located(place := f"{path}: line {number}"):
            if len(cells) != 2:
                raise ValueError("expected a path, a tab and a JSON list")
            words = [
                marked_word(
                    shape["points"],
                    shape["transcription"],
                    bool(shape.get("difficult")),
                    PPOCR_PLACEHOLDERS,
                )
                for shape in json.loads(cells[1])
            ]
        yield photo(place, cells[0].strip(), words) | {"checked": _key(cells[0]) in checked}


def _key(path: str) -> str:
    """PPOCRLabel knows a photo by its folder's name and its own."""
    return "/".join(path.strip().replace("\\", "/").split("/")[-2:])


def write(records: Sequence[Record], folder_name: str) -> LabelFiles:
    labels, checked = [], []
    for record in records:
        shapes = [
            {"transcription": marked_text(w), "points": polygon_of(w).tolist(), "difficult": False}
            for w in record["annotations"]
        ]
        key = f"{folder_name}/{record['file_name']}"
        labels.append(f"{key}\t{to_json(shapes)}\n")
        if not record.get("model_labelled"):
            checked.append(f"{key}\t1\n")
    yield "Label.txt", "".join(labels)
    # Keeps the pre-labels of unchecked photos from one sitting to the next.
    yield "Cache.cach", "".join(labels)
    yield _STATE, "".join(checked)
