import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from ..errors import InputError
from ..files import StrPath
from .lexicon_files import read_entries, read_pairs

_PAIR_LIST = "_pair_list.txt"


class Lexicon:
    """The words that can occur, from pairs of an upper-case entry and its spelling, in order."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._ranks: dict[str, int] = {}
        self._spellings: list[str] = []
        for entry, spelling in pairs:
            if self._ranks.setdefault(entry, len(self._ranks)) == len(self._spellings):
                self._spellings.append(spelling)
        self._alphabet = set("".join(self._ranks))
        self._longest = max(map(len, self._ranks), default=0)

    @classmethod
    def of(cls, words: Iterable[str], pairs: Mapping[str, str] | None = None) -> "Lexicon":
        """Each word is spelt as it is first listed, unless ``pairs`` says otherwise."""
        words = filter(None, (unicodedata.normalize("NFC", word.strip()) for word in words))
        return cls((word.upper(), (pairs or {}).get(word.upper(), word)) for word in words)

    @classmethod
    def read(cls, path: StrPath) -> "Lexicon":
        """
        Read a file with one entry a line, or a pair list, whose lines add a space and a spelling.

        As the benchmarks name them, ``X_pair_list.txt`` holds the spellings of an ``X.txt`` or
        ``X_new.txt`` beside it, and ``pair_X.txt`` those of ``new_X.txt``.
        """
        path = Path(path)
        if path.name.lower().endswith(_PAIR_LIST):
            lexicon = cls(read_pairs(path).items())
        else:
            pair_list = path.with_name(path.stem.removesuffix("_new") + _PAIR_LIST)
            if path.name.startswith("new_"):
                pair_list = path.with_name(path.name.replace("new_", "pair_", 1))
            lexicon = cls.of(
                read_entries(path), read_pairs(pair_list) if pair_list.is_file() else None
            )
        if not lexicon._ranks:
            raise InputError(f"{path}: the lexicon is empty")
        return lexicon

    def with_single_words(self) -> "Lexicon":
        """Also each word of an entry such as "New York", for a model that reads word by word."""
        words = [word for each in self._spellings if " " in each for word in each.split()]
        if not words:
            return self
        own = zip(self._ranks, self._spellings, strict=True)
        return Lexicon(chain(own, ((word.upper(), word) for word in words)))

    def match(self, reading: str) -> str | None:
        """The spelling of the first nearest entry, or None if none is within one edit."""
        reading = reading.upper()
        if reading in self._ranks:
            return self._spellings[self._ranks[reading]]
        if len(reading) > self._longest + 1:
            return None
        near = self._ranks.keys() & set(self._one_edit_from(reading))
        return self._spellings[min(self._ranks[entry] for entry in near)] if near else None

    def _one_edit_from(self, word: str) -> Iterator[str]:
        """Looking these up needs no index, and takes as long in a lexicon of any size."""
        for index in range(len(word) + 1):
            start, rest, after = word[:index], word[index:], word[index + 1 :]
            yield start + after
            for character in self._alphabet:
                yield start + character + rest
                yield start + character + after
