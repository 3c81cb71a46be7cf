"""The network behind ``pipeline.spelling``."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_EMBEDDING_SIZE, _HIDDEN_SIZE = 48, 192


class SpellingModel(nn.Module):
    """Predicts each character from those before it. It learns from the reader's labels."""

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(num_classes, _EMBEDDING_SIZE)
        self.gru = nn.GRU(_EMBEDDING_SIZE, _HIDDEN_SIZE, batch_first=True)
        self.classifier = nn.Linear(_HIDDEN_SIZE, num_classes)

    def forward(self, classes: Tensor) -> Tensor:
        """(N, L + 1): the negative log-likelihood of each of ``classes`` (N, L) and their end."""
        padded = F.pad(classes, (1, 1))
        states, _ = self.gru(self.embedding(padded[:, :-1]))
        predicted = self.classifier(states).float().log_softmax(-1)
        written = F.pad((classes != 0).float(), (1, 0), value=1)
        return -predicted.gather(2, padded[:, 1:, None])[..., 0] * written

    @torch.no_grad()
    def sample(self, count: int, length: int, generator: torch.Generator) -> Tensor:
        """The classes (count, length) of random texts like those that it learnt from."""
        written, state = [torch.ones(count, 1, dtype=torch.long)], None
        previous = torch.zeros(count, 1, dtype=torch.long)
        for _ in range(length):
            output, state = self.gru(self.embedding(previous), state)
            # Several times as fast as multinomial, which draws a number for every class.
            cumulative = self.classifier(output[:, 0]).softmax(-1).cumsum(-1)
            draws = torch.rand(count, 1, generator=generator) * cumulative[:, -1:]
            previous = torch.searchsorted(cumulative, draws)
            written.append(previous * (written[-1] != 0))
        return torch.cat(written[1:], dim=1)
