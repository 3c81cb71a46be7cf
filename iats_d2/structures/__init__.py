"""
Fields that ``Instances`` can index, move and concatenate, and the geometry under them.

Points are (x, y) in Detectron2's convention: y runs down, and pixel i has its centre at i + 0.5.
"""

from .boundaries import TextBoundaries
from .character_boxes import CharacterBoxes
from .charset import PRINTABLE_ASCII, Charset
from .maps import FeatureMap, PixelPyramid
from .transcripts import LAYOUTS, STACKED, Transcripts

__all__ = [
    "LAYOUTS",
    "PRINTABLE_ASCII",
    "STACKED",
    "CharacterBoxes",
    "Charset",
    "FeatureMap",
    "PixelPyramid",
    "TextBoundaries",
    "Transcripts",
]
