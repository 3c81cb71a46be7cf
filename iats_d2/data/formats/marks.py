"""
How a word is written in a labelling tool.

Its marks are part of its text, which is all that every tool shows, lets a person change, and saves.
"""

import re
from collections.abc import Collection
from typing import Any

from numpy.typing import ArrayLike

from ..coco import as_unsure
from .labels import DONT_CARE, word

_UNSURE = "(?)"
# Also in the full-width forms that a Chinese or Japanese keyboard types.
_ENDS_UNSURE = re.compile(r" ?[(\uff08][?\uff1f][)\uff09]$")
# Follows a text that would otherwise be taken for a mark.
_LITERAL = " (!)"
# What PPOCRLabel writes for a word that is illegible or not yet read.
PPOCR_PLACEHOLDERS = ("*", "TEMPORARY", "NULL", "待识别", "无法识别")


def marked_text(annotation: dict[str, Any]) -> str:
    text = " ".join(annotation["text"].split())
    text += _LITERAL if _looks_marked(text) else ""
    if annotation.get("unsure"):
        return f"{text} {_UNSURE}".lstrip()
    return DONT_CARE if annotation.get("iscrowd") else text


def marked_word(
    points: ArrayLike, text: str, dont_care: bool = False, placeholders: Collection[str] = ()
) -> dict[str, Any]:
    """The inverse of ``marked_text``. ``placeholders`` are the tool's own don't-care texts."""
    annotation = word(points, text, dont_care or text in placeholders)
    text, unsure = _ENDS_UNSURE.subn("", annotation["text"])
    if unsure:
        annotation = as_unsure(annotation)
    return annotation | {"text": text.removesuffix(_LITERAL) if _looks_marked(text) else text}


def _looks_marked(text: str) -> bool:
    while text.endswith(_LITERAL):
        text = text.removesuffix(_LITERAL)
    return text in (DONT_CARE, *PPOCR_PLACEHOLDERS) or bool(_ENDS_UNSURE.search(text))
