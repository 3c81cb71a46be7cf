"""Joins a photo's words into lines, in the order in which a person would read them."""

import numpy as np
import torch
from detectron2.structures import Instances
from torch.nn import functional as F

from ..structures import STACKED, TextBoundaries
from ..structures.neighbours import Reach, chains, possible_links

_REACH = Reach(gap=2.0, overlap=0.7, drift=0.6, height_ratio=2.0)


def sort_into_lines(words: Instances) -> Instances:
    """``words`` in reading order, with the number of each one's line in ``lines``."""
    boundaries = words.pred_boundaries
    stacked = torch.zeros(len(words), dtype=torch.bool)
    if words.has("pred_layouts"):
        stacked = words.pred_layouts == STACKED
    lines = []
    if len(words):
        lines = chains(possible_links(boundaries, stacked, _REACH).numpy(), len(words))
        lines = _in_page_order(lines, boundaries, stacked)
    words = words[torch.tensor([word for line in lines for word in line], dtype=torch.long)]
    words.lines = torch.repeat_interleave(torch.tensor(list(map(len, lines)), dtype=torch.long))
    return words


def _in_page_order(
    lines: list[list[int]], boundaries: TextBoundaries, stacked: torch.Tensor
) -> list[list[int]]:
    """Top to bottom and then left to right, as most of the letters stand."""
    heights = boundaries.heights()
    lengths = (heights * boundaries.aspects())[:, None]
    right, up = (
        F.normalize((axis * lengths).sum(0), dim=0) for axis in boundaries.letter_axes(stacked)
    )
    up = F.normalize(up - (up @ right) * right, dim=0)  # Slanted letters must not tilt the rows.
    centres = boundaries.centre_lines()
    # A column counts from its first letter.
    anchors = torch.where(stacked[:, None], centres[:, 0], centres.mean(1))
    across, down = (anchors @ right).numpy(), (anchors @ -up).numpy()

    rows: list[list[list[int]]] = []
    row_end = -np.inf
    for line in sorted(lines, key=lambda line: down[line].mean()):
        level, height = down[line].mean(), float(heights[line].mean())
        if not level <= row_end:
            rows.append([])
            row_end = level + height / 2
        # A wide row drifts, as the page's tilt is never known exactly.
        row_end = max(row_end, level + height / 4)
        rows[-1].append(line)
    return [line for row in rows for line in sorted(row, key=lambda line: across[line[0]])]
