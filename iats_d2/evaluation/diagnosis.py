"""Why each word that a comparison counts as wrong went wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
import shapely

from ..data.coco import polygon_of, words_of
from ..geometry.shapes import to_shapes
from .lexicon import LexiconOf
from .matching import MIN_IOU
from .scoring import Outcome, ScoredPhoto

# Of the smaller outline's area: what two share if one lies on the other, and if they only meet.
_LIES_ON, _MEETS = 0.5, 0.1


class Cause(Enum):
    MISREAD = "Misread", "Found, with another text than its label's."
    UNLISTED = "Not in the lexicon", "Found, but no entry is within one edit of the reading."
    UNREAD = "Found without a text", "The prediction's text is null."
    SPLIT = "Split", "Several predictions lie on one label."
    MERGED = "Merged", "One prediction lies on several labels."
    LOOSE = "Outline too large", "The prediction takes in too much beside its label."
    TIGHT = "Outline too small", "The prediction covers too little of its label."
    SHIFTED = "Outline off", "The prediction and the label barely overlap."
    TWICE = "Found twice", "Another prediction was matched to this label first."
    TAKEN = "Overlapping labels", "Its prediction went to another label or a don't-care region."
    MISSED = "Not found", "No prediction is near the label."
    UNLABELLED = "No label here", "Either it is no text, or the truth lacks a word."

    def __init__(self, title: str, meaning: str) -> None:
        self.title, self.meaning = title, meaning


@dataclass
class Mistake:
    """
    Args:
        truths, predictions: the indices of the photo's words and predictions that take part.
        size: orders the mistakes of one cause, the worst being the largest.
        entry: the text that was scored, which a lexicon may have put in the reading's place.
        lost: how many truths it costs.
        wrong: how many false predictions it adds.
    """

    cause: Cause
    truths: tuple[int, ...]
    predictions: tuple[int, ...]
    size: float
    entry: str | None = None
    lost: int = 0
    wrong: int = 0

    def explains(self, other: "Mistake") -> bool:
        return (
            self.cause in (Cause.SPLIT, Cause.MERGED)
            and set(other.truths) <= set(self.truths)
            and set(other.predictions) <= set(self.predictions)
        )


def diagnose(
    photo: ScoredPhoto, outcomes: Sequence[Outcome], lexicon_of: LexiconOf | None = None
) -> list[Mistake]:
    """One photo's wrong ``outcomes``. The missed and false words of one split or merge are one."""
    overlaps = _Overlaps(photo, lexicon_of)
    indices = {id(word): index for index, word in enumerate(words_of(photo[0]))}
    mistakes: dict[object, Mistake] = {}
    # Matched pairs come last, since a split or a merge found by then may be why one was misread.
    for outcome in sorted(outcomes, key=lambda each: bool(each.truth and each.prediction)):
        if outcome.distance == 0:
            continue
        truth, prediction = indices.get(id(outcome.truth)), outcome.prediction_index
        if truth is not None and prediction is not None:
            entry = outcome.prediction and outcome.prediction.text
            misread = Mistake(Cause.MISREAD, (truth,), (prediction,), outcome.distance, entry)
            mistake = next((each for each in mistakes.values() if each.explains(misread)), misread)
        elif truth is not None:
            mistake = overlaps.explain_missed(truth)
        elif prediction is not None:
            mistake = overlaps.explain_false(prediction)
        mistake = mistakes.setdefault((mistake.cause, mistake.truths, mistake.predictions), mistake)
        mistake.lost += truth is not None
        mistake.wrong += prediction is not None
    return list(mistakes.values())


class _Overlaps:
    """How a photo's truths (rows) and predictions (columns) lie on each other."""

    def __init__(self, photo: ScoredPhoto, lexicon_of: LexiconOf | None) -> None:
        self._record, self._predictions = photo
        self._lexicon_of = lexicon_of
        truths = to_shapes(list(map(polygon_of, words_of(self._record))))[0]
        predicted = to_shapes([each.polygon for each in self._predictions])[0]
        self._true_areas, self._areas = shapely.area(truths), shapely.area(predicted)
        columns, rows = shapely.STRtree(truths).query(predicted)
        shared = np.zeros((len(truths), len(predicted)))
        shared[rows, columns] = shapely.area(shapely.intersection(truths[rows], predicted[columns]))
        smaller = np.minimum.outer(self._true_areas, self._areas).clip(min=1e-9)
        union = (np.add.outer(self._true_areas, self._areas) - shared).clip(min=1e-9)
        self._lies_on = shared > _LIES_ON * smaller
        self._ious = np.where(shared > _MEETS * smaller, shared / union, 0)

    def explain_missed(self, truth: int) -> Mistake:
        if not self._ious[truth].any():
            return Mistake(Cause.MISSED, (truth,), (), self._true_areas[truth])
        prediction = int((self._ious[truth] + self._lies_on[truth]).argmax())
        text, cause = self._predictions[prediction].text, Cause.TAKEN
        if self._ious[truth, prediction] <= MIN_IOU:
            return self._explain_outline(truth, prediction)
        if text is None:
            cause = Cause.UNREAD
        elif self._lexicon_of and self._lexicon_of(self._record).match(text) is None:
            cause = Cause.UNLISTED
        return Mistake(cause, (truth,), (prediction,), self._true_areas[truth])

    def explain_false(self, prediction: int) -> Mistake:
        score = self._predictions[prediction].score
        if not self._ious[:, prediction].any():
            return Mistake(Cause.UNLABELLED, (), (prediction,), score)
        truth = int((self._ious[:, prediction] + self._lies_on[:, prediction]).argmax())
        if self._ious[truth, prediction] <= MIN_IOU:
            return self._explain_outline(truth, prediction)
        return Mistake(Cause.TWICE, (truth,), (prediction,), score)

    def _explain_outline(self, truth: int, prediction: int) -> Mistake:
        """Of a pair that overlaps, but too little to match."""
        labels = tuple(np.flatnonzero(self._lies_on[:, prediction]).tolist())
        pieces = tuple(np.flatnonzero(self._lies_on[truth]).tolist())
        area = self._true_areas[truth]
        if not self._lies_on[truth, prediction]:
            return Mistake(Cause.SHIFTED, (truth,), (prediction,), area)
        if len(labels) > 1:
            return Mistake(Cause.MERGED, labels, (prediction,), self._areas[prediction])
        if len(pieces) > 1:
            return Mistake(Cause.SPLIT, (truth,), pieces, area)
        cause = Cause.LOOSE if self._areas[prediction] > area else Cause.TIGHT
        return Mistake(cause, (truth,), (prediction,), area)
