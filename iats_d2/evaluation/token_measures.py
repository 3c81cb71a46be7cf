"""Measures on each photo's bag of tokens: with punctuation, without case, wherever they lie."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ..data.coco import Record, words_of
from .scoring import ScoredPhoto, rates

_AMOUNT = re.compile(r"[-+$€£¥]{0,2}\d+([.,]\d{3})*[.,]\d\d")


def bag_of_tokens(photos: Sequence[ScoredPhoto]) -> dict[str, float]:
    hits = truths = offers = 0
    for record, predictions in photos:
        true, predicted = _true_bag(record), _bag(each.text for each in predictions)
        hits += (true & predicted).total()
        truths += true.total()
        offers += predicted.total()
    return rates(hits, truths, offers)


def amounts_read(photos: Sequence[ScoredPhoto]) -> dict[str, float]:
    """An amount is a true token that is a number with two decimals, with any sign or currency."""
    count = read = 0
    for record, predictions in photos:
        amounts = Counter(filter(_AMOUNT.fullmatch, _true_bag(record).elements()))
        count += amounts.total()
        read += (amounts & _bag(each.text for each in predictions)).total()
    return {"count": count, "read": 100 * read / max(count, 1)}


def sure_numbers(photos: Sequence[ScoredPhoto]) -> dict[str, float]:
    """Of the predicted tokens with a digit, the share that is sure, and of those that is right."""
    count = sure = right = 0
    for record, predictions in photos:
        count += _numbers(_bag(each.text for each in predictions)).total()
        trusted = _numbers(_bag(each.text for each in predictions if each.sure))
        sure += trusted.total()
        right += (trusted & _true_bag(record)).total()
    return {"count": count, "sure": 100 * sure / max(count, 1), "right": 100 * right / max(sure, 1)}


def _bag(texts: Iterable[str | None]) -> Counter[str]:
    return Counter(token for text in texts for token in (text or "").upper().split())


def _true_bag(record: Record) -> Counter[str]:
    return _bag(word["text"] for word in words_of(record) if not word.get("iscrowd"))


def _numbers(bag: Counter[str]) -> Counter[str]:
    return Counter(token for token in bag.elements() if any(map(str.isdigit, token)))
