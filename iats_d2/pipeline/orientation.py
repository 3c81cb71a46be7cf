"""Checks by reading: which of a boundary's eight views is the word's true order."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..geometry.boundaries import Boundaries
from ..geometry.views import (
    BETWEEN,
    COMPOSED,
    HALF_TURN,
    NEAR_SQUARE_ASPECT,
    NUM_VIEWS,
    REVERSED,
    TRANSPOSED,
)
from .settings import OrderWeights
from .symmetry import same_looking_views, turnable
from .words import LAYOUTS, STACKED, Readings, Words, lengths

# In nats: no one strip counts for more against a view.
_MAX_EVIDENCE = 7.0
# Past this many characters, a word is no surer for being longer.
_ENOUGH_CHARACTERS = 4
# In widths: a thin character such as 1 may be this high, and is then traced along its height.
_MAX_CHARACTER_ASPECT = 5.0
# VTI reads a word again, upside down, below this confidence.
_RETRY_CONFIDENCE = 0.5

# Reads the words at some indices in some views.
type ReadViews = Callable[[np.ndarray, np.ndarray], Readings]


class Choice(NamedTuple):
    """Each word's best reading and its runner-up, which is the best again if none comes close."""

    best: Readings
    views: np.ndarray
    second: Readings
    second_views: np.ndarray


def trust_order(words: Words, read: ReadViews, weights: OrderWeights) -> Choice:
    views = np.zeros(len(words), int)
    readings = read(np.arange(len(words)), views)
    return Choice(readings, views, readings, views)


def retry_upside_down(words: Words, read: ReadViews, weights: OrderWeights) -> Choice:
    """VTI's rule. A stacked word, whose letters stand upright, is turned if it would run up."""
    first, views, *_ = trust_order(words, read, weights)
    stacked = first.layouts == STACKED
    confidence = first.log_likelihoods + _right_way_up(first, weights)
    unsure = (confidence < math.log(_RETRY_CONFIDENCE)) | (first.texts == "")
    retried = np.flatnonzero(np.where(stacked, words.boundaries.angles() > 0, unsure))
    second = read(retried, np.full_like(retried, HALF_TURN))
    old, new = (
        _text_scores(each, weights) + _right_way_up(each, weights)
        for each in (first[retried], second)
    )
    better = stacked[retried] | (new > old)
    rows = np.arange(len(first))
    rows[retried[better]], views[retried[better]] = len(first) + np.flatnonzero(better), HALF_TURN
    best = Readings.concatenate([first, second])[rows]
    return Choice(best, views, best, views)


def weigh_views(words: Words, read: ReadViews, weights: OrderWeights) -> Choice:
    """
    Adds up three things, all in nats: what the pose head makes of each strip, how well each view
    reads, and which way the photo's other words stand.
    """
    readings, view, *_ = trust_order(words, read, weights)
    word = each = np.arange(len(words))
    evidence = _evidence(readings, view, weights)
    priors, consensus = _priors(words, readings, evidence, weights)
    plausibility = evidence + priors
    doubtful = plausibility > plausibility.max(1, keepdims=True) - weights.margin
    doubtful |= _twin_views(readings, plausibility.argmax(1))
    # One character says little of its stance, so it is also read as the rest of the photo stands.
    doubtful[each, priors.argmax(1)] |= _may_be_one_character(words, readings)
    doubtful[:, 0] = False
    if doubtful.any():
        more_words, more_views = doubtful.nonzero()
        more = read(more_words, more_views)
        np.add.at(evidence, more_words, _evidence(more, more_views, weights))
        evidence /= 1 + doubtful.sum(1, keepdims=True)
        readings = Readings.concatenate([readings, more])
        word, view = np.append(word, more_words), np.append(view, more_views)

    scores, rows = np.full_like(priors, -np.inf), np.zeros(priors.shape, int)
    # By each reading's own layout: a lone 9 that is read as a stack may be a 6 upside down.
    viewed = words.boundaries[word].viewed(view)
    agreement = (_stances(viewed, _are_stacked(viewed, readings)) * consensus[word]).sum(1)
    scores[word, view] = evidence[word, view] + agreement + _text_scores(readings, weights)
    rows[word, view] = np.arange(len(readings))
    views = scores.argmax(1)
    best = readings[rows[each, views]]
    margins = scores[each, views, None] - scores
    margins[each, views] = np.inf
    margins[_twin_views(best, views) & np.isfinite(scores)] = 0
    second_views = np.where(margins.min(1) < weights.margin, margins.argmin(1), views)
    choice = Choice(best, views, readings[rows[each, second_views]], second_views)
    return _with_lone_characters_level(choice, words.boundaries)


ORDER_CHECKS = {"none": trust_order, "retry": retry_upside_down, "trained": weigh_views}


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def _are_stacked(boundaries: Boundaries, readings: Readings) -> np.ndarray:
    """No letter or digit is much wider than high, so a lone one stands along a long boundary."""
    lone = np.array([len(text) == 1 and text.isalnum() for text in readings.texts], bool)
    return (readings.layouts == STACKED) | (lone & (boundaries.aspects() > NEAR_SQUARE_ASPECT))


def _with_lone_characters_level(choice: Choice, boundaries: Boundaries) -> Choice:
    """A stack of one character is an ordinary word, which runs across the stack."""
    best, views, second, second_views = choice
    lone = (lengths(best.texts) == 1) & _are_stacked(boundaries.viewed(views), best)
    level = np.where(lone, COMPOSED[views, TRANSPOSED | REVERSED], views)
    best = replace(best, layouts=np.where(lone, LAYOUTS.index("line"), best.layouts))
    return Choice(best, level, second, np.where(second_views == views, level, second_views))


def _may_be_one_character(words: Words, first: Readings) -> np.ndarray:
    return (lengths(first.texts) < 2) & (words.boundaries.aspects() < _MAX_CHARACTER_ASPECT)


def _twin_views(readings: Readings, views: np.ndarray) -> np.ndarray:
    """(N, 8): the half turn of each of ``views``, for the words that are text either way up."""
    return (BETWEEN[views] == HALF_TURN) & turnable(readings.texts)[:, None]


def _evidence(readings: Readings, views: np.ndarray, weights: OrderWeights) -> np.ndarray:
    """(R, 8): what each strip, read in one of ``views``, says for each view of its word."""
    logits = readings.view_logits.astype(float)
    logits[:, 0] -= weights.in_order_bias
    alike = np.zeros(logits.shape, bool)
    alike[:, 0] = True
    alike[:, 1:TRANSPOSED] = same_looking_views(readings.texts) & (readings.texts != "")[:, None]
    shared = np.where(alike, logits, -np.inf).max(1, keepdims=True)
    logits = log_softmax(np.where(alike, shared, logits)).clip(min=-_MAX_EVIDENCE)
    return np.take_along_axis(logits, BETWEEN[views], 1)


def _right_way_up(readings: Readings, weights: OrderWeights) -> np.ndarray:
    """(R,): the log of the pose head's belief that each strip is not upside down."""
    logits = readings.view_logits
    return -np.logaddexp(0, logits[:, HALF_TURN] + weights.in_order_bias - logits[:, 0])


def _text_scores(readings: Readings, weights: OrderWeights) -> np.ndarray:
    counts = lengths(readings.texts)
    likelihoods = np.where(counts > 0, readings.log_likelihoods, -np.inf).clip(min=-_MAX_EVIDENCE)
    return weights.text * likelihoods + weights.character * counts.clip(max=_ENOUGH_CHARACTERS)


def _stances(boundaries: Boundaries, stacked: np.ndarray) -> np.ndarray:
    """(N, 3): the way that is up for each word's letters, and -1 if they are mirrored or else 1."""
    return np.column_stack([boundaries.letter_axes(stacked)[1], 1 - 2 * boundaries.mirrored()])


def _priors(
    words: Words, first: Readings, evidence: np.ndarray, weights: OrderWeights
) -> tuple[np.ndarray, np.ndarray]:
    """
    How well each view agrees (N, 8) with the screen and with the photo's other words, and the
    weighted stance (N, 3) of those.
    """
    stacked = _are_stacked(words.boundaries, first).repeat(NUM_VIEWS)
    stances = _stances(words.boundaries.in_all_views(), stacked).reshape(-1, NUM_VIEWS, 3)
    possible = np.ones(evidence.shape, bool)
    near_square = words.boundaries.aspects() < NEAR_SQUARE_ASPECT
    possible[:, TRANSPOSED:] = (near_square | _may_be_one_character(words, first))[:, None]

    beliefs = np.exp(log_softmax(np.where(possible, evidence, -np.inf)))
    votes = np.column_stack([(beliefs[..., None] * stances).sum(1), np.ones(len(words))])
    # Longer words are surer, and less often no words at all.
    votes *= lengths(first.texts).clip(max=_ENOUGH_CHARACTERS)[:, None] / _ENOUGH_CHARACTERS
    totals = np.zeros((words.image_index.max() + 1, 4))
    np.add.at(totals, words.image_index, votes)
    others = totals[words.image_index] - votes + weights.screen_votes * np.array([0, -1, 1, 1])
    consensus = others[:, :3] / others[:, 3:] * [weights.upright, weights.upright, weights.mirror]
    return np.where(possible, (stances * consensus[:, None]).sum(-1), -np.inf), consensus
