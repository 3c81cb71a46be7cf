from collections.abc import Sequence

import numpy as np
import torch
from detectron2.structures import Boxes, RotatedBoxes
from torch import Tensor
from torch.nn import functional as F

from . import polylines
from .field import TensorField
from .sides import split_sides
from .views import NUM_VIEWS, REVERSED, SWAPPED, TRANSPOSED

# The axes of rotated boxes lie from here to 180° on, around VTI's anchors.
_FIRST_AXIS = -45


def axis_angles(degrees: Tensor) -> Tensor:
    """Angles modulo 180°, in [-45, 135)."""
    return (degrees - _FIRST_AXIS) % 180 + _FIRST_AXIS


class TextBoundaries(TensorField):
    """
    Outlines of words in reading order, as a tensor (N, K, 2).

    The first K/2 points run along the top of the letters from the first letter to the last, and
    the rest come back along the bottom. Clockwise on screen is ordinary text at any angle;
    counter-clockwise is mirrored text.
    """

    def __init__(self, tensor: Tensor) -> None:
        if tensor.dim() != 3 or tensor.shape[1] < 4 or tensor.shape[1] % 2 or tensor.shape[2] != 2:
            raise ValueError(f"expected (N, K, 2) with an even K >= 4, got {tuple(tensor.shape)}")
        super().__init__(tensor)

    @classmethod
    def from_sides(cls, top: Tensor, bottom: Tensor) -> "TextBoundaries":
        """Both sides are (N, K/2, 2) and start at the first letter."""
        return cls(torch.cat([top, bottom.flip(1)], dim=1))

    @classmethod
    def from_polygons(cls, polygons: Sequence[np.ndarray], num_points: int) -> "TextBoundaries":
        """Resample (P, 2) polygons in reading order, each with any number of points."""
        if len(polygons) == 0:
            return cls(torch.zeros(0, num_points, 2))
        sides = polylines.stack_ragged([side for p in polygons for side in split_sides(p)])
        sides = polylines.resample(sides, num_points // 2)
        return cls.from_sides(sides[0::2], sides[1::2])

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

    @property
    def num_points(self) -> int:
        return self.tensor.shape[1]

    def sides(self) -> tuple[Tensor, Tensor]:
        """The top and the bottom, each (N, K/2, 2) from the first letter."""
        top, bottom = self.tensor.chunk(2, dim=1)
        return top, bottom.flip(1)

    def corners(self) -> Tensor:
        """(N, 4, 2): the top's start and end, then the bottom's end and start."""
        half = self.num_points // 2
        return self.tensor[:, [0, half - 1, half, -1]]

    def centre_lines(self) -> Tensor:
        top, bottom = self.sides()
        return (top + bottom) / 2

    def heights(self) -> Tensor:
        top, bottom = self.sides()
        return (top - bottom).norm(dim=-1).mean(1)

    def aspects(self) -> Tensor:
        """Length along the word over its height."""
        lengths = polylines.segment_lengths(self.centre_lines()).sum(1)
        return lengths / self.heights().clamp(min=1e-3)

    def outward_frames(self) -> tuple[Tensor, Tensor]:
        """At each point, unit vectors (N, K, 2) along the word and away from its other side."""
        top, bottom = self.sides()
        along = F.normalize(torch.gradient((top + bottom) / 2, dim=1)[0], dim=-1)
        up = F.normalize(top - bottom, dim=-1)
        return self.from_sides(along, along).tensor, self.from_sides(up, -up).tensor

    def angles(self) -> Tensor:
        """The reading direction in degrees, counter-clockwise on screen, in (-180, 180]."""
        centre_lines = self.centre_lines()
        dx, dy = (centre_lines[:, -1] - centre_lines[:, 0]).unbind(-1)
        angles = torch.atan2(-dy, dx).rad2deg()
        return torch.where(angles <= -180, 180.0, angles)

    def letter_axes(self, stacked: Tensor) -> tuple[Tensor, Tensor]:
        """Unit vectors (N, 2) to the letters' own right and top; ``stacked`` words run down."""
        along, outward = (
            F.normalize(frame[:, : self.num_points // 2].sum(1), dim=1)
            for frame in self.outward_frames()
        )
        stacked = stacked[:, None]
        return torch.where(stacked, outward, along), torch.where(stacked, -along, outward)

    def mirrored(self) -> Tensor:
        return polylines.signed_areas(self.tensor) < 0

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

    def scaled(self, scales: Tensor) -> "TextBoundaries":
        """Multiply by (x, y) factors: (2,) for all words or (N, 2) for each."""
        return TextBoundaries(self.tensor * scales[..., None, :])

    def viewed(self, views: Tensor) -> "TextBoundaries":
        """Each word in one of its eight orders (N,); see ``structures.views``."""

        def where(bit: int, changed: Tensor, unchanged: Tensor) -> Tensor:
            return torch.where((views & bit).bool()[:, None, None], changed, unchanged)

        top, bottom = self.sides()
        steps = torch.linspace(0, 1, top.shape[1], device=self.device)[:, None]
        top, bottom = (
            where(TRANSPOSED, top[:, :1].lerp(bottom[:, :1], steps), top),
            where(TRANSPOSED, top[:, -1:].lerp(bottom[:, -1:], steps), bottom),
        )
        top, bottom = where(REVERSED, top.flip(1), top), where(REVERSED, bottom.flip(1), bottom)
        return self.from_sides(where(SWAPPED, bottom, top), where(SWAPPED, top, bottom))

    def in_all_views(self) -> "TextBoundaries":
        """Each word in its eight orders in turn, as N * 8 words."""
        views = torch.arange(NUM_VIEWS, device=self.device).repeat(len(self))
        return TextBoundaries(self.tensor.repeat_interleave(NUM_VIEWS, 0)).viewed(views)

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

    def extended(self, overruns: Tensor) -> "TextBoundaries":
        """Longer by ``overruns`` (N, 2) text heights before the start and past the end."""
        shares = torch.linspace(0, 1, self.num_points // 2, device=self.device)
        forward = (-overruns[:, :1]).lerp(overruns[:, 1:], shares)
        offsets = F.pad(forward[..., None], (0, 1))
        return self.moved(self.from_sides(offsets, offsets).tensor)

    def moved(self, offsets: Tensor, min_height: float = 0) -> "TextBoundaries":
        """Move by (N, K, 2) offsets, in text heights along the two ``outward_frames``."""
        along, outward = self.outward_frames()
        steps = offsets[..., :1] * along + offsets[..., 1:] * outward
        return TextBoundaries(
            self.tensor + steps * self.heights().clamp(min=min_height)[:, None, None]
        )

    def __repr__(self) -> str:
        return f"TextBoundaries({len(self)} words of {self.num_points} points)"
