"""The page of ``iats eval --report``: the scores, the mistakes by cause, and the worst photos."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import pages
from ..data.coco import Record, polygon_of, words_of
from ..data.mapper import record_photo
from ..errors import InputError
from ..files import StrPath, short_names
from ..pages.figures import Outline, close_up, whole_photo
from .diagnosis import Cause, Mistake, diagnose
from .lexicon import LexiconOf
from .protocols import Protocol
from .scoring import Comparison, Prediction, ScoredPhoto, only_detect

_CARDS_OF_A_CAUSE = 60
# Further photos are listed without their pictures.
_PICTURES = 300


@dataclass(eq=False)
class _Photo:
    """A scored photo. ``angle`` tells it from the other turns of itself, if there are any."""

    record: Record
    predictions: Sequence[Prediction]
    mistakes: list[Mistake]
    # The indices of the truths that count.
    cared: set[int]
    name: str
    angle: str = ""
    figure: dict[str, Any] | None = None

    @property
    def cost(self) -> int:
        return sum(each.lost + each.wrong for each in self.mistakes)


@dataclass(eq=False)
class _Card:
    """A mistake, and the angles at which it was made."""

    photo: _Photo
    mistake: Mistake
    angles: list[str] = field(default_factory=list)
    figure: dict[str, Any] | None = None


def write_report(
    path: StrPath,
    title: str,
    table: str,
    notes: Sequence[str],
    photos: Sequence[ScoredPhoto],
    protocol: Protocol,
    lexicon_of: LexiconOf | None = None,
) -> list[str]:
    """``table`` and ``notes`` are what the terminal shows. Returns any notes of the page's own."""
    diagnosed = _diagnosed(photos, protocol, lexicon_of)
    turns: defaultdict[int, list[_Photo]] = defaultdict(list)
    for photo in diagnosed:
        turns[id(photo.record.get("original", photo))].append(photo)
    for photo in (each for group in turns.values() if len(group) > 1 for each in group):
        photo.angle = _angle(photo.record)
    faulty = [group for group in turns.values() if any(each.mistakes for each in group)]
    worst = sorted((max(g, key=lambda p: p.cost) for g in faulty), key=lambda p: -p.cost)
    cards = [card for group in faulty for card in _cards(group)]
    cards.sort(key=lambda card: (-len(card.angles), -card.mistake.size))

    mistakes = [mistake for photo in diagnosed for mistake in photo.mistakes]
    sections: list[dict[str, Any]] = []
    for cause in Cause:
        if own := [card for card in cards if card.mistake.cause is cause]:
            costs = np.sum([(m.lost, m.wrong) for m in mistakes if m.cause is cause], axis=0)
            shown = own[:_CARDS_OF_A_CAUSE]
            sections.append({"cause": cause, "costs": costs, "count": len(own), "cards": shown})
    sections.sort(key=lambda section: -section["costs"].sum())

    unopened = _draw(worst[:_PICTURES], [card for each in sections for card in each["cards"]])
    added = [f"{len(unopened)} photos could not be shown, such as {e}" for e in unopened[:1]]
    context = {"sections": sections, "photos": worst, "total": len(turns), "describe": _describe}
    pages.write("report.html", path, title=title, table=table, notes=[*notes, *added], **context)
    return added


def _diagnosed(
    photos: Sequence[ScoredPhoto], protocol: Protocol, lexicon_of: LexiconOf | None
) -> list[_Photo]:
    names, diagnosed = short_names([record["file_name"] for record, _ in photos]), []
    if detection := only_detect(photos):
        protocol, lexicon_of = lambda _: {""}, None
    for (record, predictions), name in zip(photos, names, strict=True):
        if detection:  # With every text blank and right, the outcomes are those of detection.
            predictions = [each._replace(text="") for each in predictions]
        outcomes = Comparison([(record, predictions)], protocol, lexicon_of).outcomes
        counted = {id(each.truth) for each in outcomes}
        cared = {index for index, word in enumerate(words_of(record)) if id(word) in counted}
        mistakes = diagnose((record, predictions), outcomes, lexicon_of)
        diagnosed.append(_Photo(record, predictions, mistakes, cared, name))
    return diagnosed


def _angle(record: Record) -> str:
    origin, right = record["transform"].apply_coords(np.array([[0.0, 0], [100, 0]]))
    return f"{round(-np.angle((right - origin) @ [1, 1j], deg=True)) % 360}°"


def _cards(turns: Sequence[_Photo]) -> list[_Card]:
    """A mistake that recurs as its photo turns has one card."""
    cards: dict[object, _Card] = {}
    for photo in turns:
        for mistake in photo.mistakes:
            key: object = id(mistake)
            if photo.angle:
                first = mistake.truths or photo.predictions[mistake.predictions[0]].text
                key = mistake.cause, first or key
            card = cards.setdefault(key, _Card(photo, mistake))
            if photo.angle and photo.angle not in card.angles:
                card.angles.append(photo.angle)
    return list(cards.values())


def _draw(photos: Sequence[_Photo], cards: Sequence[_Card]) -> list[str]:
    """Gives each its figure, decoding every photo once. Returns why any could not be opened."""
    cards_of: dict[_Photo, list[_Card]] = {photo: [] for photo in photos}
    for card in cards:
        cards_of.setdefault(card.photo, []).append(card)
    unopened = []
    for index, (photo, own) in enumerate(cards_of.items()):
        try:
            pixels = record_photo(photo.record)
        except InputError as error:  # A truth need not come with its photos.
            unopened.append(str(error).replace(photo.record["file_name"], photo.name))
            pixels = None
        if index < len(photos):
            size = photo.record["width"], photo.record["height"]
            photo.figure = whole_photo(pixels, size, _outlines(photo, photo.mistakes, True))
        for card in own:
            card.figure = close_up(pixels, _outlines(photo, [card.mistake]))
    return unopened


def _outlines(photo: _Photo, mistakes: Sequence[Mistake], numbered: bool = False) -> list[Outline]:
    """All of the photo's. Those that have no part in ``mistakes`` are faint."""
    truths = [
        Outline("truth" if index in photo.cared else "ignored", polygon_of(word), faint=True)
        for index, word in enumerate(words_of(photo.record))
    ]
    predicted = [Outline("prediction", each.polygon, faint=True) for each in photo.predictions]
    for number, mistake in enumerate(mistakes, 1):
        parts = [predicted[i] for i in mistake.predictions] + [truths[i] for i in mistake.truths]
        for outline in parts:
            outline.faint = False
        if numbered:
            parts[0].tag = f"{parts[0].tag} {number}".lstrip()
    return truths + predicted


def _describe(photo: _Photo, mistake: Mistake) -> dict[str, Any]:
    words = words_of(photo.record)
    readings = [photo.predictions[index].text for index in mistake.predictions]
    return {
        "truths": [
            words[index]["text"] if index in photo.cared else None for index in mistake.truths
        ],
        "readings": list(filter(None, readings)),
        "entry": mistake.entry if mistake.entry not in readings else None,
    }
