from collections.abc import Sequence
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import build_box_head
from torch import Tensor, nn

from ...errors import InputError
from ...ops import RotatedROIPool
from .boxes import AxisBoxTransform


class RotatedBoxHead(nn.Module):
    """
    Rotation ROI max pooling, then whether each box holds a word and where that word lies.

    Args:
        head: any of Detectron2's box heads, for the pooler's output.
        context: how far the pooled region reaches past a box on every side, in its heights. A
            box cannot grow to an end that it does not see.
    """

    @configurable
    def __init__(
        self, *, pooler: RotatedROIPool, head: nn.Module, context: float, weights: Sequence[float]
    ) -> None:
        super().__init__()
        if len(weights) != 5:
            raise InputError("VTIROIHeads needs five MODEL.ROI_BOX_HEAD.BBOX_REG_WEIGHTS")
        self.pooler = pooler
        self.head = head
        self.context = context
        self.transform = AxisBoxTransform(weights)
        shape: Any = head.output_shape
        self.predictor = nn.Linear(shape.channels * (shape.height or 1) * (shape.width or 1), 6)
        nn.init.normal_(self.predictor.weight, std=0.001)

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: ShapeSpec) -> dict[str, Any]:
        rows, columns = cfg.MODEL.VTI.POOLER_SIZE
        pooled = ShapeSpec(channels=input_shape.channels, height=rows, width=columns)
        return {
            "pooler": RotatedROIPool((rows, columns), 1 / input_shape.stride),
            "head": build_box_head(cfg, pooled),
            "context": cfg.MODEL.VTI.POOLER_CONTEXT,
            "weights": cfg.MODEL.ROI_BOX_HEAD.BBOX_REG_WEIGHTS,
        }

    def forward(
        self, features: Tensor, image_index: Tensor, boxes: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The logits (N,) and the deltas (N, 5) of ``boxes`` (N, 5)."""
        sizes = boxes[:, 2:4] + 2 * self.context * boxes[:, 3:4]
        rois = torch.cat([image_index[:, None], boxes[:, :2], sizes, boxes[:, 4:]], dim=1)
        outputs = self.predictor(self.head(self.pooler(features, rois)).flatten(1)).float()
        return outputs[:, 0], outputs[:, 1:]
