from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import BACKBONE_REGISTRY, Backbone, build_backbone
from torch import Tensor, nn

from ...config import plugin_defaults
from ...errors import InputError
from ..layers import conv_norm_relu

_RESNET_LEVELS = ["res2", "res3", "res4", "res5"]


class FusedBackbone(Backbone):
    """
    Fuses a backbone's levels top-down into the finest, then separates one map for each task.

    Args:
        in_features: the levels of ``bottom_up``, fine to coarse.
        channels: the top-down path's width at each level.
        out_channels: the name and width of each output, such as ``{"detection": 32}``. The fused
            levels above the finest are outputs too, under their own names.
        deconvolution: upsample by a learnt filter, as VTI does, and not by repetition.
    """

    @configurable
    def __init__(
        self,
        *,
        bottom_up: Backbone,
        in_features: Sequence[str],
        channels: Sequence[int],
        out_channels: Mapping[str, int],
        deconvolution: bool = False,
    ) -> None:
        super().__init__()
        shapes = [bottom_up.output_shape()[name] for name in in_features]
        self.bottom_up = bottom_up
        self.in_features = in_features
        self.laterals = nn.ModuleList(
            conv_norm_relu(shape.channels, width, 1)
            for shape, width in zip(shapes, channels, strict=True)
        )
        self.smooth = nn.ModuleList(conv_norm_relu(width, width) for width in channels[1:])
        self.upsample = nn.ModuleList(
            _upsampling(coarse, fine, deconvolution) for fine, coarse in pairwise(channels)
        )
        self.tasks = nn.ModuleDict(
            {name: conv_norm_relu(channels[0], width) for name, width in out_channels.items()}
        )
        self._size_divisibility = max(shapes[-1].stride, bottom_up.size_divisibility)
        self._shapes = {
            name: ShapeSpec(channels=width, stride=shapes[0].stride)
            for name, width in out_channels.items()
        } | {
            name: ShapeSpec(channels=width, stride=shape.stride)
            for name, width, shape in list(zip(in_features, channels, shapes, strict=True))[1:]
        }

    @classmethod
    def from_config(cls, cfg: CfgNode, bottom_up: Backbone) -> dict[str, Any]:
        fusion = cfg.MODEL.FUSION
        out_channels = {"detection": fusion.DETECTION_CHANNELS}
        if cfg.MODEL.IATS.READ and cfg.MODEL.READER.SOURCE == "recognition":
            out_channels["recognition"] = fusion.RECOGNITION_CHANNELS
        levels = _levels(bottom_up.output_shape(), fusion.IN_FEATURES, len(fusion.CHANNELS))
        return {
            "bottom_up": bottom_up,
            "in_features": levels,
            "channels": fusion.CHANNELS[: len(levels)],
            "out_channels": out_channels,
            "deconvolution": fusion.DECONVOLUTION,
        }

    @property
    def size_divisibility(self) -> int:
        return self._size_divisibility

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        levels = self.bottom_up(images.contiguous(memory_format=torch.channels_last))
        names, outputs = self.in_features, {}
        fused = self.laterals[-1](levels[names[-1]])
        for index in reversed(range(len(names) - 1)):
            outputs[names[index + 1]] = smoothed = self.smooth[index](fused)
            fused = self.laterals[index](levels[names[index]]) + self.upsample[index](smoothed)
        return outputs | {name: task(fused) for name, task in self.tasks.items()}

    def output_shape(self) -> dict[str, ShapeSpec]:
        return self._shapes


def _levels(shapes: Mapping[str, ShapeSpec], wanted: Sequence[str], limit: int) -> list[str]:
    """The ``wanted`` levels, or if those are left as timm's, at most ``limit`` of the finest."""
    levels = list(wanted)
    if levels == list(plugin_defaults().MODEL.FUSION.IN_FEATURES):
        levels = sorted(shapes, key=lambda name: shapes[name].stride)[:limit]
    strides = {name: shape.stride for name, shape in shapes.items()}
    if not (
        0 < len(levels) <= limit
        and strides.keys() >= set(levels)
        and all(strides[coarse] == 2 * strides[fine] for fine, coarse in pairwise(levels))
    ):
        raise InputError(
            f"MODEL.FUSION.IN_FEATURES must name levels at doubling strides among {strides}, "
            "and MODEL.FUSION.CHANNELS must have a width for each"
        )
    return levels


def _with_all_resnet_levels(cfg: CfgNode) -> CfgNode:
    """Detectron2's defaults are those of C4: they give a ResNet one level, and an FPN none."""
    cfg = cfg.clone()
    if list(cfg.MODEL.RESNETS.OUT_FEATURES) == ["res4"]:
        cfg.MODEL.RESNETS["OUT_FEATURES"] = _RESNET_LEVELS
    cfg.MODEL.FPN["IN_FEATURES"] = cfg.MODEL.FPN.IN_FEATURES or cfg.MODEL.RESNETS.OUT_FEATURES
    return cfg


def _upsampling(in_channels: int, out_channels: int, deconvolution: bool) -> nn.Sequential:
    layers = conv_norm_relu(in_channels, out_channels, 1)
    if deconvolution:
        layers[0] = nn.ConvTranspose2d(in_channels, out_channels, 2, stride=2, bias=False)
        return layers
    return layers.append(nn.Upsample(scale_factor=2))


@BACKBONE_REGISTRY.register()
def build_fused_backbone(cfg: CfgNode, input_shape: ShapeSpec) -> FusedBackbone:
    build = BACKBONE_REGISTRY.get(cfg.MODEL.FUSION.BOTTOM_UP)
    return FusedBackbone(cfg, build(_with_all_resnet_levels(cfg), input_shape))


def build_detection_backbone(cfg: CfgNode) -> Backbone:
    """``MODEL.BACKBONE.NAME``, with its levels fused unless it has ``detection`` features."""
    backbone = build_backbone(_with_all_resnet_levels(cfg))
    return backbone if "detection" in backbone.output_shape() else FusedBackbone(cfg, backbone)
