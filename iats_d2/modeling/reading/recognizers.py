"""Recognisers turn strips into text. Classes are a ``Charset``'s, padded with 0."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.utils.registry import Registry
from torch import Tensor, nn
from torch.nn import functional as F

from ...geometry.arrays import to_numpy
from ...pipeline.decoding import decode_ctc
from ...pipeline.spelling import Spelling, digit_classes
from ...structures import Charset
from ..layers import conv_norm_relu
from .mixer import ColumnMixer
from .samplers import standardize
from .spelling import SpellingModel

# How often a loose label is taken to drop a mark. Under 1, marks that are not there still cost.
_CARELESS_SHARE = 0.4

TEXT_RECOGNIZER_REGISTRY = Registry("TEXT_RECOGNIZER")
TEXT_RECOGNIZER_REGISTRY.__doc__ = """
Subclasses of :class:`Recognizer`, built as ``cls(cfg, in_channels)``.
"""


class StripEncoder(nn.Module):
    """
    Convolutions, and then a BiLSTM or a ``ColumnMixer`` along the strip.

    Args:
        height: a strip's rows.
        convs: each 3x3 convolution's (channels, vertical stride, horizontal stride).
        mixer_blocks: the mixer's depth, or 0 for the BiLSTM.
    """

    def __init__(
        self,
        in_channels: int,
        height: int,
        convs: Sequence[Sequence[int]],
        hidden_size: int,
        mixer_blocks: int = 0,
    ) -> None:
        super().__init__()
        self.convs = nn.ModuleList()
        self._keeps_shape = []
        for channels, vertical, horizontal in convs:
            self.convs.append(conv_norm_relu(in_channels, channels, stride=(vertical, horizontal)))
            self._keeps_shape.append(channels == in_channels and vertical == horizontal == 1)
            in_channels, height = channels, -(-height // vertical)
        self.projection = nn.Linear(in_channels * height, hidden_size)
        self.mixer = ColumnMixer(hidden_size, mixer_blocks) if mixer_blocks else None
        if self.mixer is None:
            self.lstm = nn.LSTM(hidden_size, hidden_size // 2, batch_first=True, bidirectional=True)
        self.norm = nn.LayerNorm(hidden_size)

    def forward(self, strips: Tensor) -> Tensor:
        x = standardize(strips).contiguous(memory_format=torch.channels_last)
        for conv, keeps_shape in zip(self.convs, self._keeps_shape, strict=True):
            x = x + conv(x) if keeps_shape else conv(x)
        columns = self.projection(x.permute(0, 3, 2, 1).flatten(2))
        mixed = self.mixer(columns.float()) if self.mixer else columns + self.lstm(columns)[0]
        return self.norm(mixed.float())


class Recognizer(nn.Module, ABC):
    """
    The base class of recognisers. It holds their encoder, whose arguments it takes. A subclass
    writes ``fits``, ``losses`` and ``decode``, and marks its own ``__init__`` ``@configurable``.

    Args:
        num_classes: the charset's characters, which are classes 1 and up, and class 0.
    """

    @configurable
    def __init__(self, *, num_classes: int, hidden_size: int, **encoder: Any) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.hidden_size = hidden_size
        self.encoder = StripEncoder(hidden_size=hidden_size, **encoder)
        self.spelling: SpellingModel | None = None

    @classmethod
    def from_config(cls, cfg: CfgNode, in_channels: int) -> dict[str, Any]:
        reader = cfg.MODEL.READER
        return {
            "in_channels": in_channels,
            "height": reader.HEIGHT,
            "convs": reader.CONVS,
            "hidden_size": reader.HIDDEN_SIZE,
            "mixer_blocks": reader.MIXER_BLOCKS,
            "num_classes": Charset(reader.CHARSET).num_classes,
        }

    def forward(self, strips: Tensor) -> Tensor:
        """Strips (N, C, h, w) as sequences (N, T, hidden_size)."""
        return self.encoder(strips)

    @abstractmethod
    def fits(self, sequences: Tensor, classes: Tensor) -> Tensor:
        """(N,): whether each label of ``classes`` (N, L) is short enough to be written."""

    @abstractmethod
    def losses(self, sequences: Tensor, classes: Tensor) -> Tensor:
        """(N,): each label's negative log-likelihood."""

    def loose_losses(self, sequences: Tensor, classes: Tensor, stand_ins: Tensor) -> Tensor:
        """
        ``losses`` for labels that may be careless. By default they are taken at their word.

        Args:
            stand_ins: (N, num_classes), the class that each label may have in each one's place.
        """
        return self.losses(sequences, classes)

    @abstractmethod
    def decode(self, sequences: Tensor, bias: Tensor | float = 0) -> tuple[Tensor, Tensor]:
        """
        The best classes (N, L), with 0 where there is none, and their log-likelihood (N,).

        Args:
            bias: for each class. It sways the choice, but is no part of the likelihood.
        """


@TEXT_RECOGNIZER_REGISTRY.register()
class CTCRecognizer(Recognizer):
    """CRNN with connectionist temporal classification, and with a weight a ``SpellingModel``."""

    @configurable
    def __init__(
        self,
        *,
        num_classes: int,
        spelling_weight: float = 0,
        digits: Sequence[int] = (),
        **encoder: Any,
    ) -> None:
        """``digits`` are the classes in whose words spelling has no say."""
        super().__init__(num_classes=num_classes, **encoder)
        self.digits = digits
        self.classifier = nn.Linear(self.hidden_size, num_classes)
        self.spelling = SpellingModel(num_classes) if spelling_weight else None
        self.spelling_weight = spelling_weight

    @classmethod
    def from_config(cls, cfg: CfgNode, in_channels: int) -> dict[str, Any]:
        reader = cfg.MODEL.READER
        return super().from_config(cfg, in_channels) | {
            "spelling_weight": reader.SPELLING_WEIGHT,
            "digits": digit_classes(reader.CHARSET),
        }

    def fits(self, sequences: Tensor, classes: Tensor) -> Tensor:
        doubled = (classes[:, 1:] == classes[:, :-1]) & (classes[:, 1:] != 0)
        return (classes != 0).sum(1) + doubled.sum(1) <= sequences.shape[1]

    def losses(self, sequences: Tensor, classes: Tensor) -> Tensor:
        return _ctc_losses(self.log_probabilities(sequences), classes)

    def loose_losses(self, sequences: Tensor, classes: Tensor, stand_ins: Tensor) -> Tensor:
        probabilities = self.log_probabilities(sequences).exp()
        moved = _CARELESS_SHARE * probabilities
        labelled = (probabilities - moved).scatter_add(
            2, stand_ins[:, None].expand_as(moved), moved
        )
        return _ctc_losses((labelled + 1e-30).log(), classes)

    def decode(self, sequences: Tensor, bias: Tensor | float = 0) -> tuple[Tensor, Tensor]:
        spelling = None
        if self.spelling is not None:
            spelling = Spelling(self._spelling_costs, self.spelling_weight, self.digits)
        decoded = decode_ctc(
            to_numpy(self.log_probabilities(sequences)),
            to_numpy(bias) if isinstance(bias, Tensor) else None,
            spelling,
        )
        classes, likelihoods = (torch.from_numpy(each).to(sequences.device) for each in decoded)
        return classes, likelihoods.float()

    def log_probabilities(self, sequences: Tensor) -> Tensor:
        return self.classifier(sequences).float().log_softmax(-1)

    def _spelling_costs(self, classes: np.ndarray) -> np.ndarray:
        assert self.spelling is not None
        device = self.spelling.classifier.weight.device
        return to_numpy(self.spelling(torch.from_numpy(classes).to(device)))


def _ctc_losses(log_probabilities: Tensor, classes: Tensor) -> Tensor:
    lengths = (classes != 0).sum(1)
    steps = torch.full_like(lengths, log_probabilities.shape[1])
    return F.ctc_loss(
        log_probabilities.transpose(0, 1), classes[classes != 0], steps, lengths, reduction="none"
    )


@TEXT_RECOGNIZER_REGISTRY.register()
class AttentionRecognizer(Recognizer):
    """A GRU that attends over the sequence and writes a character a step. 0 starts and ends it."""

    @configurable
    def __init__(self, *, num_classes: int, max_length: int, **encoder: Any) -> None:
        super().__init__(num_classes=num_classes, **encoder)
        size = self.hidden_size
        self.max_length = max_length
        self.embedding = nn.Embedding(num_classes, size)
        self.keys = nn.Linear(size, size)
        self.query = nn.Linear(size, size, bias=False)
        self.energy = nn.Linear(size, 1, bias=False)
        self.cell = nn.GRUCell(2 * size, size)
        self.classifier = nn.Linear(size, num_classes)

    @classmethod
    def from_config(cls, cfg: CfgNode, in_channels: int) -> dict[str, Any]:
        return super().from_config(cfg, in_channels) | {"max_length": cfg.MODEL.READER.MAX_LENGTH}

    def fits(self, sequences: Tensor, classes: Tensor) -> Tensor:
        return (classes != 0).sum(1) <= self.max_length

    def losses(self, sequences: Tensor, classes: Tensor) -> Tensor:
        lengths = (classes != 0).sum(1)
        padded = F.pad(classes[:, : int(lengths.max())], (1, 1))
        keys, state = self.keys(sequences), torch.zeros_like(sequences[:, 0])
        total = sequences.new_zeros(len(sequences))
        for step in range(padded.shape[1] - 1):
            scores, state = self._step(sequences, keys, padded[:, step], state)
            errors = F.nll_loss(scores, padded[:, step + 1], reduction="none")
            total = total + errors * (step <= lengths)
        return total

    def decode(self, sequences: Tensor, bias: Tensor | float = 0) -> tuple[Tensor, Tensor]:
        keys, state = self.keys(sequences), torch.zeros_like(sequences[:, 0])
        total = sequences.new_zeros(len(sequences))
        written = [torch.zeros_like(total, dtype=torch.long)]
        writing = torch.ones_like(total, dtype=torch.bool)
        while writing.any() and len(written) <= self.max_length:
            scores, state = self._step(sequences, keys, written[-1], state)
            classes = (scores + bias).argmax(-1)
            total += scores.gather(1, classes[:, None])[:, 0] * writing
            writing &= classes != 0
            written.append(classes * writing)
        return torch.stack(written, dim=1), total

    def _step(
        self, sequences: Tensor, keys: Tensor, previous: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        attention = self.energy((keys + self.query(state)[:, None]).tanh()).softmax(1)
        glimpse = (attention * sequences).sum(1)
        state = self.cell(torch.cat([glimpse, self.embedding(previous)], dim=1), state)
        return self.classifier(state).float().log_softmax(-1), state
