"""Drops a word that was found twice, or a piece of one that was also found whole."""

import numpy as np
import shapely

from .words import Words, lengths

# Two words are one if this share of the smaller lies in the other.
_MAX_SHARED = 0.4
# Lets a whole word beat a slightly surer piece of it.
_LENGTH_POWER = 0.1


def polygon_nms(words: Words) -> Words:
    """Of words of different ``groups`` that lie on one another, keeps the best read."""
    groups, image_index = words.groups, words.image_index
    if (groups == groups[:1]).all():
        return words
    merit = words.scores * lengths(words.texts).clip(min=1) ** _LENGTH_POWER
    rank = (-merit).argsort(kind="stable").argsort()

    shapes = shapely.make_valid(shapely.polygons(words.boundaries.points))
    a, b = pairs = shapely.STRtree(shapes).query(shapes)
    a, b = pairs = pairs[
        :, (image_index[a] == image_index[b]) & (groups[a] != groups[b]) & (rank[a] < rank[b])
    ]
    areas = shapely.area(shapes)
    shared = shapely.area(shapely.intersection(shapes[a], shapes[b]))
    clashes = pairs.T[shared > _MAX_SHARED * np.minimum(areas[a], areas[b])]
    kept = np.ones(len(words), bool)
    for better, worse in clashes[rank[clashes[:, 0]].argsort()].tolist():
        kept[worse] &= ~kept[better]
    return words[kept]
