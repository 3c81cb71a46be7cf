from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F


class TensorField:
    """A field of ``Instances`` that wraps one tensor with a row for each word."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __len__(self) -> int:
        return len(self.tensor)

    def __getitem__(self, item: Any) -> Self:
        return type(self)(self.tensor[[item] if isinstance(item, int) else item])

    def to(self, device: torch.device | str) -> Self:
        return type(self)(self.tensor.to(device))

    @property
    def device(self) -> torch.device:
        return self.tensor.device

    @classmethod
    def cat(cls, fields: Sequence[Self]) -> Self:
        return cls(torch.cat([field.tensor for field in fields]))


class PaddedField(TensorField):
    """A field (N, L, ...) with an entry for each character, padded with 0 to the longest word."""

    @classmethod
    def cat(cls, fields: Sequence[Self]) -> Self:
        longest = max(field.tensor.shape[1] for field in fields)
        inner = (0, 0) * (fields[0].tensor.dim() - 2)
        padded = [F.pad(f.tensor, (*inner, 0, longest - f.tensor.shape[1])) for f in fields]
        return cls(torch.cat(padded))
