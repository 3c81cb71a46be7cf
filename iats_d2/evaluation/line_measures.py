"""Measures that are fair to predictions of whole lines, which word-level IoU would punish."""

from collections.abc import Sequence

import numpy as np
import shapely

from ..data.coco import Record, polygon_of, words_of
from ..geometry.shapes import to_shapes
from .scoring import ScoredPhoto, letters_and_digits, percent, rates


def line_fair(photos: Sequence[ScoredPhoto]) -> dict[str, float]:
    """
    A word is read when a prediction that covers half of its area holds it as a token, by letters
    and digits without case. Every other token is false, unless it lies in a don't-care region.
    """
    hits = truths = false_tokens = 0
    for record, predictions in photos:
        labels, shapes = _labels_and_shapes(record)
        unread = {index for index, label in enumerate(labels) if label}
        truths += len(unread)
        for prediction in predictions:
            (shape,), _ = to_shapes([prediction.polygon])
            shared = shapely.area(shapely.intersection(shapes, shape))
            if any(
                not label and s > shape.area / 2 for label, s in zip(labels, shared, strict=True)
            ):
                continue
            covered = (shared >= shapely.area(shapes) / 2).nonzero()[0].tolist()
            # A line may run over don't-care words, each of which excuses one token.
            excuses = sum(not labels[index] for index in covered)
            false = 0
            for token in filter(None, map(letters_and_digits, (prediction.text or "").split())):
                match = next((i for i in covered if i in unread and labels[i] == token), -1)
                unread.discard(match)
                hits += match >= 0
                false += match < 0
            false_tokens += max(false - excuses, 0)
    return rates(hits, truths, hits + false_tokens)


def codes_read(photos: Sequence[ScoredPhoto]) -> dict[str, float]:
    """
    A code is read when the letters and digits of the predictions that lie on it, joined in their
    order, contain it. Two shapes lie on each other if they share over half of the smaller.
    """
    read = []
    for record, predictions in photos:
        shapes, _ = to_shapes([each.polygon for each in predictions])
        for code, shape in zip(*_labels_and_shapes(record), strict=True):
            shared = shapely.area(shapely.intersection(shapes, shape))
            on_it = np.flatnonzero(shared > np.minimum(shapely.area(shapes), shape.area) / 2)
            if code:
                text = "".join(predictions[index].text or "" for index in on_it.tolist())
                read.append(code in letters_and_digits(text))
    return {"count": len(read), "read": percent(read)}


def _labels_and_shapes(record: Record) -> tuple[list[str], np.ndarray]:
    """A don't-care region's label is empty."""
    words = words_of(record)
    labels = ["" if word.get("iscrowd") else letters_and_digits(word["text"]) for word in words]
    return labels, to_shapes(list(map(polygon_of, words)))[0]
