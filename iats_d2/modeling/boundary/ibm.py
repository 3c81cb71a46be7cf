"""The initial boundary module: prior maps, their losses, and the contours that they give."""

from collections.abc import Sequence
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from torch import Tensor, nn
from torch.nn import functional as F

from ...errors import InputError
from ...pipeline.detection import trace_contours
from ...pipeline.settings import Contours
from ...structures import FeatureMap
from ..layers import conv_norm_relu

PRIORS = ("distance_field", "text_kernel", "probability_map")
_NEGATIVES_PER_POSITIVE = 3
# So that a batch without text still teaches something.
_MIN_NEGATIVES = 1000


def hard_example_mean(losses: Tensor, positive_weights: Tensor, negative: Tensor) -> Tensor:
    """The mean of ``losses`` over the positive cells and three times as many worst negatives."""
    positives = int((positive_weights > 0).sum())
    negatives = min(max(_NEGATIVES_PER_POSITIVE * positives, _MIN_NEGATIVES), int(negative.sum()))
    hardest = (losses * negative).flatten().topk(negatives, sorted=False).values
    return ((losses * positive_weights).sum() + hardest.sum()) / max(positives + negatives, 1)


class PriorHead(nn.Module):
    def __init__(self, in_channels: int, channels: int, out_channels: int, upscale: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv_norm_relu(in_channels, channels, dilation=2),
            conv_norm_relu(channels, channels, dilation=4),
        )
        # Sees the undilated features too, which keep the narrow gaps between small words.
        self.predictor = nn.Sequential(
            nn.Conv2d(in_channels + channels, out_channels * upscale**2, 3, padding=1),
            nn.PixelShuffle(upscale),
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.predictor(torch.cat([features, self.layers(features)], dim=1))


class InitialBoundary(nn.Module):
    """
    Predicts the text probability, the prior that parts words, and with a distance field the
    direction from the nearest edge.
    """

    @configurable
    def __init__(
        self,
        input_shape: ShapeSpec,
        *,
        prior: str,
        channels: int,
        stride: int,
        threshold: float,
        min_score: float,
        loss_weights: Sequence[float],
    ) -> None:
        super().__init__()
        if prior not in PRIORS:
            raise InputError(f"MODEL.IBM.PRIOR must be one of {PRIORS}, not {prior!r}")
        if stride < 1 or input_shape.stride % stride:
            raise InputError(f"MODEL.IBM.STRIDE must divide {input_shape.stride}, not be {stride}")
        self.prior = prior
        self.stride = stride
        self.threshold = threshold
        self.min_score = min_score
        self.loss_weights = loss_weights
        self.out_channels = 4 if prior == "distance_field" else 2
        upscale = input_shape.stride // stride
        self.head = PriorHead(input_shape.channels, channels, self.out_channels, upscale)

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: ShapeSpec) -> dict[str, Any]:
        ibm = cfg.MODEL.IBM
        return {
            "input_shape": input_shape,
            "prior": ibm.PRIOR,
            "channels": ibm.CHANNELS,
            "stride": ibm.STRIDE,
            "threshold": ibm.THRESHOLD,
            "min_score": ibm.MIN_SCORE,
            "loss_weights": ibm.LOSS_WEIGHTS,
        }

    def forward(self, features: Tensor) -> Tensor:
        """The priors' logits (B, out_channels, H / stride, W / stride)."""
        return self.head(features).float().contiguous()

    def priors(self, logits: Tensor) -> Tensor:
        """Detached: the priors have targets of their own, which REM and BRM must not bend."""
        return torch.cat([logits[:, :2].sigmoid(), logits[:, 2:]], dim=1).detach()

    def losses(self, logits: Tensor, per_image: Sequence[Tensor]) -> dict[str, Tensor]:
        """Each image's targets (6, h, w) are as ``data.priors.prior_targets`` draws them."""
        rows, columns = logits.shape[2:]
        targets = torch.stack(
            [
                F.pad(each, (0, columns - each.shape[2], 0, rows - each.shape[1]))
                for each in per_image
            ]
        )
        cared, weights, distance, kernel = targets[:, :4].unbind(1)
        text = weights > 0
        weights = weights * cared
        weights = weights * (weights > 0).sum() / weights.sum().clamp(min=1e-6)
        background = cared * ~text
        class_weight, prior_weight, direction_weight = self.loss_weights

        errors = F.binary_cross_entropy_with_logits(logits[:, 0], text.float(), reduction="none")
        losses = {"loss_ibm_class": class_weight * hard_example_mean(errors, weights, background)}
        if self.prior == "distance_field":
            errors = (logits[:, 1].sigmoid() - distance).square()
            prior_loss = hard_example_mean(errors, weights, background)
            losses["loss_ibm_direction"] = direction_weight * _direction_loss(
                logits[:, 2:], targets[:, 4:], weights, background
            )
        elif self.prior == "probability_map":
            errors = F.binary_cross_entropy_with_logits(logits[:, 1], kernel, reduction="none")
            prior_loss = hard_example_mean(errors, weights * kernel, cared * (1 - kernel))
        else:
            prior_loss = _dice_loss(logits[:, 1].sigmoid() * cared, kernel * cared)
        return losses | {"loss_ibm_prior": prior_weight * prior_loss}

    def contours(
        self, priors: FeatureMap, images: Tensor, num_points: int
    ) -> tuple[Tensor, Tensor]:
        """The contour (N, num_points, 2) in pixels of each word of ``images``, and its image."""
        settings = Contours(self.stride, self.threshold, self.min_score, num_points)
        sizes = [priors.image_sizes[index] for index in images.tolist()]
        traced = trace_contours(priors.tensor[images, :2].contiguous(), sizes, settings)[:2]
        contours, index = (torch.from_numpy(each).to(images.device) for each in traced)
        return contours, images[index]


def _direction_loss(
    predicted: Tensor, target: Tensor, weights: Tensor, background: Tensor
) -> Tensor:
    """Squared error everywhere, and the angle inside words."""
    squared = (predicted - target).square().sum(1)
    lengths = (predicted.square().sum(1) + 1e-4).sqrt()
    angle = target.square().sum(1) - (predicted * target).sum(1) / lengths
    inside = ((squared + angle) * weights).sum() / weights.sum().clamp(min=1)
    return inside + (squared * background).sum() / background.sum().clamp(min=1)


def _dice_loss(predicted: Tensor, target: Tensor) -> Tensor:
    return 1 - (2 * (predicted * target).sum() + 1) / (predicted.square().sum() + target.sum() + 1)
