from collections.abc import Mapping, Sequence
from typing import Any

from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import BACKBONE_REGISTRY, Backbone
from torch import Tensor, nn
from torch.nn import functional as F

from ..layers import conv_norm_relu


class FusedBackbone(Backbone):
    """
    Fuses a backbone's levels top-down into the finest, then separates one map for each task.

    Args:
        in_features: the levels of ``bottom_up``, fine to coarse.
        channels: the top-down path's width at each level.
        out_channels: the name and width of each output, such as ``{"detection": 32}``.
    """

    @configurable
    def __init__(
        self,
        *,
        bottom_up: Backbone,
        in_features: Sequence[str],
        channels: Sequence[int],
        out_channels: Mapping[str, int],
    ) -> None:
        super().__init__()
        shapes = [bottom_up.output_shape()[name] for name in in_features]
        self.bottom_up = bottom_up
        self.in_features = in_features
        self.laterals = nn.ModuleList(
            conv_norm_relu(shape.channels, width, 1)
            for shape, width in zip(shapes, channels, strict=True)
        )
        self.top_down = nn.ModuleList(
            nn.Sequential(conv_norm_relu(coarse, coarse), conv_norm_relu(coarse, fine, 1))
            for fine, coarse in zip(channels, channels[1:], strict=False)
        )
        self.tasks = nn.ModuleDict(
            {name: conv_norm_relu(channels[0], width) for name, width in out_channels.items()}
        )
        self._coarsest_stride = shapes[-1].stride
        self._shapes = {
            name: ShapeSpec(channels=width, stride=shapes[0].stride)
            for name, width in out_channels.items()
        }

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: ShapeSpec) -> dict[str, Any]:
        fusion = cfg.MODEL.FUSION
        out_channels = {"detection": fusion.DETECTION_CHANNELS}
        if cfg.MODEL.IATS.READ and cfg.MODEL.READER.SOURCE == "features":
            out_channels["recognition"] = fusion.RECOGNITION_CHANNELS
        return {
            "bottom_up": BACKBONE_REGISTRY.get(fusion.BOTTOM_UP)(cfg, input_shape),
            "in_features": fusion.IN_FEATURES,
            "channels": fusion.CHANNELS,
            "out_channels": out_channels,
        }

    @property
    def size_divisibility(self) -> int:
        return self._coarsest_stride

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        levels = self.bottom_up(images)
        *finer, fused = (
            lateral(levels[name])
            for name, lateral in zip(self.in_features, self.laterals, strict=True)
        )
        for level, step in zip(reversed(finer), reversed(self.top_down), strict=True):
            fused = level + F.interpolate(step(fused), scale_factor=2.0)
        return {name: task(fused) for name, task in self.tasks.items()}

    def output_shape(self) -> dict[str, ShapeSpec]:
        return self._shapes


@BACKBONE_REGISTRY.register()
def build_fused_backbone(cfg: CfgNode, input_shape: ShapeSpec) -> FusedBackbone:
    return FusedBackbone(cfg, input_shape)
