"""Which words go on from which along a line of text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
import torch
from torch import Tensor
from torch.nn import functional as F

from .boundaries import TextBoundaries
from .polylines import resample

_MIN_TURN_COSINE = 0.6


class Reach(NamedTuple):
    """In text heights: how far the next word may start ahead of an end, behind it and beside it."""

    gap: float
    overlap: float
    drift: float
    height_ratio: float


def possible_links(boundaries: TextBoundaries, stacked: Tensor, reach: Reach) -> Tensor:
    """Pairs (L, 2) of a word and one that may follow it, the closest first."""
    centres, heights = boundaries.centre_lines(), boundaries.heights()
    starts, ends = centres[:, 0], centres[:, -1]
    near = shapely.STRtree(shapely.points(starts.numpy())).query(
        shapely.points(ends.numpy()), "dwithin", reach.gap * heights.numpy()
    )
    word, after = pairs = torch.from_numpy(near)
    leaving = F.normalize(ends - centres[:, (centres.shape[1] - 1) // 2], dim=1)[word]
    entering = F.normalize(centres[:, centres.shape[1] // 2] - starts, dim=1)[after]
    heading = F.normalize(leaving + entering, dim=1)
    step = (starts[after] - ends[word]) / heights[word].maximum(heights[after])[:, None]
    gap = (step * heading).sum(1)
    drift = (step - gap[:, None] * heading).norm(dim=1)
    mirrored = boundaries.mirrored()
    possible = (
        (word != after)
        & (gap > -reach.overlap)
        & (drift < reach.drift)
        & ((leaving * entering).sum(1) > _MIN_TURN_COSINE)
        & ((heights[word] / heights[after]).log().abs() < np.log(reach.height_ratio))
        & (mirrored[word] == mirrored[after])
        & (stacked[word] == stacked[after])
    )
    return pairs.T[possible][step[possible].norm(dim=1).argsort()]


def joined(pieces: Sequence[TextBoundaries]) -> TextBoundaries:
    """For each word of the first of ``pieces``, one boundary round it and its like in the rest."""
    sides = zip(*(piece.sides() for piece in pieces), strict=True)
    count = pieces[0].num_points // 2
    return TextBoundaries.from_sides(*(resample(torch.cat(side, dim=1), count) for side in sides))
