"""Importing this package registers its components with Detectron2."""

from .backbone import FusedBackbone, TimmBackbone
from .boundary import MaskBoundaries
from .meta_arch import IATS
from .rcnn import TextRCNN
from .reading import (
    TEXT_RECOGNIZER_REGISTRY,
    TEXT_SAMPLER_REGISTRY,
    TPS,
    AttentionRecognizer,
    CTCRecognizer,
    Reader,
    Recognizer,
    Sampler,
)
from .roi_heads import TextROIHeads
from .rotated import TextRPN, VTIROIHeads
from .text_head import TextHead

__all__ = [
    "IATS",
    "TEXT_RECOGNIZER_REGISTRY",
    "TEXT_SAMPLER_REGISTRY",
    "TPS",
    "AttentionRecognizer",
    "CTCRecognizer",
    "FusedBackbone",
    "MaskBoundaries",
    "Reader",
    "Recognizer",
    "Sampler",
    "TextHead",
    "TextRCNN",
    "TextROIHeads",
    "TextRPN",
    "TimmBackbone",
    "VTIROIHeads",
]
