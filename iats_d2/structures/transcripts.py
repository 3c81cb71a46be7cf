from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor

from .field import PaddedField


class Transcripts(PaddedField):
    """The texts of N words, as Unicode code points (N, L) padded with 0. Iterates as strings."""

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> Self:
        array = np.array(texts, dtype=str)
        code_points = array.view(np.int32).reshape(len(texts), array.itemsize // 4)
        return cls(torch.from_numpy(code_points))

    def lengths(self) -> Tensor:
        return (self.tensor != 0).sum(1)

    def tolist(self) -> list[str]:
        code_points = np.ascontiguousarray(self.tensor.cpu().numpy(), dtype=np.int32)
        return code_points.view(f"U{code_points.shape[1]}").ravel().tolist()

    def __iter__(self) -> Iterator[str]:
        return iter(self.tolist())

    def __repr__(self) -> str:
        return f"Transcripts({self.tolist()})"
