"""
Readers of other tools' label files, and writers for the labelling tools.

A reader gives records whose ``file_name`` is the label file's own word for the photo, which may
lack its folder or suffix, and whose ``source`` says where that was read. Where a tool tells,
``checked`` says whether a person has passed the photo.
"""

import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...files import StrPath, find_files
from ..coco import Record, is_converted, is_exported
from . import documents, label_studio, labelme, lines, ppocr, predictions, total_text
from .labels import LabelFiles

# Takes records whose photos all lie in one folder, and that folder's name.
type Writer = Callable[[Sequence[Record], str], LabelFiles]


class Format(NamedTuple):
    read: Callable[..., Iterable[Record]]
    suffix: str
    # Whether its polygons can be trusted to be in reading order.
    ordered: bool = False
    # What its points are drawn on: a photo's "stored" pixels, as in the benchmarks and the sets
    # made from them, or the photo as a "viewer" shows it, after its EXIF orientation.
    frame: str = "stored"
    write: Writer | None = None


FORMATS = {
    "adelaidet": Format(documents.read_adelaidet, ".json", ordered=True),
    "coco": Format(documents.read_coco, ".json", ordered=True, frame="viewer"),
    "ctw1500": Format(documents.read_ctw1500, ".xml", ordered=True),
    "icdar2013": Format(lines.read_icdar2013, ".txt"),
    "icdar2015": Format(lines.read_icdar2015, ".txt"),
    "label-studio": Format(label_studio.read, ".json", frame="viewer", write=label_studio.write),
    "labelme": Format(labelme.read, ".json", frame="viewer", write=labelme.write),
    "mlt": Format(lines.read_mlt, ".txt"),
    "mmocr": Format(documents.read_mmocr, ".json"),
    "polygons": Format(lines.read_polygons, ".txt"),
    "ppocr": Format(ppocr.read, "label.txt", frame="viewer", write=ppocr.write),
    "predictions": Format(predictions.read, ".jsonl", ordered=True, frame="viewer"),
    "textocr": Format(documents.read_textocr, ".json", ordered=True),
    "total-text": Format(total_text.read_txt, ".txt"),
    "total-text-mat": Format(total_text.read_mat, ".mat"),
}


def get_format(name: str) -> Format:
    if name not in FORMATS:
        raise InputError(f"no such format: {name!r}; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def get_writer(name: str) -> Writer:
    writers = {key: each.write for key, each in FORMATS.items() if each.write}
    if name not in writers:
        raise InputError(f"cannot export to {name!r}; choose from {', '.join(writers)}")
    return writers[name]


def carries_order(name: str, paths: Sequence[StrPath]) -> bool:
    """DPText's ``*_pos.json`` files start every polygon at the photo's upper left."""
    return get_format(name).ordered and not any(Path(p).stem.endswith("_pos") for p in paths)


def read_labels(name: str, paths: Sequence[StrPath]) -> list[Record]:
    """The records of label files, folders of them, and zips of text files."""
    read, suffix, *_ = get_format(name)
    records: list[Record] = []
    for path in find_files(paths, [suffix]):
        # A dataset of our own may lie among the labels, and `review/*.json` names an export's.
        ours = name != "coco" and (is_converted(path) or is_exported(path))
        if ours and (path not in map(Path, paths) or is_exported(path)):
            continue
        if path.suffix.lower() != ".zip":
            records += read(path)
            continue
        if suffix != ".txt" or not zipfile.is_zipfile(path):
            raise InputError(f"{path}: not a zip of .txt label files; unpack it first")
        with zipfile.ZipFile(path) as archive:
            for member in (zipfile.Path(archive, each) for each in sorted(archive.namelist())):
                if member.name.lower().endswith(suffix) and not member.name.startswith("."):
                    records += read(member)
    if not records:
        raise InputError(f"{', '.join(map(str, paths))}: labels no photo")
    return records
