from .brm import BoundaryRefinement
from .detector import BoundaryDetector
from .ibm import InitialBoundary
from .rem import ReadingOrderEstimation

__all__ = ["BoundaryDetector", "BoundaryRefinement", "InitialBoundary", "ReadingOrderEstimation"]
