"""Words that look the same in another view, so that looks cannot tell their orientation."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..geometry.arrays import dot
from ..geometry.boundaries import Boundaries
from ..geometry.views import HALF_TURN
from .words import STACKED, Words

_MIRRORED = frozenset("AHIMOTUVWXYilovwx08")
_FLIPPED = frozenset("BCDEHIKOXclox038")
# Each character that is one upside down too, with that one.
_TURNED = dict(zip("HINOSXZlosxz0869MWbdnpqu", "HINOSXZlosxz0896WMqpudbn", strict=True))
# Upside down these are another number, which looks just as right.
_TURNED_DIGITS = frozenset("0689")
# So many words, whose mean upward direction is this long, tell which way a photo stands.
_MIN_WITNESSES, _MIN_AGREEMENT = 3, 0.7


def same_looking_views(texts: Iterable[str]) -> np.ndarray:
    """(N, 3): whether views 1, 2 and 3 look like the word itself, as MOM's, BOX's and SOS's do."""
    rows = [
        (
            _MIRRORED.issuperset(text) and text == text[::-1],
            _FLIPPED.issuperset(text),
            all(_TURNED.get(a) == b for a, b in zip(text, text[::-1], strict=True)),
        )
        for text in texts
    ]
    return np.array(rows, bool).reshape(-1, 3)


def turnable(texts: Iterable[str]) -> np.ndarray:
    """(N,): whether each word is text upside down too, as 689 and MOM are."""
    return np.array([bool(text) and _TURNED.keys() >= set(text) for text in texts], bool)


def with_sixes_and_nines_righted(words: Words) -> Words:
    """
    Turns each number of only 0, 6, 8 and 9 that is upside down to the rest of its photo. It is
    then not sure.
    """
    level = words.layouts != STACKED
    ups = words.boundaries.letter_axes(~level)[1]
    digits = np.array([_TURNED_DIGITS.issuperset(text) for text in words.texts], bool)
    turned = np.zeros(len(words), bool)
    for photo in np.unique(words.image_index[level & digits]):
        own = level & (words.image_index == photo)
        if len(others := ups[own & ~digits]) >= _MIN_WITNESSES:
            turned |= own & digits & (dot(ups, others.mean(0)) < -_MIN_AGREEMENT)
    if not turned.any():
        return words
    texts, old = words.texts.copy(), words.boundaries.points
    texts[turned] = ["".join(_TURNED[each] for each in text[::-1]) for text in texts[turned]]
    others = np.where(turned[:, None, None], old, words.alternative_boundaries.points)
    return replace(
        words,
        texts=texts,
        sure=words.sure & ~turned,
        boundaries=words.boundaries.viewed(HALF_TURN * turned),
        alternatives=np.where(turned, words.texts, words.alternatives),
        alternative_boundaries=Boundaries(others),
    )
