from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.structures import Instances
from torch import Tensor, nn

from ...structures import FeatureMap, TextBoundaries
from ..layers import idle_loss
from .brm import BoundaryRefinement
from .corners import nearest_corners, order_contours, upright_corners
from .ibm import InitialBoundary
from .rem import ReadingOrderEstimation
from .training_contours import slip_corners, training_contours


class BoundaryDetector(nn.Module):
    """IBM, REM and BRM in turn: from detection features to boundaries in reading order."""

    @configurable
    def __init__(
        self,
        *,
        ibm: InitialBoundary,
        rem: ReadingOrderEstimation | None,
        brm: BoundaryRefinement,
        num_points: int,
    ) -> None:
        super().__init__()
        self.ibm = ibm
        self.rem = rem
        self.brm = brm
        self.num_points = num_points

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: ShapeSpec) -> dict[str, Any]:
        ibm = InitialBoundary(cfg, input_shape)
        channels = input_shape.channels + ibm.out_channels
        return {
            "ibm": ibm,
            "rem": ReadingOrderEstimation(cfg, channels) if cfg.MODEL.REM.ENABLED else None,
            "brm": BoundaryRefinement(cfg, channels),
            "num_points": cfg.MODEL.IATS.NUM_POINTS,
        }

    def forward(self, features: FeatureMap) -> Instances:
        """A batch's words, with ``pred_boundaries``, ``scores`` and ``image_index``."""
        _, priors = self.ibm(features)
        contours, image_index, scores = self.ibm.contours(priors, 2 * self.num_points)
        boundaries = TextBoundaries(contours[:, : self.num_points])
        if len(contours):
            features_at = partial(_features_at, (features, priors), image_index)
            if self.rem is None:
                corners = upright_corners(contours)
            else:
                logits = self.rem(contours, _less_centroid(features_at, contours))
                corners = self.rem.corners(logits)
            boundaries = order_contours(contours, corners, self.num_points)
            boundaries = self.brm(boundaries, features_at)[-1]
        return Instances((0, 0), pred_boundaries=boundaries, scores=scores, image_index=image_index)

    def losses(
        self, features: FeatureMap, prior_targets: Sequence[Tensor], words: Instances
    ) -> tuple[dict[str, Tensor], TextBoundaries]:
        """
        Args:
            prior_targets: each image's, as ``data.priors.prior_targets`` draws them.
            words: the batch's whole words, with ``gt_boundaries`` and ``image_index``.

        Returns:
            The losses, REM's and BRM's still without Eq. 19's weights, and the boundary found for
            each of ``words``, in its true order.
        """
        logits, priors = self.ibm(features)
        losses = self.ibm.losses(logits, prior_targets)
        truth = words.gt_boundaries
        losses["loss_brm"] = idle_loss(self.brm)
        if self.rem is not None:
            losses["loss_rem"] = idle_loss(self.rem)
        if len(words) == 0:
            return losses, truth

        found, found_index, _ = self.ibm.contours(priors, 2 * self.num_points)
        contours = training_contours(truth, words.image_index, found, found_index)
        corners = nearest_corners(contours, truth.corners())
        features_at = partial(_features_at, (features, priors), words.image_index)
        if self.rem is not None:
            corner_logits = self.rem(contours, _less_centroid(features_at, contours))
            losses["loss_rem"] = self.rem.loss(corner_logits, corners)
        initial = order_contours(contours, slip_corners(contours, corners), self.num_points)
        states = self.brm(initial, features_at)
        if len(states) > 1:
            losses["loss_brm"] = self.brm.loss(states[1:], truth)
        return losses, TextBoundaries(states[-1].tensor.detach())


def _features_at(maps: Sequence[FeatureMap], image_index: Tensor, points: Tensor) -> Tensor:
    """Eq. 8: the detection features and priors (N, P, C) at points (N, P, 2)."""
    values = torch.cat([each.sample(image_index, points[:, None]) for each in maps], dim=1)
    return values[:, :, 0].transpose(1, 2)


def _less_centroid(features_at: partial[Tensor], contours: Tensor) -> Tensor:
    """Eq. 9."""
    features = features_at(torch.cat([contours, contours.mean(1, keepdim=True)], dim=1))
    return features[:, :-1] - features[:, -1:]
