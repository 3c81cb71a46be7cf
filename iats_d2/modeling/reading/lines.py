"""
Reads detections a line at a time, and cuts each line into words at the spaces that were read.

A detector of words drops signs and full stops, breaks numbers and joins close words. The reader,
which sees the whole line and a little past its ends, sets all of that right.
"""

from collections.abc import Callable

import numpy as np
import shapely
import torch
from detectron2.structures import Instances
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional as F

from ...structures import LAYOUTS, TextBoundaries, Transcripts
from ...structures.neighbours import Reach, chains, envelope, possible_links
from ...structures.views import HALF_TURN, NEAR_SQUARE_ASPECT, NUM_VIEWS, SWAPPED, TRANSPOSED

_REACH = Reach(gap=1.2, overlap=0.4, drift=0.4, height_ratio=2.0)
# In heights: the longest strip of several words, and how far a line is read past its ends.
_MAX_ASPECT, _OVERRUN = 18, 0.3

# ``Reader.forward`` on the detections' source, splitting at spaces.
Read = Callable[[Instances], Instances]


def read_in_lines(detections: Instances, groups: Tensor, read: Read) -> Instances:
    """
    Args:
        detections: with ``pred_boundaries`` in any order, and ``scores``.
        groups: (N,). Only detections of one group, such as one image at one scale, share a line.

    Returns:
        The words that were read, with the other fields of their line's first detection. A word
        that was detected just so keeps its own boundary and score.
    """
    if len(detections) == 0:
        return read(detections)
    found = detections.pred_boundaries.to("cpu")
    members, boundaries = _lines(_aligned(found), groups.cpu())
    line_of = torch.empty(len(found), dtype=torch.long)
    line_of[np.concatenate(members)] = torch.repeat_interleave(
        torch.tensor(list(map(len, members)))
    )
    device = groups.device

    lines = detections[torch.tensor([line[0] for line in members], device=device)]
    lines.pred_boundaries = boundaries.to(device)
    lines.scores = lines.scores.scatter_reduce(
        0, line_of.to(device), detections.scores, "mean", include_self=False
    )
    lines.line = torch.arange(len(lines), device=device)
    words = read(lines)

    word, detection = _same_words(words.pred_boundaries.to("cpu"), words.line.cpu(), found, line_of)
    word, own = word.to(device), detections[detection.to(device)]
    words.scores[word] = own.scores
    for field in (words.pred_boundaries, words.pred_alternative_boundaries):
        field.tensor[word] = _in_order_of(own.pred_boundaries, field[word]).tensor
    words.remove("line")
    return words


def true_lines(words: Instances, limit: int) -> Instances:
    """At most ``limit`` lines of several of a batch's training ``words``, as words themselves."""
    words = words[words.gt_transcripts.lengths() > 0]
    if len(words) < 2:
        return words[:0]
    groups = words.image_index * len(LAYOUTS) + words.gt_layouts
    members, boundaries = _lines(words.gt_boundaries.to("cpu"), groups.cpu())
    chosen = [row for row, line in enumerate(members) if len(line) > 1][:limit]
    if not chosen:
        return words[:0]
    texts = words.gt_transcripts.tolist()
    phrases = [" ".join(texts[word] for word in members[row]) for row in chosen]
    lines = words[[members[row][0] for row in chosen]]
    lines.gt_boundaries = boundaries[chosen].to(groups.device)
    lines.gt_transcripts = Transcripts.from_texts(phrases).to(groups.device)
    return lines


def _lines(aligned: TextBoundaries, groups: Tensor) -> tuple[list[list[int]], TextBoundaries]:
    """Each straight line's words in turn, and its boundary."""
    links = possible_links(aligned, torch.zeros_like(groups), _REACH)
    links = links[groups[links[:, 0]] == groups[links[:, 1]]].numpy()
    points, members, outlines, free_ends = aligned.tensor.numpy(), [], [], []
    for chain in chains(links, len(aligned)):
        start = 0
        while start < len(chain):
            end, outline = start + 1, points[chain[start]]
            while end < len(chain):
                if (longer := envelope(points[chain[start : end + 1]], _MAX_ASPECT)) is None:
                    break
                end, outline = end + 1, longer
            members.append(chain[start:end])
            outlines.append(outline)
            free_ends.append((start == 0, end == len(chain)))
            start = end
    lines = TextBoundaries(torch.from_numpy(np.stack(outlines)).float())
    # A near-square box may yet be read across, so it has no ends to lengthen.
    long = lines.aspects()[:, None] > NEAR_SQUARE_ASPECT
    return members, lines.extended(_OVERRUN * torch.tensor(free_ends) * long)


def _aligned(found: TextBoundaries) -> TextBoundaries:
    """Unmirrored, and running the same way as their neighbours. Reading finds the true order."""
    long = found.aspects() > NEAR_SQUARE_ASPECT
    chords, middles = _chords(found), _middles(found)
    # A short word's own shape says little of its axis, so it takes the nearest long word's.
    axes = chords.new_tensor([1.0, 0.0]).expand_as(chords)
    if long.any():
        axes = chords[long][KDTree(middles[long].numpy()).query(middles.numpy())[1]]
    across = (chords * axes).sum(1).abs() < 0.5**0.5
    found = found.viewed(TRANSPOSED * (across & ~long))
    # Halfway between the usual axis and its normal, so that few lines lie near the cut.
    usual = torch.view_as_complex(axes.contiguous()).square().sum().angle() / 2 + torch.pi / 4
    backwards = _chords(found) @ torch.stack([usual.cos(), usual.sin()]) < 0
    return found.viewed((HALF_TURN * backwards) ^ (SWAPPED * found.mirrored()))


def _chords(boundaries: TextBoundaries) -> Tensor:
    centre_lines = boundaries.centre_lines()
    return F.normalize(centre_lines[:, -1] - centre_lines[:, 0], dim=1)


def _middles(boundaries: TextBoundaries) -> Tensor:
    centre_lines = boundaries.centre_lines()
    count = centre_lines.shape[1]
    return (centre_lines[:, count // 2] + centre_lines[:, (count - 1) // 2]) / 2


def _same_words(
    words: TextBoundaries, word_lines: Tensor, found: TextBoundaries, found_lines: Tensor
) -> tuple[Tensor, Tensor]:
    """The pairs of a word and a detection on one line that hold each other's middle, and no other."""

    def held(
        outer: TextBoundaries, outer_lines: Tensor, inner: TextBoundaries, lines: Tensor
    ) -> Tensor:
        tree = shapely.STRtree(shapely.points(_middles(inner).numpy()))
        a, b = torch.from_numpy(tree.query(shapely.polygons(outer.tensor.numpy()), "contains"))
        a, b = (each[outer_lines[a] == lines[b]] for each in (a, b))
        only = torch.full_like(outer_lines, -1).index_put((a,), b)
        return only.masked_fill(a.bincount(minlength=len(outer)) != 1, -1)

    detection = held(words, word_lines, found, found_lines)
    word = (detection >= 0).nonzero()[:, 0]
    word = word[held(found, found_lines, words, word_lines)[detection[word]] == word]
    return word, detection[word]


def _in_order_of(boundaries: TextBoundaries, wanted: TextBoundaries) -> TextBoundaries:
    """Each of ``boundaries`` in the view whose corners lie nearest to those of its ``wanted`` one."""
    corners = boundaries.in_all_views().corners().view(-1, NUM_VIEWS, 4, 2)
    offsets = corners - wanted.corners()[:, None]
    return boundaries.viewed(offsets.square().sum((2, 3)).argmin(1))
