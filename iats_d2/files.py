"""Reading and writing users' files, with errors that name them."""

import json
import os
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import InputError

StrPath = str | os.PathLike[str]
TextFile = Path | zipfile.Path


def read_text(path: StrPath | TextFile) -> str:
    try:
        return (path if isinstance(path, zipfile.Path) else Path(path)).read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: is damaged: {error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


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
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        found = [path]
        if path.is_dir():
            named = (each for each in _walk(path) if each.name.lower().endswith(tuple(suffixes)))
            found = sorted(filter(Path.is_file, named))
        if not found:
            raise InputError(f"{path}: holds no {', '.join(sorted(suffixes))} file")
        files += found
    return files


def _walk(root: Path) -> Iterator[Path]:
    """The files that are not hidden. Links are followed, but for those that lead back up."""
    for name, folders, files in os.walk(root, followlinks=True):
        folder = Path(name)
        below = folder.relative_to(root)
        above = {*root.resolve().parents, *((root / p).resolve() for p in (below, *below.parents))}
        folders[:] = [f for f in folders if f[0] != "." and (folder / f).resolve() not in above]
        yield from (folder / file for file in files if file[0] != ".")


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yields a path to write, which replaces ``path`` in one step once it is whole."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def refuse_overwriting(inputs: Iterable[StrPath | None], outputs: Iterable[StrPath | None]) -> None:
    taken = {Path(path).resolve() for path in inputs if path}
    for output in outputs:
        if output and Path(output).resolve() in taken:
            raise InputError(f"{output}: is an input, and would be overwritten")
