"""Words that look the same in another view, so that looks cannot tell their orientation."""

from collections.abc import Iterable

import numpy as np

_MIRRORED = frozenset("AHIMOTUVWXYilovwx08")
_FLIPPED = frozenset("BCDEHIKOXclox038")
# Each character that is one upside down too, with that one.
_TURNED = dict(zip("HINOSXZlosxz0869MWbdnpqu", "HINOSXZlosxz0896WMqpudbn", strict=True))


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
