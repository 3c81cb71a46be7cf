from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn
from torch.nn import functional as F

from ...structures import FeatureMap, TextBoundaries
from ..layers import idle_loss
from .brm import BoundaryRefinement
from .corners import (
    decode_corners,
    favour_peaks,
    level_if_near_square,
    nearest_corners,
    order_contours,
    upright_scores,
)
from .rem import ReadingOrderEstimation
from .training_contours import slip_corners

# In nats. Words are mostly longer than they are high.
_SIDE_BONUS = 3.0


class Traced(NamedTuple):
    """Rough ``contours`` (N, 2K, 2) in the images ``image_index`` (N,) of each of ``maps``."""

    maps: Sequence[FeatureMap]
    image_index: Tensor
    contours: Tensor


class ContourRefiner(nn.Module):
    """
    REM and BRM in turn: from rough contours, IBM's or a mask's, to boundaries.

    Args:
        upright_bias: in nats, towards the corners of upright text, for where REM is unsure.
        level_near_square: overrule REM on the shortest words. The reader must try all views.
    """

    @configurable
    def __init__(
        self,
        *,
        rem: ReadingOrderEstimation | None,
        brm: BoundaryRefinement,
        num_points: int,
        upright_bias: float = 1.5,
        level_near_square: bool = False,
    ) -> None:
        super().__init__()
        self.rem = rem
        self.brm = brm
        self.num_points = num_points
        self.upright_bias = upright_bias
        self.level_near_square = level_near_square

    @classmethod
    def from_config(cls, cfg: CfgNode, in_channels: int) -> dict[str, Any]:
        return {
            "rem": ReadingOrderEstimation(cfg, in_channels) if cfg.MODEL.REM.ENABLED else None,
            "brm": BoundaryRefinement(cfg, in_channels),
            "num_points": cfg.MODEL.TEXT.NUM_POINTS,
            "upright_bias": cfg.MODEL.REM.UPRIGHT_BIAS,
            "level_near_square": cfg.MODEL.IATS.READ and cfg.MODEL.READER.ORDER_CHECK == "trained",
        }

    @property
    def contour_points(self) -> int:
        return 2 * self.num_points

    def forward(self, traced: Traced) -> TextBoundaries:
        contours, features_at = traced.contours, partial(_features_at, traced)
        if len(contours) == 0:
            return TextBoundaries(contours[:, : self.num_points])
        if self.rem is None:
            scores, bonus = upright_scores(contours), 0.0
        else:
            logits = self.rem(contours, _less_centroid(features_at, contours))
            scores, bonus = favour_peaks(F.logsigmoid(logits).log_softmax(-1)), _SIDE_BONUS
            if self.upright_bias:
                scores = scores + self.upright_bias * (2 * upright_scores(contours)).clamp(min=-1)
        if self.level_near_square:
            scores = level_if_near_square(contours, scores)
        corners = decode_corners(scores, bonus)
        return self.brm(order_contours(contours, corners, self.num_points), features_at)[-1]

    def losses(
        self, traced: Traced, truth: TextBoundaries
    ) -> tuple[dict[str, Tensor], TextBoundaries]:
        """REM's and BRM's losses, and each contour's refined boundary in its true order."""
        losses = {f"loss_{name}": idle_loss(module) for name, module in self.named_children()}
        if len(truth) == 0:
            return losses, truth
        contours, features_at = traced.contours, partial(_features_at, traced)
        corners = nearest_corners(contours, truth.corners())
        if self.rem is not None:
            logits = self.rem(contours, _less_centroid(features_at, contours))
            losses["loss_rem"] = self.rem.loss(logits, corners)
        initial = order_contours(contours, slip_corners(contours, corners), self.num_points)
        states = self.brm(initial, features_at)
        if len(states) > 1:
            losses["loss_brm"] = self.brm.loss(states[1:], truth)
        return losses, TextBoundaries(states[-1].tensor.detach())


def _features_at(traced: Traced, points: Tensor) -> Tensor:
    """Eq. 8: the detection features and priors (N, P, C) at points (N, P, 2)."""
    values = [each.sample(traced.image_index, points[:, None]) for each in traced.maps]
    return torch.cat(values, dim=1)[:, :, 0].transpose(1, 2)


def _less_centroid(features_at: partial[Tensor], contours: Tensor) -> Tensor:
    """Eq. 9."""
    features = features_at(torch.cat([contours, contours.mean(1, keepdim=True)], dim=1))
    return features[:, :-1] - features[:, -1:]
