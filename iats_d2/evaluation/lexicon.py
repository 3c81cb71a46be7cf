import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from ..data.coco import Record, words_of
from ..data.photo_finder import PhotoFinder
from ..errors import InputError
from ..files import StrPath, find_files, numbered_lines

_PAIR_LIST = "_pair_list.txt"
# The lexicon of all the words in the truth.
FULL = "full"


class Lexicon:
    """The words that can occur: each upper-case entry, in order, with its spelling."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        self._spellings = spellings
        self._entries = list(spellings)

    @classmethod
    def of(cls, words: Iterable[str], pairs: Mapping[str, str] | None = None) -> "Lexicon":
        """Each word is spelt as it is first listed, unless ``pairs`` says otherwise."""
        spellings: dict[str, str] = {}
        for word in (unicodedata.normalize("NFC", word) for word in words):
            spellings.setdefault(word.upper(), (pairs or {}).get(word.upper(), word))
        return cls(spellings)

    @classmethod
    def read(cls, path: StrPath) -> "Lexicon":
        """
        Read a file with one entry a line, or a pair list, whose lines add a space and a spelling.

        As the benchmarks name them, ``X_pair_list.txt`` holds the spellings of an ``X.txt`` or
        ``X_new.txt`` beside it, and ``pair_X.txt`` those of ``new_X.txt``.
        """
        path = Path(path)
        if path.name.endswith(_PAIR_LIST):
            lexicon = cls(_read_pairs(path))
        else:
            pair_list = path.with_name(path.stem.removesuffix("_new") + _PAIR_LIST)
            if path.name.startswith("new_"):
                pair_list = path.with_name(path.name.replace("new_", "pair_", 1))
            lexicon = cls.of(_lines(path), _read_pairs(pair_list) if pair_list.is_file() else None)
        if not lexicon._entries:
            raise InputError(f"{path}: the lexicon is empty")
        return lexicon

    def match(self, reading: str) -> str | None:
        """The spelling of the first nearest entry, or None if none is within one edit."""
        reading = reading.upper()
        if reading in self._spellings:
            return self._spellings[reading]
        near = (index for key in _deletions(reading) for index in self._by_deletion.get(key, ()))
        for entry in (self._entries[index] for index in sorted(near)):
            if Levenshtein.distance(reading, entry) == 1:
                return self._spellings[entry]
        return None

    @cached_property
    def _by_deletion(self) -> dict[str, list[int]]:
        """Words within one edit share a deletion, so matching need not scan the lexicon."""
        indices = defaultdict(list)
        for index, entry in enumerate(self._entries):
            for key in _deletions(entry):
                indices[key].append(index)
        return indices


LexiconOf = Callable[[Record], Lexicon]


def lexicon_for(source: StrPath, records: Sequence[Record]) -> LexiconOf:
    """``source`` is a file, "full", or a folder with a file for each photo: a strong lexicon."""
    if Path(source).is_dir():
        return _per_photo(Path(source), records)
    if str(source).lower() == FULL and not Path(source).exists():
        texts = (word["text"] for record in records for word in words_of(record))
        lexicon = Lexicon.of(filter(None, texts))
    else:
        lexicon = Lexicon.read(source)
    return lambda _: lexicon


def _per_photo(folder: Path, records: Sequence[Record]) -> LexiconOf:
    files = find_files([folder], [".txt"])
    finder = PhotoFinder([file.with_suffix("") for file in files], folder)

    def file_of(record: Record) -> Path:
        photo = Path(record["file_name"])
        for prefix in ("new_voc_", "voc_", ""):
            matches = finder.find(f"{photo.parent}/{prefix}{photo.stem}", any_folder=True)
            if len(matches) > 1:
                raise InputError(f"{folder}: has several files that fit {photo}")
            if matches:
                return files[matches[0]]
        raise InputError(f"{folder}: has no {photo.stem}.txt or voc_{photo.stem}.txt for {photo}")

    paths = {record["file_name"]: file_of(record) for record in records}
    return lambda record: Lexicon.read(paths[record["file_name"]])


def _deletions(word: str) -> set[str]:
    return {word[:index] + word[index + 1 :] for index in range(len(word) + 1)}


def _lines(path: Path) -> list[str]:
    return [unicodedata.normalize("NFC", line.strip()) for _, line in numbered_lines(path)]


def _read_pairs(path: Path) -> dict[str, str]:
    pairs = (line.partition(" ") for line in _lines(path))
    return {entry.upper(): spelling or entry for entry, _, spelling in pairs}
