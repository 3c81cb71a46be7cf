"""The reading-order estimation module: which points of a contour are the word's four corners."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn
from torch.nn import functional as F

_EMBEDDING_CHANNELS = 36
_DILATIONS = (1, 1, 2, 4)
_KERNEL_SIZE = 5


def geometric_attributes(contours: Tensor) -> Tensor:
    """Eq. 1-5: (N, P, 4), each angle's cosine, and the distance and offset from the centroid."""
    cosines = F.cosine_similarity(
        contours.roll(1, 1) - contours, contours.roll(-1, 1) - contours, dim=-1
    )
    offsets = contours - contours.mean(1, keepdim=True)
    distances = F.normalize(offsets.norm(dim=-1), p=math.inf, dim=1)
    extents = contours.amax(1, keepdim=True) - contours.amin(1, keepdim=True)
    return torch.cat([cosines[..., None], distances[..., None], offsets / extents.clamp(min=1)], -1)


def embed_attributes(attributes: Tensor) -> Tensor:
    """Eq. 6-7: (N, P, 4) as cosines and sines (N, P, 36)."""
    channel = torch.arange(_EMBEDDING_CHANNELS // attributes.shape[-1], device=attributes.device)
    wavelengths = 1000 ** (2 * (channel // 2) / _EMBEDDING_CHANNELS)
    phases = 2 * math.pi * attributes[..., None] / wavelengths
    return torch.where(channel % 2 == 0, phases.cos(), phases.sin()).flatten(2)


def reading_order_losses(logits: Tensor, corners: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """
    Eq. 11-13: the classification, orthogonality and distribution losses.

    Args:
        logits: (N, 4, P); their sigmoid is the paper's O.
        corners: (N, 4), the true corners' indices.
    """
    points = logits.shape[-1]
    labels = F.one_hot(corners, points).float()
    balance = torch.where(labels > 0, points / 2, points / (2 * (points - 1)))
    classification = F.binary_cross_entropy_with_logits(logits, labels, weight=balance)

    log_scores = F.logsigmoid(logits)
    log_similarity = (log_scores[:, :, None] + log_scores[:, None]).logsumexp(-1)
    orthogonality = -log_similarity.log_softmax(-1).diagonal(dim1=1, dim2=2).mean()
    distribution = F.cross_entropy(log_scores.flatten(0, 1), corners.flatten())
    return classification, orthogonality, distribution


def _circular_conv(in_channels: int, out_channels: int, dilation: int) -> nn.Sequential:
    padding = dilation * (_KERNEL_SIZE // 2)
    return nn.Sequential(
        nn.Conv1d(
            in_channels, out_channels, _KERNEL_SIZE, 1, padding, dilation, padding_mode="circular"
        ),
        nn.GroupNorm(1, out_channels),
        nn.ReLU(),
    )


class ReadingOrderEstimation(nn.Module):
    @configurable
    def __init__(
        self, in_channels: int, *, num_points: int, channels: int, loss_weights: Sequence[float]
    ) -> None:
        """``num_points`` counts a contour's points: twice a boundary's."""
        super().__init__()
        self.loss_weights = loss_weights
        self.order_embedding = nn.Embedding(num_points, _EMBEDDING_CHANNELS)
        widths = [in_channels + 2 * _EMBEDDING_CHANNELS] + [channels] * (len(_DILATIONS) - 1)
        self.circular_convs = nn.ModuleList(
            _circular_conv(width, channels, dilation)
            for width, dilation in zip(widths, _DILATIONS, strict=True)
        )
        self.fusion = nn.Conv1d(len(_DILATIONS) * channels, channels, 1)
        self.predictor = nn.Sequential(
            nn.Conv1d((len(_DILATIONS) + 1) * channels, 2 * channels, 1),
            nn.ReLU(),
            nn.Conv1d(2 * channels, channels, 1),
            nn.ReLU(),
            nn.Conv1d(channels, 4, 1),
        )

    @classmethod
    def from_config(cls, cfg: CfgNode, in_channels: int) -> dict[str, Any]:
        return {
            "in_channels": in_channels,
            "num_points": 2 * cfg.MODEL.TEXT.NUM_POINTS,
            "channels": cfg.MODEL.REM.CHANNELS,
            "loss_weights": cfg.MODEL.REM.LOSS_WEIGHTS,
        }

    def forward(self, contours: Tensor, visual: Tensor) -> Tensor:
        """
        Args:
            contours: (N, P, 2).
            visual: (N, P, C), the features at each point less those at the centroid (Eq. 9).

        Returns:
            (N, 4, P) logits of each point being each corner.
        """
        geometric = embed_attributes(geometric_attributes(contours))
        order = self.order_embedding.weight.expand(contours.shape[0], -1, -1)
        x = torch.cat([geometric, visual, order], dim=-1).transpose(1, 2)
        states: list[Tensor] = []
        for conv in self.circular_convs:
            states.append(conv(x))
            x = torch.stack(states).sum(0)  # Dense shortcuts: a layer sees all before it.
        local = torch.cat(states, dim=1)
        pooled = self.fusion(local).amax(-1, keepdim=True).expand(-1, -1, local.shape[-1])
        return self.predictor(torch.cat([local, pooled], dim=1)).float()

    def loss(self, logits: Tensor, corners: Tensor) -> Tensor:
        """Eq. 14."""
        losses = torch.stack(reading_order_losses(logits, corners))
        return (losses * losses.new_tensor(self.loss_weights)).sum()
