"""Drops a word that was found twice, or a piece of one that was also found whole."""

import numpy as np
import shapely
import torch
from detectron2.structures import Instances
from torch import Tensor

# Two words are one if this share of the smaller lies in the other.
_MAX_SHARED = 0.4
# Lets a whole word beat a slightly surer piece of it.
_LENGTH_POWER = 0.1


def without_repeats(words: Instances, sources: Tensor) -> Instances:
    """
    Of words that lie on one another, the best read.

    Args:
        sources: (N,), what found each word. Words of one source are never repeats.
    """
    source, image_index = sources.cpu().numpy(), words.image_index.cpu().numpy()
    if len(np.unique(source)) < 2:
        return words
    merit = words.scores
    if words.has("pred_transcripts"):
        merit = merit * words.pred_transcripts.lengths() ** _LENGTH_POWER
    rank = merit.argsort(descending=True).argsort().cpu().numpy()

    shapes = shapely.make_valid(shapely.polygons(words.pred_boundaries.tensor.cpu().numpy()))
    a, b = pairs = shapely.STRtree(shapes).query(shapes)
    a, b = pairs = pairs[
        :, (image_index[a] == image_index[b]) & (source[a] != source[b]) & (rank[a] < rank[b])
    ]
    areas = shapely.area(shapes)
    shared = shapely.area(shapely.intersection(shapes[a], shapes[b]))
    clashes = pairs.T[shared > _MAX_SHARED * np.minimum(areas[a], areas[b])]
    kept = np.ones(len(words), bool)
    for better, worse in clashes[rank[clashes[:, 0]].argsort()].tolist():
        kept[worse] &= ~kept[better]
    return words[torch.from_numpy(kept).to(words.scores.device)]
