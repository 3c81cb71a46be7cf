import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from ..files import StrPath

type Parts = tuple[str, ...]


class PhotoFinder:
    """
    Finds which of ``paths`` another file's name for a photo means. That file may have been written
    from any folder, on any system, so one path need only be the end of the other.
    """

    def __init__(self, paths: Sequence[StrPath], root: StrPath) -> None:
        self._by_ending: defaultdict[Parts, list[int]] = defaultdict(list)
        self._by_name: defaultdict[Parts, list[int]] = defaultdict(list)
        for index, path in enumerate(paths):
            self._by_name[_parts(os.path.relpath(path, root))].append(index)
            for ending in _endings(_parts(os.path.abspath(path))):
                self._by_ending[ending].append(index)

    def find(self, name: str, any_folder: bool = False) -> list[int]:
        """
        The indices of the paths that fit best.

        Args:
            any_folder: failing all else, take the paths that share the longest ending.
        """
        parts = _parts(name)
        candidates = [self._by_name.get(parts), self._by_ending.get(parts)]
        candidates += map(self._by_name.get, _endings(parts))
        if any_folder:
            candidates += map(self._by_ending.get, _endings(parts))
        return next(filter(None, candidates), [])


def _parts(path: str) -> Parts:
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))


def _endings(parts: Parts) -> list[Parts]:
    return [parts[start:] for start in range(len(parts))]
