from collections.abc import Sequence
from typing import Any

from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import BACKBONE_REGISTRY, Backbone
from torch import Tensor, nn

from ...errors import InputError
from .convolutions import DeformableConv, Float32Conv


class TimmBackbone(Backbone):
    """A timm network's levels from stride 4 on, named ``stride4``, ``stride8`` and so on."""

    @configurable
    def __init__(
        self, *, name: str, pretrained: bool = False, deformable_stages: Sequence[str] = ()
    ) -> None:
        import timm  # Slow to import, and other backbones do not need it.

        super().__init__()
        if not timm.is_model(name):
            raise InputError(f"MODEL.TIMM.NAME: timm has no model {name!r}")
        self.body: Any = timm.create_model(
            name, pretrained=pretrained, features_only=True, out_indices=(-4, -3, -2, -1)
        )
        unknown = set(deformable_stages) - dict(self.body.named_children()).keys()
        if unknown:
            raise InputError(f"MODEL.TIMM.DEFORMABLE_STAGES: {name} has no {sorted(unknown)}")
        for path, module in list(self.body.named_modules()):
            if type(module) is not nn.Conv2d:
                continue
            if path.split(".")[0] in deformable_stages and module.kernel_size == (3, 3):
                self.body.set_submodule(path, DeformableConv(module))
            elif module.groups == module.in_channels > 1:
                self.body.set_submodule(path, Float32Conv(module))

        levels: Any = self.body.feature_info
        self._shapes = {
            f"stride{stride}": ShapeSpec(channels=channels, stride=stride)
            for channels, stride in zip(levels.channels(), levels.reduction(), strict=True)
        }

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return {
            "name": cfg.MODEL.TIMM.NAME,
            "pretrained": cfg.MODEL.TIMM.PRETRAINED and not cfg.MODEL.WEIGHTS,
            "deformable_stages": cfg.MODEL.TIMM.DEFORMABLE_STAGES,
        }

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return dict(zip(self._shapes, self.body(images), strict=True))

    def output_shape(self) -> dict[str, ShapeSpec]:
        return self._shapes


@BACKBONE_REGISTRY.register()
def build_timm_backbone(cfg: CfgNode, input_shape: ShapeSpec) -> TimmBackbone:
    return TimmBackbone(cfg)
