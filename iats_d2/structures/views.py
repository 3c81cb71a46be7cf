"""The wrong orders that a reader trains on; see ``geometry.views``."""

import torch

from ..geometry.views import NEAR_SQUARE_ASPECT, NUM_VIEWS, TRANSPOSED


def training_views(aspects: torch.Tensor, wrong_share: float) -> torch.Tensor:
    """View 0 for most words, and for ``wrong_share`` of them a view that a detector might give."""
    choices = torch.where(aspects < NEAR_SQUARE_ASPECT, NUM_VIEWS, TRANSPOSED)
    wrong, which = torch.rand(2, len(aspects), device=aspects.device)
    return (1 + which * (choices - 1)).long() * (wrong < wrong_share)
