"""The lexicon that each photo of a benchmark is scored with."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..data.coco import Record, words_of
from ..data.photo_finder import PhotoFinder
from ..errors import InputError
from ..files import StrPath, find_files
from ..pipeline.lexicon import Lexicon

# The lexicon of all the words in the truth.
FULL = "full"


type LexiconOf = Callable[[Record], Lexicon]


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
