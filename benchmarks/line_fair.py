"""
Line-fair F, for comparing with a peer that returns whole lines, which word-level IoU would punish.

A word is read when a prediction that covers half of its area holds it as a token, by letters and
digits without case. Every other token is false, unless it lies in a don't-care region.
"""

from collections.abc import Iterable

import shapely

from iats_d2.data.coco import polygon_of, words_of
from iats_d2.evaluation.matching import to_shapes
from iats_d2.evaluation.scoring import ScoredPhoto


def _plain(text: str) -> str:
    return "".join(filter(str.isalnum, text)).upper()


def line_fair_f(photos: Iterable[ScoredPhoto]) -> float:
    hits = truths = offers = 0
    for record, predictions in photos:
        words = words_of(record)
        labels = ["" if word["iscrowd"] else _plain(word["text"]) for word in words]
        shapes, _ = to_shapes(list(map(polygon_of, words)))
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
            for token in filter(None, map(_plain, (prediction.text or "").split())):
                match = next((i for i in covered if i in unread and labels[i] == token), -1)
                unread.discard(match)
                hits += match >= 0
                false += match < 0
            offers += max(false - excuses, 0)
    return 200 * hits / max(truths + hits + offers, 1)
