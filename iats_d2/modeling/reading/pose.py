"""What a strip's looks say of how it lies: the view that would put it in order, and its layout."""

import torch
from detectron2.structures import Instances
from torch import Tensor, nn
from torch.nn import functional as F

from ...structures import LAYOUTS, TextBoundaries
from ...structures.views import BETWEEN, NUM_VIEWS, TRANSPOSED
from .symmetry import same_looking_views

# Words that are longer than this, in heights, cannot be a quarter turn off.
NEAR_SQUARE_ASPECT = 2.0
_CHANNELS = 64


class PoseHead(nn.Module):
    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Linear(in_channels, _CHANNELS), nn.ReLU())
        self.predictor = nn.Linear(2 * _CHANNELS, NUM_VIEWS + len(LAYOUTS))

    def forward(self, sequences: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the correcting view (N, 8) and of the layout (N, 2)."""
        features = self.features(sequences)
        logits = self.predictor(torch.cat([features.mean(1), features.amax(1)], dim=1)).float()
        return logits[:, :NUM_VIEWS], logits[:, NUM_VIEWS:]

    def losses(self, sequences: Tensor, words: Instances, views: Tensor) -> Tensor:
        """(N,), for strips of the true ``words`` that were sampled in ``views``."""
        view_logits, layout_logits = self(sequences)
        corrections = BETWEEN.to(views.device)[views, 0]
        view_losses = F.cross_entropy(view_logits, corrections, reduction="none")
        view_losses = view_losses * ~same_looking_views(words.gt_transcripts).any(1)
        return (
            view_losses + F.cross_entropy(layout_logits, words.gt_layouts, reduction="none")
        ) / 2


def training_views(truth: TextBoundaries, wrong_share: float) -> Tensor:
    """View 0 for most words, and for ``wrong_share`` of them a view that a detector might give."""
    choices = torch.where(truth.aspects() < NEAR_SQUARE_ASPECT, NUM_VIEWS, TRANSPOSED)
    wrong, which = torch.rand(2, len(truth), device=truth.device)
    return (1 + which * (choices - 1)).long() * (wrong < wrong_share)
