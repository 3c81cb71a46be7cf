import unicodedata
from collections.abc import Mapping
from pathlib import Path

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from ..errors import InputError
from ..files import StrPath, numbered_lines

_PAIR_LIST = "_pair_list.txt"
_MAX_DISTANCE = 1


class Lexicon:
    """The words that can occur: each upper-case entry, in order, with its spelling."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        self._spellings = spellings
        self._entries = list(spellings)

    @classmethod
    def read(cls, path: StrPath) -> "Lexicon":
        """
        Read a file with one entry a line, or a pair list, whose lines add a space and a spelling.

        As the benchmarks name them, ``X_pair_list.txt`` is a pair list, and holds the spellings
        of an ``X.txt`` or ``X_new.txt`` beside it.
        """
        path = Path(path)
        pair_list = path.with_name(path.stem.removesuffix("_new") + _PAIR_LIST)
        if path.name.endswith(_PAIR_LIST):
            spellings = _read_pairs(path)
        else:
            pairs = _read_pairs(pair_list) if pair_list.is_file() else {}
            spellings = {line.upper(): pairs.get(line.upper(), line) for line in _lines(path)}
        if not spellings:
            raise InputError(f"{path}: the lexicon is empty")
        return cls(spellings)

    def match(self, reading: str) -> str | None:
        """The spelling of the first nearest entry, or None if none is within one edit."""
        nearest = extractOne(
            reading.upper(), self._entries, scorer=Levenshtein.distance, score_cutoff=_MAX_DISTANCE
        )
        return None if nearest is None else self._spellings[nearest[0]]


def _lines(path: Path) -> list[str]:
    return [unicodedata.normalize("NFC", line.strip()) for _, line in numbered_lines(path)]


def _read_pairs(path: Path) -> dict[str, str]:
    pairs = (line.partition(" ") for line in _lines(path))
    return {entry.upper(): spelling or entry for entry, _, spelling in pairs}
