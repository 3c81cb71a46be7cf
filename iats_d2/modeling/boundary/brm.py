"""The boundary refinement module: one small transformer, applied again and again."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn
from torch.nn import functional as F

from ...structures import TextBoundaries
from ..layers import zero_initialized

_HEAD_CHANNELS = 16
_GEOMETRY_CHANNELS = 9
# In pixels. A small word's contour can be a line, which would have no height to step by.
_MIN_HEIGHT = 4.0
# Errors are measured as if every word were this high, so that large words do not drown small ones.
_LOSS_HEIGHT = 32.0


class RefinementStep(nn.Module):
    def __init__(self, in_channels: int, num_points: int, channels: int, num_layers: int) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.embedding = nn.Sequential(
            nn.Linear(in_channels, channels), nn.ReLU(), nn.Linear(channels, channels)
        )
        self.positions = nn.Embedding(num_points, channels)
        nn.init.normal_(self.positions.weight, std=0.3)
        self.encoder = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    channels,
                    channels // _HEAD_CHANNELS,
                    2 * channels,
                    dropout=0,
                    batch_first=True,
                    norm_first=True,
                )
                for _ in range(num_layers)
            ),
            nn.LayerNorm(channels),
        )
        self.predictor = zero_initialized(nn.Linear(channels, 2))

    def forward(self, points: Tensor) -> Tensor:
        """From what is known of each point (N, K, C) to its step (N, K, 2), in text heights."""
        encoded = self.encoder(self.embedding(points) + self.positions.weight)
        return self.predictor(encoded).float().tanh() / 2


class BoundaryRefinement(nn.Module):
    """Attention runs along one boundary, so a word's result does not depend on the others."""

    @configurable
    def __init__(
        self,
        in_channels: int,
        *,
        num_points: int,
        channels: int,
        num_layers: int,
        iterations_train: int,
        iterations_test: int,
    ) -> None:
        super().__init__()
        self.iterations_train = iterations_train
        self.iterations_test = iterations_test
        self.step = RefinementStep(
            in_channels + _GEOMETRY_CHANNELS, num_points, channels, num_layers
        )

    @classmethod
    def from_config(cls, cfg: CfgNode, in_channels: int) -> dict[str, Any]:
        brm = cfg.MODEL.BRM
        return {
            "in_channels": in_channels,
            "num_points": cfg.MODEL.TEXT.NUM_POINTS,
            "channels": brm.CHANNELS,
            "num_layers": brm.NUM_LAYERS,
            "iterations_train": brm.ITERATIONS_TRAIN,
            "iterations_test": brm.ITERATIONS_TEST,
        }

    def forward(
        self, boundaries: TextBoundaries, features_at: Callable[[Tensor], Tensor]
    ) -> list[TextBoundaries]:
        """
        Args:
            features_at: gives the features (N, K, C) at points (N, K, 2).

        Returns:
            ``boundaries``, and their state after each iteration.
        """
        states = [boundaries]
        for _ in range(self.iterations_train if self.training else self.iterations_test):
            current = TextBoundaries(states[-1].tensor.detach())
            x = torch.cat([features_at(current.tensor), _geometry(current)], dim=-1)
            # In the word's own frame, a step means the same at every angle and size.
            states.append(current.moved(self.step(x), _MIN_HEIGHT))
        return states

    def loss(self, refined: Sequence[TextBoundaries], targets: TextBoundaries) -> Tensor:
        """Eq. 15."""
        scale = _LOSS_HEIGHT / targets.heights().clamp(min=2 * _MIN_HEIGHT)[:, None, None]
        errors = torch.stack([(state.tensor - targets.tensor) * scale for state in refined])
        return F.smooth_l1_loss(errors, torch.zeros_like(errors))


def _geometry(boundaries: TextBoundaries) -> Tensor:
    """(N, K, 9): each point's frame, the outline's local shape in it, and the word's size."""
    along, outward = boundaries.outward_frames()
    points = boundaries.tensor
    heights = boundaries.heights().clamp(min=_MIN_HEIGHT)[:, None]
    bend = (points.roll(1, 1) + points.roll(-1, 1)) / 2 - points
    scalars = torch.broadcast_tensors(
        (bend * outward).sum(-1) / heights,
        (along * outward).sum(-1),
        (points - points.flip(1)).norm(dim=-1) / heights - 1,
        (heights / _LOSS_HEIGHT).log(),
        boundaries.aspects().clamp(0.1, 50).log()[:, None],
    )
    return torch.cat([along, outward, torch.stack(scalars, dim=-1)], dim=-1)
