"""Finds the files of a run, and accounts for each."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, located
from ..files import distinct, read_json, search_folder
from ..outputs import OVERLAY
from ..pipeline.frames import INPUT_SUFFIXES


class Inputs(NamedTuple):
    files: list[Path]
    # The folders' files that are of no kind that can be read.
    passed_over: list[Path]
    # Of folders that could not be searched.
    errors: list[OSError]


def find_inputs(paths: Sequence[Path], vis: Path | None = None) -> Inputs:
    """
    The files that are named, that named datasets list, or that lie in named folders, but for an
    earlier run's overlays in ``vis``.
    """
    files: list[Path] = []
    others: list[Path] = []
    errors: list[OSError] = []
    for path in paths:
        if path.is_dir():
            found, rest = search_folder(path, INPUT_SUFFIXES, errors.append)
            files += found
            others += rest
        elif path.exists():
            files += _photos_of_dataset(path) if is_dataset(path) else [path]
        else:
            raise InputError(f"{path}: no such file or folder")
    if vis:
        drawn = vis.glob(f"**/*{OVERLAY.suffix}")
        own = set(map(os.path.abspath, drawn)).difference(map(os.path.abspath, paths))
        files = [file for file in files if os.path.abspath(file) not in own] or files
    used = {*paths, *files}
    return Inputs(distinct(files), [path for path in distinct(others) if path not in used], errors)


def is_dataset(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _photos_of_dataset(path: Path) -> list[Path]:
    with located(f"{path}: not a dataset"):
        photos = [path.parent / image["file_name"] for image in read_json(path)["images"]]
    if not photos:
        raise InputError(f"{path}: lists no photos")
    return photos


@dataclass
class Tally:
    """What became of a run's files. One with a bad page counts as failed."""

    files: int
    passed_over: Sequence[str | Path]
    failed: set[str] = field(default_factory=set)
    results: int = 0

    def summary(self) -> str:
        by_suffix = defaultdict(list)
        for path in self.passed_over:
            by_suffix[Path(path).suffix.lower()].append(path)
        lines = [
            f"passed over: {first}" + (f" and {len(others):,} more like it" if others else "")
            for first, *others in by_suffix.values()
        ]
        counts = (
            f"Files: {self.files - len(self.failed):,} read, {len(self.failed):,} failed, "
            f"{len(self.passed_over):,} passed over. Results: {self.results:,}."
        )
        return "\n".join([*lines, counts])
