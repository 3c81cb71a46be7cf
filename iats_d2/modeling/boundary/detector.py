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

    def forward(self, batches: Sequence[tuple[FeatureMap, Tensor]]) -> list[Instances]:
        """
        Args:
            batches: such as a photo at each of its scales. Each is its features and what ``ibm``
                makes of them, which a caller may work out tile by tile.

        Returns:
            Each batch's words, with ``pred_boundaries``, ``scores`` and ``image_index``.
        """
        traced, found = [], []
        for features, logits in batches:
            priors = self.ibm.priors(logits, features.image_sizes)
            contours, image_index, scores = self.ibm.contours(priors, self.refiner.contour_points)
            traced.append(Traced((features, priors), image_index, contours))
            found.append(Instances((0, 0), scores=scores, image_index=image_index))
        boundaries = self.refiner(*traced).tensor.split(list(map(len, found)))
        for words, own in zip(found, boundaries, strict=True):
            words.pred_boundaries = TextBoundaries(own)
        return found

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
        priors = self.ibm.priors(logits, features.image_sizes)
        truth, points = words.gt_boundaries, self.refiner.contour_points
        contours = prefer_found(
            jittered_contours(truth, points, _SHRINK_RANGE),
            words.image_index,
            *self.ibm.contours(priors, points)[:2],
        )
        losses, found = self.refiner.losses(
            Traced((features, priors), words.image_index, contours), truth
        )
        return self.ibm.losses(logits, prior_targets) | losses, found
