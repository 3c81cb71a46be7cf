"""Finds the word inside a crop, where its box holds it curved, aslant or loosely."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .photos import resize, with_margin
from .words import Words

# A box that reads with this text score needs no search.
_CLEAR_SCORE = 0.95
# In pixels: the crop's short side as the detector gets it, and the margin round it.
_SIDES, _MARGIN = (40, 96), 24
_MAX_LONG_SIDE = 1024
# A found word must span this share of the crop, or it is a neighbour or a piece.
_MIN_SPAN = 0.7


def best_in_crop(crop: np.ndarray, boxed: Words, spot: Callable[[np.ndarray], Words]) -> Words:
    """
    Args:
        boxed: the reading of the whole ``crop`` as one straight word.
        spot: finds and reads the words of a photo.

    Returns:
        ``boxed``, or the word that fills the crop if it reads better.
    """
    best = boxed
    for side in _SIDES:
        if _merit(best) > _CLEAR_SCORE:
            break
        scale = min(side / min(crop.shape[:2]), _MAX_LONG_SIDE / max(crop.shape[:2]))
        words = spot(with_margin(resize(crop, scale), _MARGIN, _MARGIN))
        words = words.shifted(-_MARGIN, -_MARGIN).scaled(np.full(2, 1 / scale))
        spans = np.ptp(words.boundaries.points[..., int(crop.shape[0] > crop.shape[1])], axis=1)
        for row in np.argwhere(spans > _MIN_SPAN * max(crop.shape[:2])):
            if _merit(word := words[row]) > _merit(best):
                best = replace(word, lines=boxed.lines, blocks=boxed.blocks, extras=None)
    return best


def _merit(word: Words) -> float:
    return float(word.text_scores[0]) if word.texts[0] else 0
