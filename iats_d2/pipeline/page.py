"""A photo's words as plain data."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from PIL import Image

from ..geometry.boundaries import Boundaries
from .drawing import draw_overlay
from .photos import Photo, read_photo
from .settings import Settings
from .words import LAYOUTS, VERTICAL_KINDS, Words

_READ_FIELDS = ("text", "text_score", "sure")
_FOUND_FIELDS = ("score", "polygon", "angle", "mirrored", "line", "block")


@dataclass(frozen=True)
class Alternative:
    """Another orientation of a word that came close."""

    text: str
    angle: float
    mirrored: bool


@dataclass(frozen=True)
class Word:
    """
    Args:
        text: None if the model only detects, or if nothing matches ``allow`` or ``lexicon``.
        text_score: the reader's probability of the whole text.
        sure: whether the text can be trusted.
        score: the detector's score times the reader's mean probability of a character.
        polygon: (x, y) points along the top of the letters from the first, and back along the
            bottom.
        angle: the reading direction in degrees, counter-clockwise, in (-180, 180].
        line: the number of its line, or of its row in a list or table.
        block: the number of its block, such as a column or a table.
        layout: "line", or "stacked" for upright letters in a column.
        raw_text: with ``allow`` or ``lexicon``, the plain reading.
        vertical: from VTI models, "top-to-bottom", "bottom-to-top" or "stacked".
    """

    text: str | None
    text_score: float
    sure: bool
    score: float
    polygon: list[list[float]]
    angle: float
    mirrored: bool
    line: int
    block: int
    layout: str
    alternatives: list[Alternative]
    raw_text: str | None
    vertical: str | None


@dataclass(frozen=True)
class Line:
    words: list[Word]

    @property
    def text(self) -> str:
        """With ? for each word that has none."""
        return " ".join(word.text or "?" for word in self.words)


@dataclass(frozen=True)
class Page:
    """
    Args:
        words: in the order in which a person would read them.
        fields: those of a ``Word`` that this model and its options give.
        page: from 1, in a PDF or a file of several pages.
        time: the seconds into a video at which this frame appears.
    """

    file_name: str
    width: int
    height: int
    words: list[Word]
    fields: tuple[str, ...]
    page: int | None = None
    time: float | None = None

    @classmethod
    def of(cls, file_name: str, size: tuple[int, int], words: Words, settings: Settings) -> "Page":
        """``size`` is the photo's height and width."""
        fields: tuple[str, ...] = _FOUND_FIELDS
        if settings.reads:
            fields = (*_READ_FIELDS, *fields, "layout", "alternatives")
        texts: Any = words.texts
        raw_texts: Any = [None] * len(words)
        vertical: Any = [None] * len(words)
        if words.raw_texts is not None:
            fields, raw_texts = (*fields, "raw_text"), words.raw_texts
        if words.raw_texts is not None or not settings.reads:
            texts = [text or None for text in texts]
        if settings.tells_vertical:
            fields += ("vertical",)
            vertical = [VERTICAL_KINDS[kind] for kind in words.vertical_kinds()]
        others = map(Alternative, words.alternatives, *_directions(words.alternative_boundaries))
        rows = map(
            Word,
            texts,
            _rounded(words.text_scores, 4),
            words.sure.tolist(),
            _rounded(words.scores, 4),
            _rounded(words.boundaries.points, 1),
            *_directions(words.boundaries),
            words.lines.tolist(),
            words.blocks.tolist(),
            [LAYOUTS[layout] for layout in words.layouts],
            [[other] if other.text else [] for other in others],
            raw_texts,
            vertical,
        )
        return cls(file_name, size[1], size[0], list(rows), fields)

    @property
    def lines(self) -> list[Line]:
        return [Line(list(words)) for _, words in groupby(self.words, lambda word: word.line)]

    @property
    def text(self) -> str:
        """One line of text for each line, and a blank one between blocks."""
        blocks = groupby(self.lines, lambda line: line.words[0].block)
        return "\n\n".join("\n".join(line.text for line in lines) for _, lines in blocks)

    def to_dict(self) -> dict[str, Any]:
        """As one line of ``iats read``."""
        instances = []
        for word in self.words:
            values = vars(word) | {"alternatives": [dict(vars(a)) for a in word.alternatives]}
            instances.append({field: values[field] for field in self.fields})
        place = {"file_name": self.file_name, "page": self.page, "time": self.time}
        place = {key: value for key, value in place.items() if value is not None}
        return {**place, "width": self.width, "height": self.height, "instances": instances}

    def draw(self, photo: Photo) -> Image.Image:
        """The ``photo`` that was read, with each word's outline, direction and text."""
        return draw_overlay(read_photo(photo), self.to_dict()["instances"])


def _directions(boundaries: Boundaries) -> tuple[list[float], list[bool]]:
    angles = [180.0 if angle == -180 else angle for angle in _rounded(boundaries.angles(), 1)]
    return angles, boundaries.mirrored().tolist()


def _rounded(values: np.ndarray, decimals: int) -> list[Any]:
    return (values.astype(float).round(decimals) + 0.0).tolist()  # Adding 0 makes -0.0 plain.
