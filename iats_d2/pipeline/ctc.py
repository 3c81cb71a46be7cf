"""Decodes the log-probabilities (N, T, classes) of a CTC reader. Class 0 is the blank."""

import numpy as np


def collapse(paths: np.ndarray) -> np.ndarray:
    """The classes (N, T) that ``paths`` write, each at its first step, and 0 elsewhere."""
    classes = paths.copy()
    classes[:, 1:][paths[:, 1:] == paths[:, :-1]] = 0
    return classes


def packed(classes: np.ndarray) -> np.ndarray:
    """Each row's classes moved to its front, with 0 after them, and no longer than they need."""
    counts = (classes != 0).sum(1)
    labels = np.zeros((len(classes), counts.max(initial=0)), int)
    labels[np.arange(labels.shape[1]) < counts[:, None]] = classes[classes != 0]
    return labels


def log_likelihoods(
    log_probabilities: np.ndarray,
    classes: np.ndarray,
    rows: np.ndarray | None = None,
    spans: np.ndarray | None = None,
) -> np.ndarray:
    """
    Each text's log-likelihood over all of its alignments, by the forward algorithm. One path alone
    would punish a letter that spans two steps.

    Args:
        classes: (R, L), in which 0s may stand anywhere.
        rows: (R,), the strip that each text is on. By default each has its own.
        spans: (R, 2), the first step of each text and the one after its last. All by default.
    """
    count, (_, steps, num_classes) = len(classes), log_probabilities.shape
    each, labels = np.arange(count), packed(classes)
    starts, ends = (np.zeros(count, int), np.full(count, steps)) if spans is None else spans.T
    # A blank stands before each character, and after the last.
    states = np.zeros((2 * labels.shape[1] + 1, count), int)
    states[1::2] = labels.T
    skips = np.zeros(states.shape)
    skips[3::2] = states[3::2] != states[1:-2:2]
    window = (starts + np.arange((ends - starts).max(initial=0))[:, None]).clip(max=steps - 1)
    cells = ((each if rows is None else rows) * steps + window) * num_classes
    emissions = np.exp(log_probabilities.take(cells[:, None] + states), dtype=float)

    # Two rows of padding stand before the first state. Doubles reach down to 700 nats.
    forward = np.zeros((len(window) + 1, len(states) + 2, count))
    forward[0, 2] = 1
    stay, step, skip = forward[:, 2:], forward[:, 1:-1], forward[:, :-2]
    for t, emitted in enumerate(emissions):
        np.multiply(stay[t] + step[t] + skip[t] * skips, emitted, out=stay[t + 1])
    last, lengths = 2 * (labels != 0).sum(1), ends - starts
    return np.log((stay[lengths, last, each] + step[lengths, last, each]).clip(min=1e-300))


def word_likelihoods(
    log_probabilities: np.ndarray, classes: np.ndarray, space: int
) -> list[np.ndarray]:
    """
    For each row of decoded ``classes`` (N, T), the log-likelihood of each of its words alone.

    A word's stretch runs from the character before its leading space to the one after its trailing
    space, so a doubt about a space, or a mark beside one, counts against it.
    """
    steps, spaces = np.arange(classes.shape[1]), classes == space
    letters, number = (classes != 0) & ~spaces, spaces.cumsum(1)
    counts = spaces.sum(1) + 1
    rows, first_words = np.arange(len(counts)).repeat(counts), counts.cumsum() - counts
    own = (np.arange(len(rows)) - first_words[rows])[:, None]
    # A character lasts until the best class changes.
    held = (classes == 0) & (log_probabilities.argmax(-1) != 0)
    written = np.maximum.accumulate(np.where(held, 0, steps), 1)
    letters, number = np.take_along_axis(letters, written, 1)[rows], number[rows]
    start = np.where(letters & (number < own), steps + 1, 0).max(1, keepdims=True)
    end = np.where(letters & (number > own), steps, len(steps)).min(1, keepdims=True)
    labels = classes[rows] * ((steps >= start) & (steps < end))
    values = log_likelihoods(log_probabilities, labels, rows, np.hstack([start, end]))
    return np.split(values, first_words[1:])
