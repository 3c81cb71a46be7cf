from typing import Any

from detectron2.config import CfgNode
from detectron2.layers import ShapeSpec
from detectron2.modeling import ROI_HEADS_REGISTRY, StandardROIHeads

from ..errors import InputError
from .rcnn import require_text_rcnn
from .text_head import TextHead


@ROI_HEADS_REGISTRY.register()
class TextROIHeads(TextHead, StandardROIHeads):
    """Detectron2's standard heads and a ``TextHead`` in one module, with the arguments of both."""

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: dict[str, ShapeSpec]) -> dict[str, Any]:
        require_text_rcnn(cfg)
        if not cfg.MODEL.ROI_BOX_HEAD.NAME:
            raise InputError("for a C4 config, leave MODEL.ROI_HEADS.NAME as Res5ROIHeads")
        stock = super(TextHead, cls).from_config(cfg, input_shape)
        return stock | super().from_config(cfg, input_shape)
