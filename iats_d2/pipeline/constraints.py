"""Holds readings to what the user knows: which characters, and which words, can occur."""

import os
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from ..characters import LOOK_ALIKES
from ..errors import InputError
from ..files import StrPath
from .lexicon import Lexicon
from .words import Read, Words, objects

# In nats for each character that was not allowed: how much worse the allowed reading may fit.
_MAX_COST = 9.0
# Characters that many fonts draw alike. B and 8, or Z and 2, only resemble each other.
_CONFUSABLE = ("0Oo", "1Il|", "5Ss", "'\u2018\u2019", '"\u201c\u201d', "-\u2013\u2212", "x\u00d7")


class Constraints:
    def __init__(
        self, charset: str, allow: str | None, lexicon: StrPath | Iterable[str] | None
    ) -> None:
        self._allow = allow and unicodedata.normalize("NFC", allow)
        if allow == "":
            raise InputError("the allowed characters are empty")
        if unknown := sorted(set(self._allow or "").difference(charset)):
            raise InputError(f"the model cannot read the allowed characters {''.join(unknown)!r}")
        self._lexicon = None
        if isinstance(lexicon, str | os.PathLike):
            self._lexicon = Lexicon.read(lexicon).with_single_words()
        elif lexicon is not None:
            self._lexicon = Lexicon.of(lexicon).with_single_words()

    def apply(self, words: Words, reader: Callable[[], Read]) -> Words:
        """
        Moves the texts to ``raw_texts``. Where nothing matches, the new text is empty.

        Args:
            reader: gives the read stage for the words' photo, if it is needed.
        """
        if self._allow is None and self._lexicon is None:
            return words
        raw_texts = words.texts
        if self._allow:
            words = _within(self._allow, words, reader)
        texts = words.texts
        if self._lexicon:
            texts = objects((text and self._lexicon.match(text)) or "" for text in texts)
        same = np.array(
            [a.upper() == b.upper() for a, b in zip(texts, raw_texts, strict=True)], bool
        )
        return replace(words, texts=texts, raw_texts=raw_texts, sure=words.sure & same)


def _within(allow: str, words: Words, reader: Callable[[], Read]) -> Words:
    """Reads again the words that hold other characters."""
    foreign = np.array([sum(c not in allow for c in text) for text in words.texts])
    rows = np.flatnonzero(foreign)
    if len(rows) == 0:
        return words
    again = reader()(np.zeros_like(rows), words.boundaries[rows], allow)
    costs = np.log(words.text_scores[rows].clip(min=1e-38)) - again.log_likelihoods
    alike = list(map(_look_alike, words.texts[rows], again.texts))
    fits = (costs < _MAX_COST * np.sqrt(foreign[rows])) & alike
    texts, text_scores = words.texts.copy(), words.text_scores.copy()
    texts[rows] = np.where(fits, again.texts, "")
    text_scores[rows[fits]] = np.exp(again.log_likelihoods[fits]).clip(max=1)
    return replace(words, texts=texts, text_scores=text_scores)


def _look_alike(text: str, other: str) -> bool:
    """Anything more, such as a lost point or sign, makes another word or number."""
    return len(text) == len(other) and all(
        a.lower() == b.lower() or any(a in group and b in group for group in _CONFUSABLE)
        for a, b in zip(map(_plain, text), map(_plain, other), strict=True)
    )


def _plain(character: str) -> str:
    """Without its accent, and in Latin if it is drawn as a Latin letter."""
    base = unicodedata.normalize("NFD", character)[0]
    return LOOK_ALIKES.get(base, base)
