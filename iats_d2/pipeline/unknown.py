"""What becomes of the characters that a reader calls unknown."""

from dataclasses import replace

from ..characters import UNKNOWN_CHARACTER
from .words import Words, objects


def without_other_scripts(words: Words) -> Words:
    """``words``, in which an icon or a word of another script has an empty text."""
    texts, others = (objects(map(_readable, each)) for each in (words.texts, words.alternatives))
    return replace(words, texts=texts, alternatives=others)


def _readable(text: str) -> str:
    if 2 * text.count(UNKNOWN_CHARACTER) >= len(text):
        return ""
    # A bullet or a trade mark can go, but a sign beside a number may change what it means.
    return text if any(map(str.isdigit, text)) else text.strip(UNKNOWN_CHARACTER)
