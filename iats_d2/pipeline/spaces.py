"""Cuts what was read as one strip into words, at the spaces."""

import numpy as np

from ..geometry.arrays import lerp, linspace, take
from ..geometry.boundaries import Boundaries
from .words import Words

# In text heights: from a space's middle to its words, and from a letter's middle to its far edge.
_HALF_SPACE, _HALF_LETTER = 0.1, 0.6


def split_at_spaces(words: Words, places: np.ndarray, word_likelihoods: np.ndarray) -> Words:
    """Each piece keeps its word's other fields. The other arguments are those of ``Readings``."""
    counts = np.array([text.count(" ") + 1 for text in words.texts], int)
    spaced = np.flatnonzero(counts > 1)
    if len(spaced) == 0:
        return words
    texts, spans = [], []
    for row, aspect in zip(spaced, words.boundaries[spaced].aspects().tolist(), strict=True):
        own, first, unit = places[row].tolist(), 0, 1 / max(aspect, 1e-3)
        for text in words.texts[row].split(" "):
            after = first + len(text)
            start = own[first - 1] + _HALF_SPACE * unit if first else 0
            end = own[after] - _HALF_SPACE * unit if after < len(own) else 1
            if text:
                start = max(start, own[first] - _HALF_LETTER * unit)
                end = min(end, own[after - 1] + _HALF_LETTER * unit)
            spans.append((start, end))
            texts.append(text if min(end, 1) > max(start, 0) else "")
            first = after + 1

    pieces, cut = words[np.arange(len(words)).repeat(counts)], (counts > 1).repeat(counts)
    pieces.texts[cut], pieces.alternatives[cut] = texts, ""
    pieces.text_scores[cut] = np.exp(np.concatenate(word_likelihoods[spaced])).clip(max=1)
    pieces.boundaries.points[cut] = _between(pieces.boundaries[cut], np.array(spans)).points
    return pieces


def _between(boundaries: Boundaries, spans: np.ndarray) -> Boundaries:
    """The part of each boundary between two shares (N, 2) of the way along its strip."""
    last = boundaries.num_points // 2 - 1
    steps = last * lerp(spans[:, :1], spans[:, 1:], linspace(0, 1, last + 1, spans)).clip(0, 1)
    before = steps.astype(int).clip(max=last - 1)
    return Boundaries.from_sides(
        *(
            lerp(take(side, before), take(side, before + 1), (steps - before)[..., None])
            for side in boundaries.sides()
        )
    )
