"""Overlap and suppression of rotated boxes.

A box with a non-finite number, or a side that is not positive, overlaps nothing.
"""

from torch import Tensor


def rotated_iou(a: Tensor, b: Tensor, max_angle: float = 90.0) -> Tensor:
    """Intersection over union of every pair of boxes. It has no gradient.

    Args:
        a: (N, 5) boxes.
        b: (M, 5) boxes.
        max_angle: pairs whose angles differ by more degrees than this, modulo 180, get 0.
            No pair differs by more than the default.

    Returns:
        (N, M), in float64 if either input is, and otherwise in float32.
    """
    from .library import operators

    return operators.rotated_iou(a.detach(), b.detach(), max_angle)


def inclined_nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float = 0.7,
    aligned_iou_threshold: float = 0.3,
    max_angle: float = 15.0,
) -> Tensor:
    """Non-maximum suppression that is strict with parallel boxes and spares crossing ones.

    Args:
        boxes: (N, 5).
        scores: (N,).
        iou_threshold: a box is dropped when its IoU with a stronger, kept box is above this.
        aligned_iou_threshold: it is also dropped above this, if the two are aligned.
        max_angle: boxes are aligned when their angles are within this many degrees, modulo 180.

    Returns:
        The int64 indices of the kept boxes, by falling score. Equal scores keep their order.
    """
    from .library import operators

    return operators.inclined_nms(
        boxes.detach(), scores.detach(), iou_threshold, aligned_iou_threshold, max_angle
    )
