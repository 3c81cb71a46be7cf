"""Writes the generator's word lists into a folder that holds SCOWL's. fetch.sh runs it."""

import sys
from collections.abc import Iterator
from pathlib import Path

from wordfreq import top_n_list

LANGUAGES = "ca cs da de es fi fr hu id is it lt lv ms nb nl pl pt ro sh sk sl sv tr"
MAJOR_LANGUAGES = ("de", "es", "fr", "it")


def by_frequency(language: str, *counts: int) -> Iterator[str]:
    """The commonest words up to each count in turn, so that common words are drawn more."""
    for count in counts:
        yield from (w for w in top_n_list(language, count) if w.isalpha() and max(w) < "\u0220")


def main(folder: Path, german_dictionary: Path) -> None:
    held_out = set((folder / "held_out/words.txt").read_text("utf-8").lower().split())
    english = (folder / "words.txt").read_text("utf-8").split()
    english += by_frequency("en", 40_000, 10_000, 3000, 3000, 1000, 1000, 1000)
    others = [word for language in LANGUAGES.split() for word in by_frequency(language, 2500)]
    others += [word for language in MAJOR_LANGUAGES for word in by_frequency(language, 8000)]
    others += [word for word in others if not word.isascii()]
    # wordfreq writes ß as ss.
    german = set(by_frequency("de", 40_000))
    dictionary = german_dictionary.read_text(encoding="utf-8").split()
    others += 4 * [word for word in dictionary if "ß" in word and word.casefold() in german]
    for name, words in (("words.txt", english), ("other_languages.txt", others)):
        kept = (word for word in words if word.lower() not in held_out)
        (folder / name).write_text("\n".join(kept) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
