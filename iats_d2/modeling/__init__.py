"""Importing this package registers its components with Detectron2."""

from .backbone import FusedBackbone, TimmBackbone
from .meta_arch import IATS
from .reading import TEXT_RECOGNIZER_REGISTRY, TEXT_SAMPLER_REGISTRY, Reader

__all__ = [
    "IATS",
    "TEXT_RECOGNIZER_REGISTRY",
    "TEXT_SAMPLER_REGISTRY",
    "FusedBackbone",
    "Reader",
    "TimmBackbone",
]
