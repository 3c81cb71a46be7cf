import numpy as np
import torch
from detectron2.structures import Boxes, RotatedBoxes
from torch import Tensor

from ..geometry.boundaries import Boundaries
from .field import TensorField

# The axes of rotated boxes lie from here to 180° on, around VTI's anchors.
_FIRST_AXIS = -45


def axis_angles(degrees: Tensor) -> Tensor:
    """Angles modulo 180°, in [-45, 135)."""
    return (degrees - _FIRST_AXIS) % 180 + _FIRST_AXIS


class TextBoundaries(TensorField, Boundaries):
    """``Boundaries`` as a field of ``Instances``, whose points are a ``tensor`` (N, K, 2)."""

    def __init__(self, tensor: Tensor | np.ndarray) -> None:
        if tensor.ndim != 3 or tensor.shape[1] < 4 or tensor.shape[1] % 2 or tensor.shape[2] != 2:
            raise ValueError(f"expected (N, K, 2) with an even K >= 4, got {tuple(tensor.shape)}")
        super().__init__(torch.from_numpy(tensor) if isinstance(tensor, np.ndarray) else tensor)

    @property
    def points(self) -> Tensor:
        return self.tensor

    def numpy(self) -> Boundaries:
        return Boundaries(self.tensor.numpy(force=True))

    @classmethod
    def from_rotated_boxes(cls, boxes: Tensor, num_points: int) -> "TextBoundaries":
        """Words that run along the widths of Detectron2's rotated boxes (N, 5)."""
        radians = boxes[:, None, 4:].deg2rad()
        along = torch.cat([radians.cos(), -radians.sin()], dim=-1) * boxes[:, None, 2:3]
        down = torch.cat([radians.sin(), radians.cos()], dim=-1) * boxes[:, None, 3:4]
        steps = torch.linspace(-0.5, 0.5, num_points // 2, device=boxes.device)[:, None]
        centre_lines = boxes[:, None, :2] + steps * along
        return cls.from_sides(centre_lines - down / 2, centre_lines + down / 2)

    @classmethod
    def from_boxes(cls, boxes: Tensor, num_points: int) -> "TextBoundaries":
        """Upright words in boxes (N, 4) of (x1, y1, x2, y2)."""
        low, high = boxes.float().split(2, dim=1)
        rotated = torch.cat([(low + high) / 2, high - low, torch.zeros_like(low[:, :1])], dim=1)
        return cls.from_rotated_boxes(rotated, num_points)

    def boxes(self) -> Boxes:
        return Boxes(torch.cat([self.tensor.amin(1), self.tensor.amax(1)], dim=1))

    def rotated_boxes(self, points: Tensor | None = None) -> RotatedBoxes:
        """The boxes along each word's axis round its boundary, or round other points (N, P, 2)."""
        angles = axis_angles(self.angles())[:, None]
        turn = torch.polar(torch.ones_like(angles), angles.deg2rad())
        points = (self.tensor if points is None else points).contiguous()
        level = torch.view_as_real(torch.view_as_complex(points) * turn)
        low, high = level.amin(1), level.amax(1)
        centres = torch.view_as_real(torch.view_as_complex((low + high) / 2) / turn[:, 0])
        return RotatedBoxes(torch.cat([centres, high - low, angles], dim=1))

    def jittered(self, amount: float) -> "TextBoundaries":
        """A detector's kind of errors, with a spread of ``amount`` text heights."""
        count, half = len(self), self.num_points // 2
        position = torch.linspace(-1, 1, half, device=self.device)

        def per_side(spread: float, shape: Tensor, sides: int = 2) -> Tensor:
            return spread * torch.randn(count, sides, 1, device=self.device) * shape

        level = torch.ones_like(position)
        bow = position**2 - 1 / 3
        outward = per_side(0.8, level) + per_side(0.7, position) + per_side(0.8, bow)
        outward += 0.3 * torch.randn_like(outward)
        forward = per_side(0.7, level) + per_side(1.0, level, 1) + per_side(1.2, position, 1)
        offsets = torch.stack([forward, outward], dim=-1)
        offsets = self.from_sides(offsets[:, 0], offsets[:, 1]).tensor
        # Most boundaries are nearly right and a few are far off. A lone letter's width limits both.
        spread = amount * (0.3 + 1.4 * torch.rand(count, device=self.device))
        return self.moved(offsets * (spread * self.aspects().clamp(max=1))[:, None, None])
