"""Cuts what was read as one strip into words, at the spaces."""

import torch
from detectron2.structures import Instances
from torch import Tensor

from ...structures import TextBoundaries, Transcripts, polylines
from ...structures.transcripts import packed

# In text heights: from a space's middle to its words, and from a letter's middle to its far edge.
_HALF_SPACE, _HALF_LETTER = 0.1, 0.6


def split_at_spaces(words: Instances, places: Tensor, log_likelihoods: Tensor) -> Instances:
    """
    Args:
        words: as ``Reader.forward`` gives them. Each piece keeps its word's other fields.
        places: (N, L), how far along its word each character lies, from 0 to 1.
        log_likelihoods: (N, L), of the piece that each character is in.
    """
    spaces = words.pred_transcripts.tensor == ord(" ")
    if not spaces.any():
        return words
    counts = spaces.sum(1) + 1
    word = torch.repeat_interleave(counts)
    piece = torch.arange(len(word), device=word.device) - (counts.cumsum(0) - counts)[word]
    pieces, spaces, places, piece = words[word], spaces[word], places[word], piece[:, None]
    passed, whole = spaces.cumsum(1), pieces.pred_transcripts.tensor
    kept = (passed == piece) & ~spaces & (whole != 0)

    unit = 1 / pieces.pred_boundaries.aspects()[:, None]
    start = torch.where(spaces & (passed == piece), places + _HALF_SPACE * unit, 0).amax(1)
    end = torch.where(spaces & (passed == piece + 1), places - _HALF_SPACE * unit, 1).amin(1)
    start = start.maximum(torch.where(kept, places - _HALF_LETTER * unit, 1).amin(1))
    end = end.minimum(torch.where(kept, places + _HALF_LETTER * unit, 0).amax(1))
    cut = counts[word] > 1
    start, end = start.where(cut, 0), end.where(cut, 1)
    sides = pieces.pred_boundaries.sides()
    steps = torch.linspace(0, 1, sides[0].shape[1], device=word.device)
    shares = start[:, None].lerp(end[:, None], steps)
    pieces.pred_boundaries = TextBoundaries.from_sides(*(_at(side, shares) for side in sides))

    pieces.pred_transcripts = Transcripts(packed(whole, kept & (end > start)[:, None]))
    pieces.text_scores = log_likelihoods[word].where(kept, 0).amin(1).exp()
    pieces.pred_alternatives.tensor[cut] = 0
    return pieces


def _at(side: Tensor, shares: Tensor) -> Tensor:
    """The points at ``shares`` (N, M) of the way through a side's points, as on a strip."""
    steps = shares.clamp(0, 1) * (side.shape[1] - 1)
    before = steps.long().clamp(max=side.shape[1] - 2)
    return polylines.take(side, before).lerp(
        polylines.take(side, before + 1), (steps - before)[..., None]
    )
