from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import shapely
from rapidfuzz.distance import Levenshtein

from ..data.coco import Record, polygon_of, words_of
from ..geometry.shapes import to_shapes
from .lexicon import LexiconOf
from .matching import Overlaps
from .poses import POSES, poses_of
from .protocols import Protocol


class Prediction(NamedTuple):
    """A (P, 2) polygon and its reading, which is None from a model that only detects."""

    polygon: np.ndarray
    text: str | None
    score: float = 1.0
    # None from a model that does not say.
    sure: bool | None = None


# A photo's record and its predictions, in file order.
type ScoredPhoto = tuple[Record, Sequence[Prediction]]


class Outcome(NamedTuple):
    """A word that counts end to end. A missed one has no prediction, and a false one no truth."""

    record: Record
    truth: dict[str, Any] | None
    prediction: Prediction | None
    # Whether the detection measure, which ignores readings, matched the truth.
    detected: bool = False
    # The normalised edit distance, which is 0 only for a right reading.
    distance: float = 1.0
    # Which of the photo's predictions it is.
    prediction_index: int | None = None


class Comparison:
    """Predictions against their truths. The benchmarks all ``fold_case``."""

    def __init__(
        self,
        photos: Iterable[ScoredPhoto],
        protocol: Protocol,
        lexicon_of: LexiconOf | None = None,
        fold_case: bool = True,
    ) -> None:
        self._protocol = protocol
        self._lexicon_of = lexicon_of
        self._fold = str.upper if fold_case else str
        self._detection: Counter[str] = Counter()
        self._polygons = Counter(repaired=0, unrepairable=0)
        self.outcomes: list[Outcome] = []
        for record, predictions in photos:
            self._add(record, predictions)

    def scores(self) -> dict[str, dict[str, Any]]:
        """The figures of ``iats eval --json``, which docs/evaluation.md explains."""
        words = [each for each in self.outcomes if each.truth]
        paired = [each for each in words if each.prediction]
        hits = sum(each.distance == 0 for each in paired)
        return {
            "detection": rates(**self._detection),
            "end_to_end": rates(hits, len(words), len(self.outcomes) - len(words) + len(paired)),
            "recognition": {"rate": 100 * hits / max(len(paired), 1)},
            "edit_distance": {
                "found": percent(each.distance for each in paired),
                "all": percent(each.distance for each in self.outcomes),
            },
            "poses": _by_pose(words),
            "polygons": dict(self._polygons),
        }

    def _add(self, record: Record, predictions: Sequence[Prediction]) -> None:
        truths = words_of(record)
        shapes, broken = to_shapes([each.polygon for each in predictions])
        lost = shapely.area(shapes) == 0
        self._polygons.update(repaired=int((broken & ~lost).sum()), unrepairable=int(lost.sum()))
        overlaps = Overlaps(to_shapes(list(map(polygon_of, truths)))[0], shapes)

        cared = np.array([not each.get("iscrowd") for each in truths], bool)
        detected, counted = overlaps.match(cared, np.ones(len(predictions), bool))
        self._detection.update(hits=len(detected), truths=int(cared.sum()), offers=len(counted))

        if self._lexicon_of:
            match = self._lexicon_of(record).match
            predictions = [
                p if p.text is None else p._replace(text=match(p.text)) for p in predictions
            ]
        accepted = [self._protocol(each["text"]) for each in truths]
        cared &= np.array(list(map(bool, accepted)), bool)
        offered = np.array([each.text is not None for each in predictions], bool)
        matches, counted = overlaps.match(cared, offered)
        for index in np.flatnonzero(cared).tolist():
            outcome = Outcome(record, truths[index], None, index in detected)
            if index in matches:
                prediction = predictions[matches[index]]
                text = self._fold(prediction.text or "")
                distance = min(Levenshtein.normalized_distance(text, a) for a in accepted[index])
                outcome = outcome._replace(
                    prediction=prediction, distance=distance, prediction_index=matches[index]
                )
            self.outcomes.append(outcome)
        false = sorted(set(counted).difference(matches.values()))
        self.outcomes += (Outcome(record, None, predictions[i], prediction_index=i) for i in false)


def only_detect(photos: Sequence[ScoredPhoto]) -> bool:
    """Whether there are predictions, and none has a text."""
    return {each.text is None for _, predictions in photos for each in predictions} == {True}


def score_crops(photos: Sequence[ScoredPhoto]) -> dict[str, dict[str, float]]:
    """
    The share of cropped words that were read right, in percent: ``accuracy`` by letters and digits
    without case, as recognition benchmarks count, and ``exact`` to the character.
    """
    pairs = [
        (record["annotations"][0]["text"], " ".join(each.text or "" for each in predictions))
        for record, predictions in photos
    ]
    plain = [list(map(letters_and_digits, pair)) for pair in pairs]
    accuracy, exact = (percent(a == b for a, b in each) for each in (plain, pairs))
    return {"recognition": {"accuracy": accuracy, "exact": exact}}


def letters_and_digits(text: str) -> str:
    """In capitals."""
    return "".join(filter(str.isalnum, text)).upper()


def _by_pose(words: Sequence[Outcome]) -> dict[str, dict[str, float]]:
    poses = poses_of([each.truth for each in words if each.truth])
    groups = {pose: list(compress(words, poses == pose)) for pose in POSES}
    return {
        pose: {
            "words": len(group),
            "found": percent(each.detected for each in group),
            "read": percent(each.distance == 0 for each in group),
        }
        for pose, group in groups.items()
    }


def rates(hits: int = 0, truths: int = 0, offers: int = 0) -> dict[str, float]:
    return {
        "precision": 100 * hits / max(offers, 1),
        "recall": 100 * hits / max(truths, 1),
        "f": 200 * hits / max(truths + offers, 1),
    }


def percent(shares: Iterable[float]) -> float:
    return 100 * fmean(list(shares) or [0])
