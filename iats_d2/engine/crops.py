"""Finds the word inside a crop, where its box holds it curved, aslant or loosely."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from detectron2.structures import Instances

from ..data.photos import resize
from ..structures import TextBoundaries

# A box that reads with this text score needs no search.
_CLEAR_SCORE = 0.95
# In pixels: the crop's short side as the detector gets it, and the margin round it.
_SIDES, _MARGIN = (40, 96), 24
_MAX_LONG_SIDE = 1024
# A found word must span this share of the crop, or it is a neighbour or a piece.
_MIN_SPAN = 0.7


def best_in_crop(
    crop: np.ndarray, boxed: Instances, spot: Callable[[np.ndarray], Instances]
) -> Instances:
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
        small = resize(crop, scale)
        ground = np.median(np.concatenate([small[0], small[-1]]), axis=0).tolist()
        words = spot(cv2.copyMakeBorder(small, *[_MARGIN] * 4, cv2.BORDER_CONSTANT, value=ground))
        for name in ("pred_boundaries", "pred_alternative_boundaries"):
            words.set(name, TextBoundaries((words.get(name).tensor - _MARGIN) / scale))
        words.pred_boxes = words.pred_boundaries.boxes()
        low, high = words.pred_boxes.tensor.split(2, dim=1)
        axis = int(crop.shape[0] > crop.shape[1])
        for index in ((high - low)[:, axis] > _MIN_SPAN * max(crop.shape[:2])).nonzero()[:, 0]:
            if _merit(word := words[int(index)]) > _merit(best):
                best = Instances(boxed.image_size, **word.get_fields())
                best.lines = torch.zeros_like(best.lines)
    return best


def _merit(word: Instances) -> float:
    return float(word.text_scores * (word.pred_transcripts.lengths() > 0))
