"""
The folder that goes to a labelling tool, and what has changed in it when it comes back.

No tool keeps all that a word holds, and some round its points. So the folder has a copy of the
dataset as it went out, from which every word that nobody changed is taken back whole.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..files import replacing
from ..pipeline.photos import check_labelled_size, probe_photo
from .coco import EXPORTED, Record, encode_dataset, load_text_json, polygon_of, words_of
from .formats import Writer
from .formats.labels import box_corners, normalized
from .mapper import record_photo

ORIGINALS = "iats-exported.json"
# What every tool shows, and shows alike if it has no EXIF orientation.
_PLAIN_SUFFIXES = (".jpeg", ".jpg", ".png")
# In pixels. PPOCRLabel cuts off each point's decimals.
_ROUNDING = 1.0

type Word = dict[str, Any]


def export_for_review(records: Iterable[Record], folder: Path, write: Writer) -> None:
    """
    Fills ``folder`` with the tool's files and copies of the photos. They are not links, since
    tools turn and delete photos in place. A failure leaves none of them, so it can be run again.
    """
    with ExitStack() as undo:
        for name in _write_files(records, folder, write):
            undo.callback((folder / name).unlink, missing_ok=True)
        undo.pop_all()


def _write_files(records: Iterable[Record], folder: Path, write: Writer) -> Iterator[str]:
    """Yields each file's name once it is written."""
    stems = {Path(ORIGINALS).stem}
    copies: list[Record] = []
    for record in records:
        name = _copy_photo(record, folder, _unused_stem(record["file_name"], stems))
        copies.append(record | {"file_name": name, "annotations": words_of(record)})
        yield name
    shown = [
        record | {"annotations": [_shown(word, record) for word in record["annotations"]]}
        for record in copies
    ]
    files = {name: content.encode() for name, content in write(shown, folder.resolve().name)}
    for name, content in ({ORIGINALS: encode_dataset(copies, EXPORTED)} | files).items():
        with replacing(folder / name) as partial:
            partial.write_bytes(content)
        yield name


def _unused_stem(file_name: str, used: set[str]) -> str:
    """One that any label file and file system can hold, which is then added to ``used``."""
    stem = "".join(c if c.isprintable() and c != "\\" else "_" for c in Path(file_name).stem)
    stem = stem.lstrip(". ") or "photo"
    numbered = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    unused = next(each for each in numbered if each.casefold() not in used)
    used.add(unused.casefold())
    return unused


def _copy_photo(record: Record, folder: Path, stem: str) -> str:
    suffix, probe = Path(record["file_name"]).suffix, probe_photo(record["file_name"])
    drawn = record.keys() & {"original", "pixels"}
    plain = suffix.lower() in _PLAIN_SUFFIXES and probe.orientation == 1 and not drawn
    name = stem + (suffix if plain else ".jpg")
    with replacing(folder / name) as partial:
        if plain:
            check_labelled_size(record, probe.size)
            shutil.copyfile(record["file_name"], partial)
        else:
            Image.fromarray(record_photo(record)).save(partial, "JPEG", quality=95, subsampling=0)
    return name


def _shown(word: Word, record: Record) -> Word:
    """With a polygon that tools accept: of three points or more, none outside the photo."""
    polygon = polygon_of(word)
    if len(polygon) < 3:
        polygon = box_corners(*polygon.min(0), *polygon.max(0)).reshape(4, 2)
    polygon = polygon.clip(0, [record["width"], record["height"]]).round(2)
    return word | {"segmentation": [polygon.ravel().tolist()]}


def after_review(records: Sequence[Record]) -> Iterator[Record]:
    """
    ``records`` from a tool, which already have their photos' paths. Those in an exported folder
    get back their unchanged words, and ``ordered``: whether each word's order can be trusted.
    A photo stays model-labelled until someone changes a word or marks it as checked.
    """

    @cache
    def originals_in(folder: Path) -> dict[str, Record]:
        exported = load_text_json(folder / ORIGINALS) if (folder / ORIGINALS).is_file() else []
        return {Path(each["file_name"]).name: each for each in exported}

    for record in records:
        path = Path(record["file_name"])
        original = originals_in(path.parent).get(path.name)
        yield record if original is None else _compared(record, original)


def _compared(record: Record, original: Record) -> Record:
    by_model = original.get("model_labelled", False)
    left = [(word, polygon_of(_shown(word, original))) for word in original["annotations"]]
    words, ordered, unchanged = [], [], 0
    for word in record["annotations"]:
        polygon = polygon_of(word)
        unmoved = (index for index, (_, shown) in enumerate(left) if _is_unmoved(polygon, shown))
        if (index := next(unmoved, None)) is None:
            words.append(word)
            ordered.append(False)
            continue
        old, _ = left.pop(index)
        if _label(word) == _label(old):
            words.append(old)
            ordered.append(True)
            unchanged += 1
            continue
        # A model that misread a word may have read it the wrong way round.
        ordered.append(not old["iscrowd"] and not by_model)
        ordered[-1] |= "unsure" in old and word["text"] == normalized(old["text"]) != ""
        outline = ("segmentation", "bbox", "layout") if ordered[-1] else ("segmentation", "bbox")
        words.append(word | {key: old[key] for key in outline})
    untouched = unchanged == len(words) and not left and not record.get("checked")
    return record | {
        "annotations": words,
        "ordered": ordered,
        "model_labelled": by_model and untouched,
    }


def _is_unmoved(polygon: np.ndarray, shown: np.ndarray) -> bool:
    return polygon.shape == shown.shape and bool(np.abs(polygon - shown).max() < _ROUNDING)


def _label(word: Word) -> tuple[str | None, bool]:
    """All that a tool shows of a word, but for its outline."""
    unsure = "unsure" in word
    return None if word["iscrowd"] and not unsure else normalized(word["text"]), unsure
