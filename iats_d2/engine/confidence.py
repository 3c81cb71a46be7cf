"""Whether a word can be trusted: a logistic model, whose weights are stored with the reader's."""

from collections.abc import Sequence

import torch
from detectron2.structures import Instances
from torch import Tensor

from ..errors import InputError
from ..structures import UNKNOWN_CHARACTER

# A word is sure if it is at least this likely to be right.
SURE_PROBABILITY = 0.9
FEATURES = (
    "constant",
    "odds of the text",
    "odds of the score",
    "holds a digit",
    "odds of a text that holds a digit",
    "length",
    "number with a loose end",
    "number beside a doubtful word",
    "reads otherwise when turned",
)
_MAX_ODDS = 7.0
# In text heights: a neighbour this close may be a piece of the same number.
_CLOSE_GAP = 0.8
# In text heights: a number that ends this close to the photo's edge may go on past it.
_EDGE_GAP = 0.15


def features(words: Instances) -> Tensor:
    """(N, len(FEATURES)), for a photo's ``words`` in reading order with their ``lines``."""
    texts, others = words.pred_transcripts.tolist(), words.pred_alternatives.tolist()
    numeric = torch.tensor([any(map(str.isnumeric, text)) for text in texts], dtype=torch.bool)
    loose = torch.tensor([text[:1] in ".,:/" or text[-1:] in ".,:/-" for text in texts]).bool()
    turnable = torch.tensor([b not in ("", a) for a, b in zip(texts, others, strict=True)]).bool()
    text_odds, odds = (
        each.logit().clamp(-_MAX_ODDS, _MAX_ODDS) for each in (words.text_scores, words.scores)
    )

    centres, heights = words.pred_boundaries.centre_lines(), words.pred_boundaries.heights()
    close = (centres[1:, 0] - centres[:-1, -1]).norm(dim=1) < _CLOSE_GAP * heights[1:]
    doubts, beside = 1 - words.text_scores, torch.zeros_like(text_odds)
    beside[1:] = doubts[:-1] * close
    beside[:-1] = beside[:-1].maximum(doubts[1:] * close)
    columns = (
        torch.ones_like(odds),
        text_odds,
        odds,
        numeric,
        numeric * text_odds,
        words.pred_transcripts.lengths().clamp(min=1).log(),
        numeric & loose,
        numeric * beside,
        turnable,
    )
    return torch.stack([column.float() for column in columns], dim=1)


def are_sure(words: Instances, calibration: Sequence[float], framed: bool = False) -> Tensor:
    """
    Args:
        calibration: the weights of the first few ``FEATURES``, as in ``MODEL.READER.CALIBRATION``.
        framed: the caller says that the words are whole, so the photo's edge cuts none.
    """
    if len(calibration) > len(FEATURES):
        raise InputError(f"MODEL.READER.CALIBRATION has more than {len(FEATURES)} weights")
    values = features(words)
    odds = values[:, : len(calibration)] @ torch.tensor(calibration, dtype=torch.float32)
    whole = torch.tensor([bool(t) and UNKNOWN_CHARACTER not in t for t in words.pred_transcripts])
    sure = (odds.sigmoid() >= SURE_PROBABILITY) & whole.bool()
    if framed:
        return sure
    ends = words.pred_boundaries.centre_lines()[:, [0, -1]]
    room = ends.minimum(torch.tensor(words.image_size[::-1]) - ends).amin((1, 2))
    cut = room < _EDGE_GAP * words.pred_boundaries.heights()
    return sure & ~(cut & values[:, FEATURES.index("holds a digit")].bool())
