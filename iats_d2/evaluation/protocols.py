"""The benchmarks' rules for comparing a reading with its truth."""

import re
from collections.abc import Callable

from ..errors import InputError

# Gives the upper-case readings that count as right for a truth; none makes it don't-care.
type Protocol = Callable[[str], set[str]]

_SPECIAL = "!?.:,*\"()·[]/'"
_SPECIAL_TO_SPACE = str.maketrans(_SPECIAL, " " * len(_SPECIAL))
_SPOTTABLE = re.compile(
    "(?:(?![\u00d7\u00f7])[-a-zA-Z\u00c0-\u01bf\u01c4-\u027f\u0386-\u03ff]){3,}"
)


def end_to_end(truth: str) -> set[str]:
    """The truth, also without one special character at its start, at its end, or both."""
    truth = truth.upper()
    starts = (0, 1) if truth.startswith(tuple(_SPECIAL)) else (0,)
    ends = (None, -1) if truth.endswith(tuple(_SPECIAL)) else (None,)
    return {truth[start:end] for start in starts for end in ends}


def word_spotting(truth: str) -> set[str]:
    """Only plain words of three or more letters count, stripped of their punctuation."""
    word = re.sub("'[sS]$", "", truth).strip("-").translate(_SPECIAL_TO_SPACE).strip(" ")
    return {word.upper()} if _SPOTTABLE.fullmatch(word) else set()


PROTOCOLS: dict[str, Protocol] = {"end-to-end": end_to_end, "word-spotting": word_spotting}


def get_protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"no such protocol: {name!r}; choose from {', '.join(PROTOCOLS)}")
    return PROTOCOLS[name]
