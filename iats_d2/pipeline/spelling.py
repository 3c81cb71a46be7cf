"""
Settles a CTC reader's doubts by how words are spelt. It has no word list, and chooses only among
readings that are at least a tenth as likely as the best.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .ctc import collapse, log_likelihoods, packed

# All in nats. A character earns about what it costs, so that short texts are not favoured.
_CHARACTER_BONUS = 2.0
# So that a code or a foreign word is not given up for a single unlikely character.
_MAX_CHARACTER_COST = 8.0
# A rival path is at most this much less likely than the best one.
_MAX_COST = math.log(10)
# A best path that costs more than this for each character is illegible, however it is spelt.
_ILLEGIBLE_COST = 0.6
# Rivals are made of the cheapest few changes, each to one of a step's next likeliest classes.
_CHANGES, _RUNNERS_UP = 4, 2


class Spelling(NamedTuple):
    """
    Args:
        model: gives the negative log-likelihood (N, L + 1) of each of some classes (N, L), and of
            their end.
        digits: the classes in whose words spelling has no say.
    """

    model: Callable[[np.ndarray], np.ndarray]
    weight: float
    digits: Sequence[int]


def digit_classes(charset: str) -> list[int]:
    return [row for row, character in enumerate(charset, 1) if character.isdigit()]


def best_spelt(
    log_probabilities: np.ndarray, scores: np.ndarray, spelling: Spelling
) -> tuple[np.ndarray, np.ndarray]:
    """The classes (N, T) near the best path through ``scores``, and their log-likelihood."""
    word, paths = close_paths(scores)
    # Each word's best path comes first. A rival may neither change a number nor make one.
    is_digit = np.zeros(scores.shape[2], bool)
    is_digit[list(spelling.digits)] = True
    numeric, first = is_digit[paths].any(1), word != np.append(-1, word[:-1])
    classes = collapse(paths)
    # The blanks at the two ends count as characters.
    allowed = _ILLEGIBLE_COST * ((classes[first] != 0).sum(1) + 2)
    illegible = -np.take_along_axis(scores, paths[first, :, None], 2).sum((1, 2)) > allowed
    kept = first | ~(numeric | (numeric[first] | illegible)[word])
    word, classes = word[kept], classes[kept]
    likelihoods = log_likelihoods(log_probabilities, classes, word)
    if len(word) == len(scores):
        return classes, likelihoods
    own = word == np.arange(len(scores))[:, None]
    contested = (own.sum(1) > 1)[word]
    rivals = np.pad(packed(classes[contested]), ((0, 0), (0, 1)))
    costs = spelling.model(rivals).clip(max=_MAX_CHARACTER_COST).sum(1)
    merits = likelihoods.copy()
    merits[contested] += spelling.weight * (_CHARACTER_BONUS * (rivals != 0).sum(1) - costs)
    best = np.where(own, merits, -np.inf).argmax(1)
    # A word is no less legible for being spelt another way.
    return classes[best], np.where(own, likelihoods, -np.inf).max(1)


def close_paths(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """
    The best path through each word's ``scores`` (N, T, classes), and its close rivals.

    Returns:
        Each path's word (R,), in ascending order, and its classes (R, T).
    """
    top, top_scores = _likeliest(scores, 1 + _RUNNERS_UP)
    best, others = top[..., :1], top[..., 1:]
    padded = np.zeros((len(best), best.shape[1] + 2, 1), int)
    padded[:, 1:-1] = best
    before, after = padded[:, :-2], padded[:, 2:]
    # Moving the edge between two runs leaves the text as it was.
    idle = ((best == before) & (others == after)) | ((best == after) & (others == before))
    costs = np.where(idle, np.inf, top_scores[..., :1] - top_scores[..., 1:])
    costs, others = costs.reshape(len(scores), -1), others.reshape(len(scores), -1)
    changes = costs.argsort(1)[:, :_CHANGES]
    costs, others = (np.take_along_axis(each, changes, 1) for each in (costs, others))

    subsets = np.arange(2 ** changes.shape[1])[:, None] >> np.arange(changes.shape[1]) & 1
    word, subset = (np.where(subsets, costs[:, None], 0).sum(2) < _MAX_COST).nonzero()
    # Changes outside a path's subset go to the padding.
    steps = (changes // (top.shape[2] - 1) + 1)[word] * subsets[subset]
    paths = padded[word, :, 0]
    np.put_along_axis(paths, steps, others[word], 1)
    return word, paths[:, 1:-1]


def _likeliest(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each step's best classes (N, T, count) and their scores, far faster than by sorting."""
    left = scores.reshape(-1, scores.shape[2]).copy()
    steps, classes, values = np.arange(len(left)), [], []
    for _ in range(count):
        classes.append(best := left.argmax(1))
        values.append(left[steps, best])
        left[steps, best] = -np.inf
    shape = *scores.shape[:2], count
    return np.stack(classes, 1).reshape(shape), np.stack(values, 1).reshape(shape)
