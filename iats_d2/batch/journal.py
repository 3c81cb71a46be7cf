"""What a run of ``iats read`` has read so far, kept beside its output for ``--resume``."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError
from ..files import StrPath, claim_file, errors_naming
from ..pipeline.frames import Place
from .formats import Result, place_of


def stamp(path: StrPath | None) -> list[int] | None:
    """A file's size and time of change, or None if there is no such file."""
    if not path or not os.path.isfile(path):
        return None
    status = os.stat(path)
    return [status.st_size, status.st_mtime_ns]


class Journal:
    """
    The results of places, in a file of JSON Lines: the run's options, then each result with the
    stamp of its file. A place whose file has changed since is not in the journal.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._offsets: dict[Place, int] = {}
        self._stamps: dict[str, list[int] | None] = {}

    def __len__(self) -> int:
        return len(self._offsets)

    def __contains__(self, place: object) -> bool:
        return place in self._offsets

    def __getitem__(self, place: Place) -> Result:
        self._file.seek(self._offsets[place])
        return json.loads(self._file.readline())["result"]

    def stamp_of(self, file_name: str) -> list[int] | None:
        """The first call fixes it, so make that before reading a file that could still change."""
        if file_name not in self._stamps:
            self._stamps[file_name] = stamp(file_name)
        return self._stamps[file_name]

    def add(self, result: Result) -> None:
        offset = self._append({"stamp": self.stamp_of(result["file_name"]), "result": result})
        self._offsets[place_of(result)] = offset

    def start(self, options: Mapping[str, Any]) -> None:
        self._file.truncate(0)
        self._append(options)

    def resume(self, options: Mapping[str, Any], out: Path) -> None:
        entries = self._entries()
        _, earlier = next(entries, (0, None))
        if earlier is None:
            return self.start(options)
        if changed := [name for name, value in options.items() if earlier.get(name) != value]:
            raise InputError(
                f"{out}: the unfinished run differed in {', '.join(changed)}; "
                "repeat its command, or drop --resume to start again"
            )
        for offset, entry in entries:
            place = place_of(entry["result"])
            # A pipe has no stamp, and may hold something else each time.
            if entry["stamp"] and entry["stamp"] == self.stamp_of(place.file_name):
                self._offsets[place] = offset

    def _entries(self) -> Iterator[tuple[int, Any]]:
        """Each whole line with its offset. What a killed run left after those is cut off."""
        offset = self._file.seek(0)
        with suppress(ValueError):
            while (line := self._file.readline()).endswith(b"\n"):
                yield offset, json.loads(line)
                offset += len(line)
        self._file.truncate(offset)

    def _append(self, entry: Mapping[str, Any]) -> int:
        offset = self._file.seek(0, os.SEEK_END)
        self._file.write(json.dumps(entry).encode() + b"\n")
        self._file.flush()
        return offset


@contextmanager
def journal_for(out: Path, options: Mapping[str, Any], resume: bool) -> Iterator[Journal]:
    """The journal of the run that writes ``out``. It stays only if the run is cut short."""
    target = Path(os.path.realpath(out))
    # The name is cut, as the whole one may already be as long as the system allows.
    digest = zlib.crc32(os.fsencode(target.name))
    path = target.with_name(f".{target.name[:50]}.{digest:08x}.resume")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)  # The output may be private, and this holds the same texts.
    removable = False
    try:
        with errors_naming(out, path), path.open("r+b") as file:
            if not claim_file(file):
                raise InputError(f"{out}: another run is writing it")
            journal = Journal(file)
            if resume:
                journal.resume(options, out)
            try:
                if not resume:
                    journal.start(options)
                yield journal
                removable = True
            finally:
                removable = removable or not len(journal)
    finally:
        if removable:
            path.unlink(missing_ok=True)
