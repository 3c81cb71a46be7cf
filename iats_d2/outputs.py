"""
Decides whether a command may write a path. It may be new, or hold an earlier output of the same
kind that is not also an input. Anything else is refused before work starts.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from .errors import InputError
from .files import StrPath, first_bytes, is_stream, remove_abandoned_partials
from .pipeline.export_file import EXPORT_SUFFIX, is_export
from .pipeline.photos import PHOTO_SUFFIXES

# In an overlay's JPEG header, to tell it from a photo.
OVERLAY_COMMENT = b"iats_d2 overlay"
# Room for the result of any one photo.
_MAX_LINE_BYTES = 2**26


class Kind(NamedTuple):
    """A kind of output file, the test that recognises one, and how its name must end."""

    description: str
    recognises: Callable[[Path], bool]
    suffix: str = ""


def head_matches(pattern: bytes) -> Callable[[Path], bool]:
    return lambda path: bool(re.search(pattern, first_bytes(path)))


def first_line_has(*keys: str) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            line = file.readline(_MAX_LINE_BYTES)
        try:
            return set(keys) <= json.loads(line).keys()
        except (AttributeError, ValueError):
            return False

    return recognises


RESULTS = Kind("result of `iats read`", first_line_has("file_name", "instances"))
OVERLAY = Kind("overlay", head_matches(OVERLAY_COMMENT), ".overlay.jpg")
REPORT = Kind("report", head_matches(b'"generator" content="iats_d2 report'))
PREVIEW = Kind("preview", head_matches(b'"generator" content="iats_d2 preview'))
EXPORT = Kind("result of `iats export`", is_export, EXPORT_SUFFIX)


def check_outputs(
    outputs: Iterable[tuple[StrPath | None, Kind]], inputs: Iterable[StrPath | None] = ()
) -> None:
    """Raises unless every path may be written. Also clears up after killed runs beside them."""
    sources = {os.path.realpath(path) for path in inputs if path}
    targets: set[str] = set()
    for path, kind in ((Path(path), kind) for path, kind in outputs if path):
        target = os.path.realpath(path)
        if target in sources:
            raise InputError(f"{path}: is an input, and would be overwritten")
        if target in targets:
            raise InputError(f"{path}: is named for two outputs, which must differ")
        targets.add(target)
        _check_file(path, kind)
    folders = set(map(os.path.dirname, targets))
    if both := targets & {str(each) for f in map(Path, folders) for each in (f, *f.parents)}:
        raise InputError(f"{min(both)}: is named for both a file and a folder")
    for folder in folders:
        remove_abandoned_partials(folder)


def destination(path: StrPath) -> Path:
    """What writing ``path`` would reach. ``new/../a`` does not exist, though ``a`` may."""
    return Path(os.path.realpath(path))


def check_new_folder(folder: Path) -> None:
    """A whole folder is never replaced."""
    _check_folder(folder)
    if (real := destination(folder)).exists() and (not real.is_dir() or any(real.iterdir())):
        raise InputError(f"{folder}: is not empty; choose a new folder")


def _check_file(path: Path, kind: Kind) -> None:
    if (real := destination(path)).is_dir():
        raise InputError(f"{path}: Is a directory")
    if not path.name.lower().endswith(kind.suffix):
        raise InputError(f"{path}: the name of this output must end in {kind.suffix}")
    if not kind.suffix and path.suffix.lower() in PHOTO_SUFFIXES:
        raise InputError(f"{path}: is named as a photo, which this output is not")
    if is_stream(path):
        return
    if real.exists() and not (real.is_file() and (not first_bytes(real) or kind.recognises(real))):
        raise InputError(
            f"{path}: exists, and is not an earlier {kind.description}; "
            "choose another path, or move it away"
        )
    if real.exists() and not os.access(real, os.W_OK):
        raise InputError(f"{path}: is read-only")
    _check_folder(path.parent)


def _check_folder(folder: Path) -> None:
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is not a folder")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest}: the folder is read-only")
