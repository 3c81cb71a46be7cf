"""
Fields that ``Instances`` can index, move and concatenate, and the maps that words are sampled from.
"""

from ..characters import LATIN, PRINTABLE_ASCII, UNKNOWN_CHARACTER
from ..pipeline.words import LAYOUTS, STACKED
from .boundaries import TextBoundaries
from .character_boxes import CharacterBoxes
from .charset import Charset
from .maps import FeatureMap, PixelPyramid
from .transcripts import Transcripts

__all__ = [
    "LATIN",
    "LAYOUTS",
    "PRINTABLE_ASCII",
    "STACKED",
    "UNKNOWN_CHARACTER",
    "CharacterBoxes",
    "Charset",
    "FeatureMap",
    "PixelPyramid",
    "TextBoundaries",
    "Transcripts",
]
