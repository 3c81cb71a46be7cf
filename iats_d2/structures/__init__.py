"""
Fields that ``Instances`` can index, move and concatenate, and the geometry under them.

Points are (x, y) in Detectron2's convention: y runs down, and pixel i has its centre at i + 0.5.
"""

from .boundaries import TextBoundaries
from .character_boxes import CharacterBoxes
from .charset import LATIN, PRINTABLE_ASCII, UNKNOWN_CHARACTER, Charset
from .maps import FeatureMap, PixelPyramid
from .transcripts import LAYOUTS, STACKED, Transcripts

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
