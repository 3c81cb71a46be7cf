from .reader import Reader
from .recognizers import TEXT_RECOGNIZER_REGISTRY, AttentionRecognizer, CTCRecognizer, Recognizer
from .samplers import DSM, TEXT_SAMPLER_REGISTRY, TPS, BezierAlign, MaskedROI, Sampler

__all__ = [
    "DSM",
    "TEXT_RECOGNIZER_REGISTRY",
    "TEXT_SAMPLER_REGISTRY",
    "TPS",
    "AttentionRecognizer",
    "BezierAlign",
    "CTCRecognizer",
    "MaskedROI",
    "Reader",
    "Recognizer",
    "Sampler",
]
