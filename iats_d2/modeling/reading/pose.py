"""What a strip's looks say of how it lies: the view that would put it in order, and its layout."""

import torch
from detectron2.structures import Instances
from torch import Tensor, nn
from torch.nn import functional as F

from ...geometry.views import BETWEEN, NUM_VIEWS
from ...pipeline.symmetry import same_looking_views
from ...structures import LAYOUTS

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
        corrections = views.new_tensor(BETWEEN[:, 0])[views]
        view_losses = F.cross_entropy(view_logits, corrections, reduction="none")
        alike = torch.from_numpy(same_looking_views(words.gt_transcripts).any(1))
        view_losses = view_losses * ~alike.to(views.device)
        return (
            view_losses + F.cross_entropy(layout_logits, words.gt_layouts, reduction="none")
        ) / 2
