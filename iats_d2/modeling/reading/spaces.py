"""Parts words that a detector took for one, where the reader saw a space between them."""

import torch
from detectron2.structures import Instances
from torch import Tensor

from ...structures import TextBoundaries, Transcripts, polylines
from ...structures.transcripts import packed

# In text heights.
_HALF_SPACE = 0.1


def split_at_spaces(words: Instances, places: Tensor) -> Instances:
    """
    Args:
        words: as ``Reader.forward`` gives them. Each piece keeps its word's other fields.
        places: (N, L), how far along its word each character lies, from 0 to 1.
    """
    spaces = words.pred_transcripts.tensor == ord(" ")
    if not spaces.any():
        return words
    counts = spaces.sum(1) + 1
    word = torch.repeat_interleave(counts)
    piece = (torch.arange(len(word), device=word.device) - (counts.cumsum(0) - counts)[word])[
        :, None
    ]
    pieces, spaces, places = words[word], spaces[word], places[word]
    passed = spaces.cumsum(1)

    gap = _HALF_SPACE / pieces.pred_boundaries.aspects()[:, None]
    start = torch.where(spaces & (passed == piece), places + gap, 0).amax(1, keepdim=True)
    end = torch.where(spaces & (passed == piece + 1), places - gap, 1).amin(1, keepdim=True)
    sides = pieces.pred_boundaries.sides()
    shares = start.lerp(end, torch.linspace(0, 1, sides[0].shape[1], device=word.device))
    pieces.pred_boundaries = TextBoundaries.from_sides(*(_at(side, shares) for side in sides))

    whole = pieces.pred_transcripts
    kept = (passed == piece) & ~spaces & (end > start) & (whole.tensor != 0)
    pieces.pred_transcripts = Transcripts(packed(whole.tensor, kept))
    pieces.text_scores **= kept.sum(1) / whole.lengths().clamp(min=1)
    pieces.pred_alternatives.tensor[counts[word] > 1] = 0
    return pieces


def _at(side: Tensor, shares: Tensor) -> Tensor:
    """The points at ``shares`` (N, M) of the way through a side's points, as on a strip."""
    steps = shares.clamp(0, 1) * (side.shape[1] - 1)
    before = steps.long().clamp(max=side.shape[1] - 2)
    return polylines.take(side, before).lerp(
        polylines.take(side, before + 1), (steps - before)[..., None]
    )
