"""
Settles a CTC reader's doubts by how words are spelt. It has no word list, and chooses only among
readings that are at least a tenth as likely as the best.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_EMBEDDING_SIZE, _HIDDEN_SIZE = 48, 192
# The rest is in nats. A character earns about what it costs, so that short texts are not favoured.
_CHARACTER_BONUS = 2.0
# So that a code or a foreign word is not given up for a single surprise.
_MAX_SURPRISE = 8.0
# A rival path is at most this much less likely than the best one.
_MAX_COST = math.log(10)
# Rivals are made of the cheapest few changes, each to one of a step's next likeliest classes.
_CHANGES, _RUNNERS_UP = 4, 2


class SpellingModel(nn.Module):
    """Predicts each character from those before it. It learns from the reader's labels."""

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(num_classes, _EMBEDDING_SIZE)
        self.gru = nn.GRU(_EMBEDDING_SIZE, _HIDDEN_SIZE, batch_first=True)
        self.classifier = nn.Linear(_HIDDEN_SIZE, num_classes)

    def forward(self, classes: Tensor) -> Tensor:
        """(N, L + 1): the surprise at each of ``classes`` (N, L) and at their end, and then 0."""
        padded = F.pad(classes, (1, 1))
        states, _ = self.gru(self.embedding(padded[:, :-1]))
        predicted = self.classifier(states).float().log_softmax(-1)
        written = F.pad((classes != 0).float(), (1, 0), value=1)
        return -predicted.gather(2, padded[:, 1:, None])[..., 0] * written


def plausibility(surprises: Tensor, lengths: Tensor) -> Tensor:
    """(N,), from what a ``SpellingModel`` made of texts of these ``lengths``."""
    return _CHARACTER_BONUS * lengths - surprises.clamp(max=_MAX_SURPRISE).sum(1)


def close_paths(scores: Tensor) -> tuple[Tensor, Tensor]:
    """
    The best path through each word's ``scores`` (N, T, classes), and its close rivals.

    Returns:
        Each path's word (R,), in ascending order, and its classes (R, T).
    """
    top_scores, top = scores.topk(min(1 + _RUNNERS_UP, scores.shape[2]))
    best, others = top[..., :1], top[..., 1:]
    padded = F.pad(best, (0, 0, 1, 1))
    before, after = padded[:, :-2], padded[:, 2:]
    # Moving the edge between two runs leaves the text as it was.
    idle = ((best == before) & (others == after)) | ((best == after) & (others == before))
    costs = (top_scores[..., :1] - top_scores[..., 1:]).masked_fill(idle, _MAX_COST).flatten(1)
    costs, changes = costs.topk(count := min(_CHANGES, costs.shape[1]), largest=False)

    numbers = torch.arange(2**count, device=scores.device)
    subsets = (numbers[:, None] >> numbers[:count] & 1).bool()
    word, subset = (costs[:, None].where(subsets, 0).sum(2) < _MAX_COST).nonzero().unbind(1)
    # Changes outside a path's subset go to the padding.
    steps = (changes // others.shape[2] + 1)[word] * subsets[subset]
    paths = padded[word, :, 0].scatter(1, steps, others.flatten(1).gather(1, changes)[word])
    return word, paths[:, 1:-1]
