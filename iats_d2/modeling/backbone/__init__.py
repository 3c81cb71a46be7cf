from .fusion import FusedBackbone
from .timm_backbone import TimmBackbone

__all__ = ["FusedBackbone", "TimmBackbone"]
