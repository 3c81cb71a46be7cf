"""From what the read stage gives for a batch of strips to their ``Readings``."""

import numpy as np

from . import ctc
from .spelling import Spelling, best_spelt
from .words import Readings, objects


def allowing(charset: str, allow: str | None) -> np.ndarray | None:
    """A bias for each class, which leaves only class 0 and the characters in ``allow``."""
    if allow is None:
        return None
    return np.array([0, *(0 if each in allow else -np.inf for each in charset)], np.float32)


def decode_ctc(
    log_probabilities: np.ndarray, bias: np.ndarray | None = None, spelling: Spelling | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """
    The best classes (N, T), with 0 where there is none, and their log-likelihood (N,).

    Args:
        bias: for each class. It sways the choice, but is no part of the likelihood.
    """
    scores = log_probabilities
    if bias is not None:
        # Where a character stands, another takes its place, and not the blank.
        scores = log_probabilities + bias
        scores[log_probabilities.argmax(-1) != 0, 0] = -np.inf
    if spelling is not None:
        return best_spelt(log_probabilities, scores, spelling)
    classes = ctc.collapse(scores.argmax(-1))
    return classes, ctc.log_likelihoods(log_probabilities, classes)


def texts_of(charset: str, classes: np.ndarray) -> list[str]:
    """The texts of classes (N, L), in which 0s may stand anywhere and are dropped."""
    return ["".join([charset[each - 1] for each in row if each]) for row in classes.tolist()]


def readings_of(
    charset: str,
    classes: np.ndarray,
    log_likelihoods: np.ndarray,
    view_logits: np.ndarray,
    layout_logits: np.ndarray,
    margin: float,
    log_probabilities: np.ndarray | None = None,
) -> Readings:
    """
    Args:
        classes: (N, T), with 0 where no character is written.
        margin: the share of a strip's width that lies before its boundary, and again after it.
        log_probabilities: a CTC reader's, by which each word of a line gets its own likelihood.
    """
    texts = texts_of(charset, classes)
    places = ((np.arange(classes.shape[1]) + 0.5) / classes.shape[1] - margin) / (1 - 2 * margin)
    by_word = objects(map(np.repeat, log_likelihoods, (text.count(" ") + 1 for text in texts)))
    spaced = [row for row, text in enumerate(texts) if " " in text]
    if spaced and log_probabilities is not None:
        space = charset.index(" ") + 1
        by_word[spaced] = objects(
            ctc.word_likelihoods(log_probabilities[spaced], classes[spaced], space)
        )
    return Readings(
        texts=objects(texts),
        log_likelihoods=log_likelihoods,
        view_logits=view_logits,
        layouts=layout_logits.argmax(1),
        places=objects(places[row != 0] for row in classes),
        word_likelihoods=by_word,
    )
