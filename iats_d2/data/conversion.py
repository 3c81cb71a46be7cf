"""From the records of other tools' label files to a dataset of our own."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from itertools import compress
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import StrPath, find_files, replacing
from ..outputs import Kind
from ..pipeline.photos import PHOTO_SUFFIXES, check_labelled_size, probe_photo
from .coco import CONVERTED, Record, encode_dataset, is_converted
from .frames import in_viewers_frame
from .photo_finder import PhotoFinder

DATASET = Kind("result of `iats data convert`", is_converted, ".json")


def with_photos(
    records: Sequence[Record], folder: Path | None, frame: str = "viewer"
) -> list[Record]:
    """
    ``records`` with the path and size of their photos, and with their points moved from ``frame``
    to the viewer's. The photos lie somewhere under ``folder``, or with None just as they are named.
    """
    find = file_finder(folder, PHOTO_SUFFIXES)
    found: dict[Path, Record] = {}
    for record in records:
        source, path = record["source"], find(record)
        if path in found:
            raise InputError(f"{source}: {path} is labelled in {found[path]['source']} too")
        probe = probe_photo(path)
        record = in_viewers_frame(record, probe) if frame == "stored" else record
        record = record | {"file_name": str(path)}
        check_labelled_size(record, probe.size)
        height, width = probe.size
        found[path] = record | {"width": width, "height": height}
    return list(found.values())


def _as_named(record: Record) -> Path:
    if not (path := Path(record["file_name"])).is_file():
        raise InputError(f"{record['source']}: {path} is not there; give its folder as --images")
    return path


def file_finder(folder: Path | None, suffixes: Collection[str]) -> Callable[[Record], Path]:
    """Gives a record's file: among those under ``folder``, or with None just as it is named."""
    if folder is None:
        return _as_named
    paths = find_files([folder], suffixes)
    finders = [
        (spell, PhotoFinder([spell(path.absolute()) for path in paths], spell(folder.absolute())))
        for spell in (os.fspath, _stem, _unpadded_stem)
    ]

    def find(record: Record) -> Path:
        source, name, anywhere = record["source"], record["file_name"], "any_folder" in record
        tries = (finder.find(spell(name), anywhere) for spell, finder in finders)
        if not (matches := next(filter(None, tries), None)):
            wanted = Path(name).name if anywhere else name
            raise InputError(f"{source}: no photo under {folder} is named {wanted}")
        path, *others = (paths[index] for index in matches)
        if others:
            raise InputError(f"{source}: could label {path} or {others[0]}; narrow --images down")
        return path

    return find


def _stem(path: StrPath) -> str:
    """Without the suffix and the case, which label files leave out or change."""
    stem, suffix = os.path.splitext(lowered := os.fspath(path).lower())
    return stem if suffix in PHOTO_SUFFIXES else lowered


def _unpadded_stem(path: StrPath) -> str:
    return re.sub(r"(?<![^/\\])0+(?=\d+$)", "", _stem(path))


def split_off(records: Sequence[Record], share: float, seed: int) -> tuple[list[Record], ...]:
    """The rest, and ``share`` of the photos. Each gets at least one."""
    if len(records) < 2:
        raise InputError("a validation split needs at least two photos")
    count = min(max(round(share * len(records)), 1), len(records) - 1)
    held = np.random.default_rng(seed).permutation(len(records)) < count
    return tuple(list(compress(records, mask)) for mask in (~held, held))


def write_datasets(datasets: Mapping[Path, Sequence[Record]]) -> None:
    """
    The photos stay where they are, and are named from each file's folder. No file is replaced
    until all are whole, as an old half of a split would overlap a new one.
    """
    with ExitStack() as stack:
        for path, records in datasets.items():
            named = [r | {"file_name": _relative(Path(r["file_name"]), path)} for r in records]
            stack.enter_context(replacing(path)).write_bytes(encode_dataset(named, CONVERTED))


def _relative(photo: Path, dataset: Path) -> str:
    real = photo.parent.resolve() / photo.name
    return Path(os.path.relpath(real, dataset.parent.resolve())).as_posix()
