from collections.abc import Sequence
from typing import Any

from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.structures import Instances
from torch import Tensor, nn

from ...structures import FeatureMap, TextBoundaries
from .ibm import InitialBoundary
from .refiner import ContourRefiner, Traced
from .training_contours import jittered_contours, prefer_found

# How far, in text heights, a contour of the thresholded prior lies inside its word.
_SHRINK_RANGE = (0.08, 0.25)


class BoundaryDetector(nn.Module):
    """IBM, REM and BRM in turn: from detection features to boundaries in reading order."""

    @configurable
    def __init__(self, *, ibm: InitialBoundary, refiner: ContourRefiner) -> None:
        super().__init__()
        self.ibm = ibm
        self.refiner = refiner

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: ShapeSpec) -> dict[str, Any]:
        ibm = InitialBoundary(cfg, input_shape)
        return {"ibm": ibm, "refiner": ContourRefiner(cfg, input_shape.channels + ibm.out_channels)}

    def forward(
        self, features: FeatureMap, priors: Tensor, image_index: Tensor, contours: Tensor
    ) -> Tensor:
        """The refine stage: the boundaries (N, K, 2) of ``contours`` traced on ``priors``."""
        maps = features, FeatureMap(priors, features.image_sizes, self.ibm.stride)
        return self.refiner(Traced(maps, image_index, contours)).tensor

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
        logits = self.ibm(features.tensor)
        priors = FeatureMap(self.ibm.priors(logits), features.image_sizes, self.ibm.stride)
        truth, points = words.gt_boundaries, self.refiner.contour_points
        contours = prefer_found(
            jittered_contours(truth, points, _SHRINK_RANGE),
            words.image_index,
            *self.ibm.contours(priors, words.image_index.unique(), points),
        )
        losses, found = self.refiner.losses(
            Traced((features, priors), words.image_index, contours), truth
        )
        return self.ibm.losses(logits, prior_targets) | losses, found
