"""Importing this package registers its components with Detectron2."""

from .backbone import FusedBackbone, TimmBackbone
from .boundary import MaskBoundaries
from .meta_arch import IATS
from .rcnn import TextRCNN
from .reading import TEXT_RECOGNIZER_REGISTRY, TEXT_SAMPLER_REGISTRY, Reader
from .roi_heads import TextROIHeads
from .rotated import TextRPN, VTIROIHeads

__all__ = [
    "IATS",
    "TEXT_RECOGNIZER_REGISTRY",
    "TEXT_SAMPLER_REGISTRY",
    "FusedBackbone",
    "MaskBoundaries",
    "Reader",
    "TextRCNN",
    "TextROIHeads",
    "TextRPN",
    "TimmBackbone",
    "VTIROIHeads",
]
