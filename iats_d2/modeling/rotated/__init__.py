from .heads import VTIROIHeads
from .rpn import TextRPN

__all__ = ["TextRPN", "VTIROIHeads"]
