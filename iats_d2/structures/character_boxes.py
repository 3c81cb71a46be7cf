from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor

from .field import PaddedField


class CharacterBoxes(PaddedField):
    """A quadrilateral round each character of N words, as a tensor (N, L, 4, 2)."""

    @classmethod
    def from_arrays(cls, words: Sequence[np.ndarray]) -> Self:
        """Each word's boxes are (L_i, 4, 2), and empty where they are unknown."""
        padded = np.zeros((len(words), max(map(len, words), default=0), 4, 2), np.float32)
        for row, boxes in zip(padded, words, strict=True):
            row[: len(boxes)] = boxes
        return cls(torch.from_numpy(padded))

    def present(self) -> Tensor:
        """(N,): whether each word has boxes."""
        return self.tensor.flatten(1).ne(0).any(1)
