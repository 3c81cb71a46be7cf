"""Max pooling of rotated regions into upright grids."""

from torch import Tensor, nn


def rotated_roi_pool(
    input: Tensor, rois: Tensor, output_size: int | tuple[int, int], spatial_scale: float = 1.0
) -> Tensor:
    """Cuts each region into bins and takes each bin's maximum.

    A bin holds the cell under its centre and every cell whose centre is inside it. The output is
    oriented as that of Detectron2's ``ROIAlignRotated``. Zeros fill bins that hold no cell, and
    regions with a non-finite number, a negative side or a batch index out of range.

    Args:
        input: (N, C, H, W). It is copied first unless it is channels-last.
        rois: (K, 6), each a batch index and a box. They get no gradient.
        output_size: the bins' (rows, columns), or one number for both.
        spatial_scale: cells of ``input`` per unit of the boxes, such as 1/4 at stride 4.

    Returns:
        (K, C, rows, columns), channels-last, in the dtype of ``input``.
    """
    from .library import operators

    rows, columns = (output_size, output_size) if isinstance(output_size, int) else output_size
    pooled, _ = operators.rotated_roi_pool(input, rois.detach(), rows, columns, spatial_scale)
    return pooled


class RotatedROIPool(nn.Module):
    """See :func:`rotated_roi_pool`."""

    def __init__(self, output_size: int | tuple[int, int], spatial_scale: float) -> None:
        super().__init__()
        self.output_size = output_size
        self.spatial_scale = spatial_scale

    def forward(self, input: Tensor, rois: Tensor) -> Tensor:
        return rotated_roi_pool(input, rois, self.output_size, self.spatial_scale)

    def extra_repr(self) -> str:
        return f"output_size={self.output_size}, spatial_scale={self.spatial_scale}"
