"""Native operators on rotated boxes, for the CPU and CUDA.

A box is Detectron2's ``(cx, cy, w, h, angle)``, the angle in degrees counter-clockwise on screen.
The compiled library is loaded by the first call, so the rest of the package works without it.
"""

from .boxes import inclined_nms, rotated_iou
from .pooling import RotatedROIPool, rotated_roi_pool

__all__ = ["RotatedROIPool", "inclined_nms", "rotated_iou", "rotated_roi_pool"]
