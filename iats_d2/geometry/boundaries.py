from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from . import polylines
from .arrays import Array, flip, lerp, linspace, namespace, norm, normalize
from .sides import split_sides
from .views import NUM_VIEWS, REVERSED, SWAPPED, TRANSPOSED

# In heights a character: no text is narrower, unless it is labelled across its reading order.
MIN_ADVANCE = 0.12


class Boundaries:
    """
    Outlines of words in reading order, as ``points`` (N, K, 2).

    The first K/2 points run along the top of the letters from the first letter to the last, and
    the rest come back along the bottom. Clockwise on screen is ordinary text at any angle;
    counter-clockwise is mirrored text.
    """

    def __init__(self, points: Array) -> None:
        self._points = points

    @classmethod
    def from_sides(cls, top: Array, bottom: Array) -> Self:
        """Both sides are (N, K/2, 2) and start at the first letter."""
        return cls(namespace(top).concatenate([top, flip(bottom)], 1))

    @classmethod
    def from_polygons(cls, polygons: Sequence[np.ndarray], num_points: int) -> Self:
        """Resample (P, 2) polygons in reading order, each with any number of points."""
        if len(polygons) == 0:
            return cls(np.zeros((0, num_points, 2), np.float32))
        sides = polylines.stack_ragged([side for p in polygons for side in split_sides(p)])
        sides = polylines.resample(sides, num_points // 2)
        return cls.from_sides(sides[0::2], sides[1::2])

    @classmethod
    def from_rectangles(
        cls, middles: np.ndarray, along: np.ndarray, down: np.ndarray, num_points: int
    ) -> Self:
        """From their ``middles`` (N,) and sides, (N,) or one for all, as complex numbers."""
        centres = middles + along * np.linspace(-0.5, 0.5, num_points // 2)[:, None]
        points = np.concatenate([centres - down / 2, centres[::-1] + down / 2]).T
        return cls(np.stack([points.real, points.imag], -1).astype(np.float32))

    @property
    def points(self) -> Array:
        return self._points

    @property
    def num_points(self) -> int:
        return int(self.points.shape[1])

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.points[[rows] if isinstance(rows, int) else rows])

    def sides(self) -> tuple[Array, Array]:
        """The top and the bottom, each (N, K/2, 2) from the first letter."""
        half = self.num_points // 2
        return self.points[:, :half], flip(self.points[:, half:])

    def corners(self) -> Array:
        """(N, 4, 2): the top's start and end, then the bottom's end and start."""
        half = self.num_points // 2
        return self.points[:, [0, half - 1, half, -1]]

    def centre_lines(self) -> Array:
        top, bottom = self.sides()
        return (top + bottom) / 2

    def middles(self) -> Array:
        """(N, 2): halfway along each centre line."""
        centre_lines = self.centre_lines()
        count = centre_lines.shape[1]
        return (centre_lines[:, count // 2] + centre_lines[:, (count - 1) // 2]) / 2

    def directions(self) -> Array:
        """Unit vectors (N, 2) from each word's start to its end."""
        centre_lines = self.centre_lines()
        return normalize(centre_lines[:, -1] - centre_lines[:, 0])

    def heights(self) -> Array:
        top, bottom = self.sides()
        return norm(top - bottom).sum(1) / (self.num_points // 2)

    def aspects(self) -> Array:
        """Length along the word over its height."""
        lengths = polylines.segment_lengths(self.centre_lines()).sum(1)
        return lengths / self.heights().clip(min=1e-3)

    def outward_frames(self) -> tuple[Array, Array]:
        """At each point, unit vectors (N, K, 2) along the word and away from its other side."""
        along, up = self._frames()
        return self.from_sides(along, along).points, self.from_sides(up, -up).points

    def _frames(self) -> tuple[Array, Array]:
        top, bottom = self.sides()
        centres = top + bottom
        padded = namespace(top).concatenate([centres[:, :1], centres, centres[:, -1:]], 1)
        return normalize(padded[:, 2:] - padded[:, :-2]), normalize(top - bottom)

    def angles(self) -> Array:
        """The reading direction in degrees, counter-clockwise on screen, in (-180, 180]."""
        xp, directions = namespace(self.points), self.directions()
        angles = xp.rad2deg(xp.arctan2(-directions[:, 1], directions[:, 0]))
        return xp.where(angles <= -180, 180.0, angles)

    def letter_axes(self, stacked: Array) -> tuple[Array, Array]:
        """Unit vectors (N, 2) to the letters' own right and top; ``stacked`` words run down."""
        along, up = (normalize(frame.sum(1)) for frame in self._frames())
        xp, stacked = namespace(along), stacked[:, None]
        return xp.where(stacked, up, along), xp.where(stacked, -along, up)

    def mirrored(self) -> Array:
        return polylines.signed_areas(self.points) < 0

    def scaled(self, scales: Array) -> Self:
        """Multiply by (x, y) factors: (2,) for all words or (N, 2) for each."""
        return type(self)(self.points * scales[..., None, :])

    def viewed(self, views: Array) -> Self:
        """Each word in one of its eight orders (N,); see ``geometry.views``."""

        def where(bit: int, changed: Array, unchanged: Array) -> Array:
            return namespace(views).where(((views & bit) > 0)[:, None, None], changed, unchanged)

        top, bottom = self.sides()
        steps = linspace(0, 1, top.shape[1], top)[:, None]
        top, bottom = (
            where(TRANSPOSED, lerp(top[:, :1], bottom[:, :1], steps), top),
            where(TRANSPOSED, lerp(top[:, -1:], bottom[:, -1:], steps), bottom),
        )
        top, bottom = where(REVERSED, flip(top), top), where(REVERSED, flip(bottom), bottom)
        return self.from_sides(where(SWAPPED, bottom, top), where(SWAPPED, top, bottom))

    def in_all_views(self) -> Self:
        """Each word in its eight orders in turn, as N * 8 words."""
        rows = namespace(self.points).arange(len(self) * NUM_VIEWS, device=self.points.device)
        return self[rows // NUM_VIEWS].viewed(rows % NUM_VIEWS)

    def extended(self, overruns: Array) -> Self:
        """Longer by ``overruns`` (N, 2) text heights before the start and past the end."""
        xp, shares = namespace(overruns), linspace(0, 1, self.num_points // 2, self.points)
        forward = lerp(-overruns[:, :1], overruns[:, 1:], shares)
        offsets = xp.stack([forward, xp.zeros_like(forward)], -1)
        return self.moved(self.from_sides(offsets, offsets).points)

    def moved(self, offsets: Array, min_height: float = 0) -> Self:
        """Move by (N, K, 2) offsets, in text heights along the two ``outward_frames``."""
        along, outward = self.outward_frames()
        steps = offsets[..., :1] * along + offsets[..., 1:] * outward
        return type(self)(self.points + steps * self.heights().clip(min=min_height)[:, None, None])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self)} words of {self.num_points} points)"
