"""Recovers the reading order of labelled polygons, by reading them against their labels."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from ..characters import LOOK_ALIKES
from ..geometry.boundaries import MIN_ADVANCE, Boundaries
from ..geometry.sides import distinct_points, split_sides, turning_angles
from ..pipeline.orientation import log_softmax
from ..pipeline.words import STACKED, Readings
from .coco import make_annotation, polygon_of, signed_area

# Reads boundaries just as they are drawn.
type ReadAsDrawn = Callable[[Boundaries], Readings]

_NUM_POINTS = 16
_MAX_STARTS = 4
# In radians: how much less square than the best start's the corners of another may be.
_SQUARENESS_MARGIN = 1.5
# The weights of all that speaks for an order, in nats.
_PER_CHARACTER, _POSE, _UPRIGHT, _AS_GIVEN, _SQUARENESS, _MIRRORED = 2.0, 0.5, 1.0, 1.5, 1.0, -6.0
_MAX_POSE_EVIDENCE = 7.0
# A label this long that is read exactly needs no second opinion.
_SURE_LENGTH = 3
_TO_LATIN = str.maketrans(LOOK_ALIKES)


def clockwise(word: dict[str, Any]) -> dict[str, Any]:
    """Outside our own format, the other winding nearly always comes from clicking the other way."""
    polygon = polygon_of(word)
    return word if signed_area(polygon) >= 0 else _redrawn(word, polygon[::-1], word["layout"])


def recover_order(words: Sequence[dict[str, Any]], read: ReadAsDrawn) -> list[dict[str, Any]]:
    """One photo's ``words``, each started and wound in the way that best fits its text."""
    candidates = [
        [] if word["iscrowd"] else _candidates(polygon_of(word), len(word["text"]))
        for word in words
    ]
    labels = [_folded(word["text"]) for word in words]
    best = [(-math.inf, word) for word in words]
    pending = [index for index, own in enumerate(candidates) if own]
    for ranks in (slice(1), slice(1, None)):
        tried = [(index, *each) for index in pending for each in candidates[index][ranks]]
        if not tried:
            break
        readings = read(Boundaries.from_polygons([each[1] for each in tried], _NUM_POINTS))
        poses = log_softmax(readings.view_logits)[:, 0].clip(min=-_MAX_POSE_EVIDENCE).tolist()
        texts, layouts = map(_folded, readings.texts), readings.layouts.tolist()
        sure = set()
        for (index, polygon, prior), text, pose, layout in zip(
            tried, texts, poses, layouts, strict=True
        ):
            label, word = labels[index], words[index]
            right = Levenshtein.similarity(text, label)
            score = _PER_CHARACTER * right + _POSE * pose + prior
            if score > best[index][0]:
                stacked = layout == STACKED and 2 * right >= len(label) > 1
                layout = "stacked" if stacked else word["layout"]
                best[index] = score, _redrawn(word, polygon, layout)
            if text == label and len(label) >= _SURE_LENGTH:
                sure.add(index)
        pending = [index for index in pending if index not in sure]
    return [word for _, word in best]


def describe_change(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    """What recovering its order did to a word."""
    if new["layout"] != old["layout"]:
        return "found to be stacked"
    if new["segmentation"] == old["segmentation"]:
        return None
    if signed_area(polygon_of(new)) < 0:
        return "found to be mirrored"
    return "rewound" if signed_area(polygon_of(old)) < 0 else "restarted at another corner"


def _redrawn(word: dict[str, Any], polygon: np.ndarray, layout: str) -> dict[str, Any]:
    return word | make_annotation(polygon, word["text"], layout, word["iscrowd"])


def _folded(text: str) -> str:
    """As a reader of plain Latin letters would see it, without what labels often leave out."""
    plain = unicodedata.normalize("NFD", text).translate(_TO_LATIN)
    return "".join(filter(str.isalnum, plain)).upper()


def _candidates(given: np.ndarray, characters: int) -> list[tuple[np.ndarray, float]]:
    """The orders that the polygon's shape allows, each with its prior, the likeliest first."""
    points = distinct_points(given)
    if len(points) < 4 or signed_area(points) == 0:
        return []
    wound = points if signed_area(points) > 0 else points[::-1]
    starts = [np.roll(wound, -start, axis=0) for start in range(len(wound))]
    boundaries = Boundaries.from_polygons(starts, _NUM_POINTS)
    aspects = boundaries.aspects()
    narrow = aspects < min(MIN_ADVANCE * characters if characters else 1, aspects.max())
    skews = np.where(narrow, np.inf, list(map(_skew, starts)))
    skews -= skews.min()
    uprights = np.cos(np.deg2rad(boundaries.angles()))

    candidates = []
    for start in skews.argsort(stable=True)[:_MAX_STARTS].tolist():
        if skews[start] <= _SQUARENESS_MARGIN:
            prior = float(_UPRIGHT * uprights[start] - _SQUARENESS * skews[start])
            for polygon, bias in ((starts[start], 0), (starts[start][::-1], _MIRRORED)):
                same = np.array_equal(polygon, points)
                candidates.append((given if same else polygon, prior + bias + _AS_GIVEN * same))
    return sorted(candidates, key=lambda candidate: -candidate[1])


def _skew(polygon: np.ndarray) -> float:
    """How far the four corners of the strip that ``polygon`` makes are from right angles."""
    top = len(split_sides(polygon)[0])
    return float(np.abs(turning_angles(polygon)[[0, top - 1, top, -1]] - np.pi / 2).sum())
