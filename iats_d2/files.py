"""Reading and writing users' files, with errors that name them."""

import json
import os
import re
import secrets
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from .errors import InputError

type StrPath = str | os.PathLike[str]
type TextFile = Path | zipfile.Path


def read_text(path: StrPath | TextFile) -> str:
    """Without byte-order marks, of which files that were joined have several."""
    try:
        file = path if isinstance(path, zipfile.Path) else Path(path)
        text = file.read_text(encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: is damaged: {error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:  # UTF-16 without a byte-order mark may decode, and so may a tail of zeros.
        raise InputError(f"{path}: holds zero bytes, so it is damaged or not UTF-8 text")
    return text.replace("\ufeff", "")


def first_bytes(path: Path) -> bytes:
    """Enough to tell what kind of file it is."""
    with path.open("rb") as file:
        return file.read(1024)


def read_json(path: StrPath) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error


def numbered_lines(path: StrPath | TextFile) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, each with its number."""
    return ((n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip())


def find_files(paths: Iterable[StrPath], suffixes: Collection[str]) -> list[Path]:
    """The given files, and those under the given folders that end in one of ``suffixes``."""
    files: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        files += filter(Path.exists, search_folder(path, suffixes)[0]) if path.is_dir() else [path]
    return distinct(files)


def search_folder(
    folder: Path, suffixes: Collection[str], on_error: Callable[[OSError], None] | None = None
) -> tuple[list[Path], list[Path]]:
    """
    The files under ``folder`` that end in one of ``suffixes``, broken links too, and the others.

    Args:
        on_error: is given the error of each folder that cannot be searched.
    """
    found, others = [], []
    for path in sorted(_walk(folder, on_error)):
        special = os.path.exists(path) and not path.is_file()  # Opening a pipe would hang.
        if path.name.lower().endswith(tuple(suffixes)) and not special:
            found.append(path)
        else:
            others.append(path)
    if not any(map(os.path.exists, found)):
        raise InputError(f"{folder}: holds no {', '.join(sorted(suffixes))} file")
    return found, others


def distinct(paths: Iterable[Path]) -> list[Path]:
    """A file that several paths lead to comes once, unless a link gives it another name."""
    files: dict[tuple[str, str], Path] = {}
    for path in paths:
        files.setdefault((os.path.realpath(path), path.name), path)
    return list(files.values())


def short_names(paths: Iterable[StrPath]) -> list[str]:
    """Without the folders that they share, which may be private."""
    absolute = [Path(os.path.abspath(path)) for path in paths]
    shared = len(os.path.commonprefix([path.parent.parts for path in absolute]))  # noqa: RUF071
    return ["/".join(path.parts[shared:]) for path in absolute]


def _walk(root: Path, on_error: Callable[[OSError], None] | None) -> Iterator[Path]:
    """The files that are not hidden. Links are followed, but for those that lead back up."""
    for name, folders, files in os.walk(root, onerror=on_error, followlinks=True):
        folder = Path(name)
        below = folder.relative_to(root)
        above = {*root.resolve().parents, *((root / p).resolve() for p in (below, *below.parents))}
        folders[:] = [f for f in folders if f[0] != "." and (folder / f).resolve() not in above]
        yield from (folder / file for file in files if file[0] != ".")


def is_stream(path: StrPath) -> bool:
    """Whether it is a pipe or a device, such as /dev/null, which holds nothing to lose."""
    return Path(path).is_fifo() or Path(path).is_char_device()


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """
    Yields a path to write, which replaces ``path`` in one step once it is whole. A link and the
    file's permissions stay, and a pipe or a device is written as it is.
    """
    if is_stream(path):
        with errors_naming(path, path):
            yield Path(path)
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    # The name is cut, as the whole one may already be as long as the system allows.
    partial = target.with_name(f".{target.name[:50]}.{secrets.randbelow(10**9)}.partial")
    try:
        with errors_naming(path, partial):
            with partial.open("xb") as held:
                claim_file(held)
                yield partial
                os.fsync(held.fileno())
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def remove_abandoned_partials(folder: StrPath) -> None:
    """Removes what ``replacing`` left when it was killed. A living writer holds a lock."""
    for path in Path(folder).glob(".*.partial"):
        if re.search(r"\.\d+\.partial$", path.name):
            with suppress(OSError):
                with path.open("r+b") as file:
                    _lock(file)
                path.unlink()


def claim_file(file: IO[bytes]) -> bool:
    """Locks ``file`` until it is closed. False if another process holds it."""
    try:
        _lock(file)
    except OSError as error:  # Some network file systems have no locks.
        return not isinstance(error, BlockingIOError)
    return True


def _lock(file: IO[bytes]) -> None:
    if sys.platform != "win32":  # There, a file that is open cannot be removed.
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def errors_naming(path: StrPath, written: StrPath) -> Iterator[None]:
    """Errors in writing a hidden file name the user's ``path`` instead."""
    try:
        yield
    except OSError as error:
        if error.errno and str(error.filename or written) == str(written):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
