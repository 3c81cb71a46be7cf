from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..data.coco import polygon_of
from .lexicon import Lexicon
from .matching import Overlaps, to_shapes
from .protocols import Protocol


class Prediction(NamedTuple):
    """A (P, 2) polygon and its reading, which is None from a model that only detects."""

    polygon: np.ndarray
    text: str | None


# A photo's annotations and its predictions, each in file order.
ScoredPhoto = tuple[Sequence[dict[str, Any]], Sequence[Prediction]]


def score(
    photos: Iterable[ScoredPhoto],
    protocol: Protocol,
    lexicon: Lexicon | None = None,
    fold_case: bool = True,
) -> dict[str, dict[str, float]]:
    """
    Precision, recall and F in percent, for ``detection`` and ``end_to_end``.

    ``recognition`` has the ``rate``: the share of found words that were read right.
    ``polygons`` counts the self-crossing predictions that were ``repaired`` and scored, and the
    ``unrepairable`` ones, which are false positives. The benchmarks all ``fold_case``.
    """
    detection: Counter[str] = Counter()
    reading: Counter[str] = Counter()
    polygons = Counter(repaired=0, unrepairable=0)
    for annotations, predictions in photos:
        shapes, broken = to_shapes([each.polygon for each in predictions])
        lost = shapely.area(shapes) == 0
        polygons.update(repaired=int((broken & ~lost).sum()), unrepairable=int(lost.sum()))
        overlaps = Overlaps(to_shapes(list(map(polygon_of, annotations)))[0], shapes)

        cared = np.array([not each.get("iscrowd") for each in annotations], bool)
        matches, counted = overlaps.match(cared, np.ones(len(predictions), bool))
        detection.update(hits=len(matches), truths=int(cared.sum()), predictions=counted)

        accepted = [protocol(each.get("text", "")) for each in annotations]
        cared &= np.array(list(map(bool, accepted)), bool)
        texts = [
            lexicon.match(text) if lexicon and text is not None else text for _, text in predictions
        ]
        offered = {
            index: text.upper() if fold_case else text
            for index, text in enumerate(texts)
            if text is not None
        }
        matches, counted = overlaps.match(cared, np.isin(np.arange(len(texts)), list(offered)))
        hits = sum(offered[prediction] in accepted[truth] for prediction, truth in matches.items())
        reading.update(hits=hits, found=len(matches), truths=int(cared.sum()), predictions=counted)
    return {
        "detection": _rates(detection),
        "end_to_end": _rates(reading),
        "recognition": {"rate": 100 * reading["hits"] / max(reading["found"], 1)},
        "polygons": dict(polygons),
    }


def score_crops(photos: Sequence[ScoredPhoto]) -> dict[str, dict[str, float]]:
    """
    The share of cropped words that were read right, in percent: ``accuracy`` by letters and digits
    without case, as recognition benchmarks count, and ``exact`` to the character.
    """
    pairs = [
        (word["text"], " ".join(each.text or "" for each in predictions))
        for (word,), predictions in photos
    ]
    plain = [["".join(filter(str.isalnum, text)).upper() for text in pair] for pair in pairs]
    accuracy, exact = (sum(a == b for a, b in each) / max(len(pairs), 1) for each in (plain, pairs))
    return {"recognition": {"accuracy": 100 * accuracy, "exact": 100 * exact}}


def _rates(counts: Counter[str]) -> dict[str, float]:
    hits, truths, predictions = counts["hits"], counts["truths"], counts["predictions"]
    return {
        "precision": 100 * hits / max(predictions, 1),
        "recall": 100 * hits / max(truths, 1),
        "f": 200 * hits / max(truths + predictions, 1),
    }
