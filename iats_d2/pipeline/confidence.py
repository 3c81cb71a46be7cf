"""Whether a word can be trusted: a logistic model, whose weights are stored with the reader's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely

from ..characters import UNKNOWN_CHARACTER
from ..errors import InputError
from ..geometry.arrays import norm
from ..geometry.boundaries import Boundaries
from .page import Page
from .words import STACKED, Words, lengths, objects

# A word is sure if it is at least this likely to be right.
SURE_PROBABILITY = 0.9
FEATURES = (
    "constant",
    "odds of the text",
    "odds of the score",
    "holds a digit",
    "odds of a text that holds a digit",
    "length",
    "number with a loose end",
    "number beside a doubtful word",
    "reads otherwise when turned",
    "half of a possible decimal",
)
_MAX_ODDS = 7.0
# In text heights: a neighbour this close may be a piece of the same number.
_CLOSE_GAP = 0.8
# In text heights: a number that ends this close to the photo's edge may go on in a cut character.
_EDGE_GAP = 0.5
# Two words that would be one amount if the point or comma between them were too faint to see.
_DECIMAL_HALVES = re.compile(r".*\d(?<![.,]\d)(?<![.,]\d\d)\n(\d+\D*|\d{3}[.,].*)")


def features(words: Words) -> np.ndarray:
    """(N, len(FEATURES)), for a photo's ``words`` in reading order."""
    texts = words.texts
    numeric = words.are_numbers()
    loose = np.array([text[:1] in ".,:/" or text[-1:] in ".,:/-" for text in texts], bool)
    text_odds, odds = _log_odds(words.text_scores), _log_odds(words.scores)

    centres, heights = words.boundaries.centre_lines(), words.boundaries.heights()
    close = norm(centres[1:, 0] - centres[:-1, -1]) < _CLOSE_GAP * heights[1:]
    doubts, beside = 1 - words.text_scores, np.zeros(len(words))
    beside[1:] = doubts[:-1] * close
    beside[:-1] = np.maximum(beside[:-1], doubts[1:] * close)
    halves = [bool(_DECIMAL_HALVES.fullmatch("\n".join(pair))) for pair in pairwise(texts)]
    paired = close & np.array(halves, bool)
    in_pair = np.zeros(len(words), bool)
    in_pair[1:] = paired
    in_pair[:-1] |= paired
    columns = (
        np.ones(len(words)),
        text_odds,
        odds,
        numeric,
        numeric * text_odds,
        np.log(lengths(texts).clip(min=1)),
        numeric & loose,
        numeric * beside,
        (words.alternatives != "") & (words.alternatives != texts),
        in_pair,
    )
    return np.column_stack(columns)


def page_features(page: Page) -> np.ndarray:
    """The ``features`` of a page's words, from which ``MODEL.READER.CALIBRATION`` is fitted."""
    if not page.words:
        return np.zeros((0, len(FEATURES)))
    polygons, scores = [w.polygon for w in page.words], [w.score for w in page.words]
    words = Words.unread(Boundaries(np.array(polygons)), np.array(scores))
    words.texts = objects(word.raw_text or word.text or "" for word in page.words)
    words.text_scores = np.array([word.text_score for word in page.words])
    words.alternatives = objects("".join(a.text for a in w.alternatives) for w in page.words)
    return features(words)


def are_sure(words: Words, calibration: Sequence[float], size: Sequence[int] | None) -> np.ndarray:
    """
    Args:
        calibration: the weights of the first few ``FEATURES``, as in ``MODEL.READER.CALIBRATION``.
        size: the photo's height and width, or None if the caller says that its edge cuts no word.
    """
    if len(calibration) > len(FEATURES):
        raise InputError(f"MODEL.READER.CALIBRATION has more than {len(FEATURES)} weights")
    values = features(words)
    sure = values[:, : len(calibration)] @ calibration >= _log_odds(np.array(SURE_PROBABILITY))
    sure &= words.sure
    sure &= np.array([bool(text) and UNKNOWN_CHARACTER not in text for text in words.texts], bool)
    # Digits one above another may as well be a column of numbers.
    sure &= ~(words.are_numbers() & (words.layouts == STACKED))
    if size is None:
        return sure
    cut = (room_to_edges(words.boundaries, size) < _EDGE_GAP).any(1)
    return sure & ~(cut & words.are_numbers())


def room_to_edges(boundaries: Boundaries, size: Sequence[int]) -> np.ndarray:
    """
    (N, 4) text heights from each word's centre line to the left, top, right and bottom of a photo
    of ``size``, which is its height and width.
    """
    centres = boundaries.centre_lines()
    room = np.concatenate([centres.min(1), size[::-1] - centres.max(1)], 1)
    return room / boundaries.heights().clip(min=1e-6)[:, None]


def without_trust_beside(words: Words, illegible: Words) -> Words:
    """``words``, of which no number is sure that may go on in an ``illegible`` neighbour."""
    numbers = np.flatnonzero(words.are_numbers())
    if len(numbers) == 0 or len(illegible) == 0:
        return words
    own = words[numbers]
    ends, other_ends = (
        shapely.multipoints(each.boundaries.centre_lines()[:, [0, -1]]) for each in (own, illegible)
    )
    reach = _CLOSE_GAP * own.boundaries.heights()
    number, other = shapely.STRtree(other_ends).query(ends, "dwithin", reach)
    sure = words.sure.copy()
    sure[numbers[number[own.groups[number] == illegible.groups[other]]]] = False
    return replace(words, sure=sure)


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(probabilities / (1 - probabilities)).clip(-_MAX_ODDS, _MAX_ODDS)
