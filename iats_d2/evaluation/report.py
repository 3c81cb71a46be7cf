"""The page of ``iats eval --report``: the scores, and the worst errors of each kind."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from .. import pages
from ..data.coco import polygon_of, signed_area
from ..data.mapper import record_photo
from ..errors import InputError
from ..files import StrPath
from ..pipeline.photos import resize
from .scoring import Outcome

_SHOWN = 60
_CLOSE_UP_SIDE = 280


def write_report(
    path: StrPath, title: str, scores: dict[str, Any], outcomes: Sequence[Outcome], notes: list[str]
) -> list[str]:
    """Returns the notes at the top of the page: ``notes``, and any on photos that it lacks."""
    misread = [each for each in outcomes if each.truth and each.prediction and each.distance]
    kinds = {
        "Misread words, the furthest off first": sorted(misread, key=lambda each: -each.distance),
        "Missed words, the largest first": sorted(
            (each for each in outcomes if not each.prediction),
            key=lambda each: -abs(signed_area(polygon_of(each.truth or {}))),
        ),
        "False words, the most confident first": sorted(
            (each for each in outcomes if not each.truth),
            key=lambda each: -each.prediction.score if each.prediction else 0,
        ),
    }
    shown = [each for errors in kinds.values() for each in errors[:_SHOWN]]
    cards: dict[int, dict[str, Any]] = {}
    unopened = []
    # By photo, so that each is decoded once.
    for _, errors in groupby(sorted(shown, key=_photo_key), _photo_key):
        first, *others = errors
        try:
            photo = record_photo(first.record)
        except InputError as error:  # A truth need not come with its photos.
            unopened.append(error)
            photo = None
        cards |= {id(each): _card(each, photo) for each in (first, *others)}
    sections = [
        {"title": name, "count": len(errors), "cards": [cards[id(e)] for e in errors[:_SHOWN]]}
        for name, errors in kinds.items()
    ]
    if unopened:
        notes = [*notes, f"{len(unopened)} photos could not be shown, such as {unopened[0]}"]
    pages.write("report.html", path, title=title, scores=scores, sections=sections, notes=notes)
    return notes


def _photo_key(outcome: Outcome) -> int:
    return id(outcome.record)


def _card(outcome: Outcome, photo: np.ndarray | None) -> dict[str, Any]:
    outlines = {}
    if outcome.truth:
        outlines["truth"] = polygon_of(outcome.truth)
    if outcome.prediction:
        outlines["prediction"] = outcome.prediction.polygon
    points = (
        np.concatenate([*outlines.values()])
        if any(map(len, outlines.values()))
        else np.ones((1, 2))
    )
    margin = np.ptp(points, axis=0).max() / 4 + 4
    low = (points.min(0) - margin).clip(min=0).astype(int)
    high = np.maximum(points.max(0) + margin, low + 1).astype(int)
    picture, size = None, high - low
    if photo is not None and (close_up := photo[low[1] : high[1], low[0] : high[0]]).size:
        size = np.array(close_up.shape[1::-1])
        picture = resize(close_up, min(_CLOSE_UP_SIDE / size.max(), 1))
    return {
        "name": outcome.record["file_name"],
        "truth": outcome.truth and outcome.truth["text"],
        "reading": outcome.prediction and outcome.prediction.text,
        "figure": pages.figure(picture, size, [(k, p - low) for k, p in outlines.items()]),
    }
