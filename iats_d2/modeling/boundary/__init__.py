from .brm import BoundaryRefinement
from .detector import BoundaryDetector
from .ibm import InitialBoundary
from .masks import MaskBoundaries
from .refiner import ContourRefiner
from .rem import ReadingOrderEstimation

__all__ = [
    "BoundaryDetector",
    "BoundaryRefinement",
    "ContourRefiner",
    "InitialBoundary",
    "MaskBoundaries",
    "ReadingOrderEstimation",
]
