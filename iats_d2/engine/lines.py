"""Joins a photo's words into lines, in the order in which a person would read them."""

import numpy as np
import shapely
import torch
from detectron2.structures import Instances
from torch.nn import functional as F

from ..structures import STACKED, TextBoundaries

# In text heights: how far the next word may start ahead of a word's end, behind it, and beside it.
_MAX_GAP, _MAX_OVERLAP, _MAX_DRIFT = 2.0, 0.7, 0.6
_MAX_HEIGHT_RATIO = 2.0
_MIN_TURN_COSINE = 0.6


def sort_into_lines(words: Instances) -> Instances:
    """``words`` in reading order, with the number of each one's line in ``lines``."""
    boundaries = words.pred_boundaries
    stacked = torch.zeros(len(words), dtype=torch.bool)
    if words.has("pred_layouts"):
        stacked = words.pred_layouts == STACKED
    lines = _in_page_order(_chain(boundaries, stacked), boundaries, stacked) if len(words) else []
    words = words[torch.tensor([word for line in lines for word in line], dtype=torch.long)]
    words.lines = torch.repeat_interleave(torch.tensor(list(map(len, lines)), dtype=torch.long))
    return words


def _chain(boundaries: TextBoundaries, stacked: torch.Tensor) -> list[list[int]]:
    """Link each word to the one that goes on from its end, the closest pairs first."""
    following: dict[int, int] = {}
    preceded: set[int] = set()
    for word, after in _possible_links(boundaries, stacked):
        if word not in following and after not in preceded:
            following[word] = after
            preceded.add(after)
    lines, seen = [], set()
    # Words on a closed ring all have one before them, and come last.
    for word in sorted(range(len(boundaries)), key=preceded.__contains__):
        line = []
        while word not in seen:
            seen.add(word)
            line.append(word)
            word = following.get(word, word)
        if line:
            lines.append(line)
    return lines


def _possible_links(boundaries: TextBoundaries, stacked: torch.Tensor) -> list[list[int]]:
    centres, heights = boundaries.centre_lines(), boundaries.heights()
    starts, ends = centres[:, 0], centres[:, -1]
    near = shapely.STRtree(shapely.points(starts.numpy())).query(
        shapely.points(ends.numpy()), "dwithin", _MAX_GAP * heights.numpy()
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
        & (gap > -_MAX_OVERLAP)
        & (drift < _MAX_DRIFT)
        & ((leaving * entering).sum(1) > _MIN_TURN_COSINE)
        & ((heights[word] / heights[after]).log().abs() < np.log(_MAX_HEIGHT_RATIO))
        & (mirrored[word] == mirrored[after])
        & (stacked[word] == stacked[after])
    )
    return pairs.T[possible][step[possible].norm(dim=1).argsort()].tolist()


def _in_page_order(
    lines: list[list[int]], boundaries: TextBoundaries, stacked: torch.Tensor
) -> list[list[int]]:
    """Top to bottom and then left to right, as most of the letters stand."""
    heights = boundaries.heights()
    lengths = (heights * boundaries.aspects())[:, None]
    right, up = (
        F.normalize((axis * lengths).sum(0), dim=0) for axis in boundaries.letter_axes(stacked)
    )
    centres = boundaries.centre_lines()
    # A column counts from its first letter.
    anchors = torch.where(stacked[:, None], centres[:, 0], centres.mean(1))
    across, down = (anchors @ right).numpy(), (anchors @ -up).numpy()

    rows: list[list[list[int]]] = []
    row_end = -np.inf
    for line in sorted(lines, key=lambda line: down[line].mean()):
        if not down[line].mean() <= row_end:
            rows.append([])
            row_end = down[line].mean() + float(heights[line].mean()) / 2
        rows[-1].append(line)
    return [line for row in rows for line in sorted(row, key=lambda line: across[line[0]])]
