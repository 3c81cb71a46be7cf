"""Tells from its outline alone whether a label needs a second look."""

from enum import Enum

import shapely

from ..geometry.boundaries import MIN_ADVANCE, Boundaries
from .coco import Record, polygon_of, unusable, words_of

# In degrees from upright.
_UPSIDE_DOWN = 135


class Doubt(Enum):
    """The gravest first."""

    UNUSABLE = "broken", "No area in the photo", "Training refuses these. Redraw or delete them."
    CROSSED = "broken", "Crosses itself", "Go along the top, and come back along the bottom."
    NARROW = "doubtful", "Too narrow for its text", "The polygon may start at the wrong corner."
    MIRRORED = (
        "doubtful",
        "Mirrored",
        "The polygon runs counter-clockwise. If the strip's letters are flipped, reverse it.",
    )
    UPSIDE_DOWN = (
        "doubtful",
        "Upside down",
        "If the strip is upside down too, the polygon starts at the wrong corner.",
    )
    UNSURE = "doubtful", "Unsure", "A model's guess, which is don't-care until it is corrected."

    def __init__(self, kind: str, title: str, advice: str) -> None:
        self.kind, self.title, self.advice = kind, title, advice


def doubts_of(record: Record) -> dict[int, Doubt]:
    """By the word's index in ``words_of(record)``."""
    words = words_of(record)
    doubts = {index: Doubt.UNSURE for index, word in enumerate(words) if word.get("unsure")}
    cared = {index: word for index, word in enumerate(words) if not word.get("iscrowd")}
    if not cared:
        return doubts
    polygons = list(map(polygon_of, cared.values()))
    boundaries = Boundaries.from_polygons(polygons, num_points=16)
    tests = {
        Doubt.UNUSABLE: unusable(list(cared.values()), record),
        Doubt.CROSSED: [not shapely.Polygon(polygon).is_valid for polygon in polygons],
        Doubt.NARROW: boundaries.aspects() < [MIN_ADVANCE * len(w["text"]) for w in cared.values()],
        Doubt.MIRRORED: boundaries.mirrored(),
        Doubt.UPSIDE_DOWN: abs(boundaries.angles()) > _UPSIDE_DOWN,
    }
    for doubt, results in tests.items():
        for index, applies in zip(cared, results, strict=True):
            if applies:
                doubts.setdefault(index, doubt)
    return doubts
