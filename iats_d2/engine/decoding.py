"""Holds readings to what the user knows: which characters, and which words, can occur."""

import os
import unicodedata
from collections.abc import Callable, Iterable

import torch
from detectron2.structures import Instances

from ..errors import InputError
from ..evaluation.lexicon import Lexicon
from ..files import StrPath
from ..structures import TextBoundaries, Transcripts
from ..structures.charset import LOOK_ALIKES

# In nats for each character that was not allowed: how much worse the allowed reading may fit.
_MAX_COST = 9.0
# Characters that many fonts draw alike. B and 8, or Z and 2, only resemble each other.
_CONFUSABLE = ("0Oo", "1Il|", "5Ss", "'\u2018\u2019", '"\u201c\u201d', "-\u2013\u2212", "x\u00d7")

# Reads boundaries as they are drawn, in only the given characters.
ReadAllowing = Callable[[TextBoundaries, str], Instances]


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

    def apply(self, words: Instances, read: ReadAllowing) -> Instances:
        """Moves the texts to ``raw_transcripts``. Where nothing matches, the new text is empty."""
        if self._allow is None and self._lexicon is None:
            return words
        texts = words.pred_transcripts.tolist()
        if self._allow:
            texts = self._within(self._allow, words, read)
        if self._lexicon:
            texts = [(text and self._lexicon.match(text)) or "" for text in texts]
        words.raw_transcripts = words.pred_transcripts
        words.pred_transcripts = Transcripts.from_texts(texts)
        return words

    @staticmethod
    def _within(allow: str, words: Instances, read: ReadAllowing) -> list[str]:
        """Reads again the words that hold other characters, and updates their ``text_scores``."""
        texts = words.pred_transcripts.tolist()
        foreign = torch.tensor([sum(c not in allow for c in text) for text in texts])
        rows = foreign.nonzero()[:, 0]
        if len(rows) == 0:
            return texts
        again = read(words.pred_boundaries[rows], allow)
        costs = words.text_scores[rows].log() - again.log_likelihood
        alike = list(map(_look_alike, words.pred_transcripts[rows], again.transcripts))
        fits = (costs < _MAX_COST * foreign[rows].sqrt()) & torch.tensor(alike)
        words.text_scores[rows[fits]] = again.log_likelihood[fits].exp().clamp(max=1)
        for row, text, fit in zip(rows.tolist(), again.transcripts, fits.tolist(), strict=True):
            texts[row] = text if fit else ""
        return texts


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
