"""Samplers straighten the inside of each boundary into a strip."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.utils.registry import Registry
from torch import Tensor, nn
from torch.nn import functional as F

from ...geometry.polylines import contains
from ...structures import FeatureMap, TextBoundaries
from ...structures.strips import spline_grid
from ..layers import zero_initialized

TEXT_SAMPLER_REGISTRY = Registry("TEXT_SAMPLER")
TEXT_SAMPLER_REGISTRY.__doc__ = """
Subclasses of :class:`Sampler`, built as ``cls(cfg, in_channels)``.
"""


def standardize(strips: Tensor) -> Tensor:
    """Take out each strip's own colour and contrast."""
    centred = strips - strips.mean((2, 3), keepdim=True)
    # The 1 keeps a flat strip's noise from being blown up.
    return centred * (centred.square().mean((1, 2, 3), keepdim=True) + 1).rsqrt()


class Sampler(nn.Module, ABC):
    """
    The base class of samplers. A subclass writes ``grid``, which covers the boundary and
    ``margin`` (rows, columns) of context. One that looks at the image overrides ``forward`` too.
    """

    @configurable
    def __init__(self, *, margin: tuple[int, int]) -> None:
        super().__init__()
        self.margin = (margin[0], margin[1])

    @classmethod
    def from_config(cls, cfg: CfgNode, in_channels: int) -> dict[str, Any]:
        return {"margin": cfg.MODEL.READER.MARGIN}

    def forward(
        self,
        source: FeatureMap,
        image_index: Tensor,
        boundaries: TextBoundaries,
        size: tuple[int, int],
    ) -> Tensor:
        """Strips (N, C, *size) from the images ``image_index`` (N,) of ``source``."""
        return source.sample(image_index, self.grid(boundaries, size))

    @abstractmethod
    def grid(self, boundaries: TextBoundaries, size: tuple[int, int]) -> Tensor:
        """The image's point (N, *size, 2) under each cell of each strip."""

    def shares(self, size: tuple[int, int], device: torch.device) -> tuple[Tensor, Tensor]:
        """How far down (h, 1, 1) and along (w, 1) the boundary each cell lies, from 0 to 1."""
        down, along = (
            (torch.arange(extent, device=device) + 0.5 - margin) / (extent - 2 * margin)
            for extent, margin in zip(size, self.margin, strict=True)
        )
        return down[:, None, None], along[:, None]


@TEXT_SAMPLER_REGISTRY.register()
class MaskedROI(Sampler):
    """The word's upright bounding box, blank outside its boundary. It straightens nothing."""

    def grid(self, boundaries: TextBoundaries, size: tuple[int, int]) -> Tensor:
        down, along = self.shares(size, boundaries.device)
        low, high = boundaries.boxes().tensor[:, None, None].split(2, dim=-1)
        return low + (high - low) * torch.cat(torch.broadcast_tensors(along, down), dim=-1)

    def forward(
        self,
        source: FeatureMap,
        image_index: Tensor,
        boundaries: TextBoundaries,
        size: tuple[int, int],
    ) -> Tensor:
        grid = self.grid(boundaries, size)
        strips = source.sample(image_index, grid)
        inside = contains(boundaries.tensor, grid.flatten(1, 2)).view(-1, 1, *size)
        # Blank is the word's own mean, which standardising makes 0, for pixels as for features.
        mean = (strips * inside).sum((2, 3), True) / inside.sum((2, 3), True).clamp(min=1)
        return torch.where(inside, strips, mean)


@TEXT_SAMPLER_REGISTRY.register()
class BezierAlign(Sampler):
    """Between the two cubic Bezier curves that best fit the top and the bottom."""

    def grid(self, boundaries: TextBoundaries, size: tuple[int, int]) -> Tensor:
        down, along = self.shares(size, boundaries.device)
        steps = torch.linspace(0, 1, boundaries.num_points // 2, device=boundaries.device)[:, None]
        degree = min(3, len(steps) - 1)
        powers = torch.arange(degree + 1, device=steps.device)
        with torch.autocast(steps.device.type, enabled=False):
            # Bernstein's basis but for its constants, which the least-squares fit absorbs.
            fitted, wanted = (t**powers * (1 - t) ** (degree - powers) for t in (steps, along))
            top, bottom = (wanted @ fitted.pinverse() @ side for side in boundaries.sides())
        return top[:, None].lerp(bottom[:, None], down)


@TEXT_SAMPLER_REGISTRY.register()
class TPS(Sampler):
    """Along the thin-plate spline through the boundary's points."""

    def grid(self, boundaries: TextBoundaries, size: tuple[int, int]) -> Tensor:
        return spline_grid(boundaries, size, self.margin)


@TEXT_SAMPLER_REGISTRY.register()
class DSM(TPS):
    """
    The dynamic sampling module (Eq. 16-18): TPS, with offsets that only the recogniser teaches.

    Args:
        stride: offsets are predicted at every this many cells, and interpolated.
        scale: the largest offset, as a share of the word's size.
        in_strip_frame: offsets run along and across the word, in text heights, so that they turn
            with it, as strips of pixels need. Otherwise they are the paper's: along the photo's
            axes, in sizes of the bounding box.
    """

    @configurable
    def __init__(
        self,
        in_channels: int,
        *,
        margin: tuple[int, int],
        channels: int,
        stride: int,
        scale: float,
        in_strip_frame: bool,
    ) -> None:
        super().__init__(margin=margin)
        self.stride = stride
        self.scale = scale
        self.in_strip_frame = in_strip_frame
        self.offset_head = nn.Sequential(
            nn.Conv2d(in_channels, channels, 3, padding=3, dilation=3),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(inplace=True),
            zero_initialized(nn.Conv2d(channels, 2, 1)),
        )

    @classmethod
    def from_config(cls, cfg: CfgNode, in_channels: int) -> dict[str, Any]:
        return super().from_config(cfg, in_channels) | {
            "in_channels": in_channels,
            "channels": cfg.MODEL.DSM.CHANNELS,
            "stride": cfg.MODEL.DSM.STRIDE,
            "scale": cfg.MODEL.DSM.SCALE,
            "in_strip_frame": cfg.MODEL.READER.SOURCE == "pixels",
        }

    def forward(
        self,
        source: FeatureMap,
        image_index: Tensor,
        boundaries: TextBoundaries,
        size: tuple[int, int],
    ) -> Tensor:
        grid = self.grid(boundaries, size)
        coarse = F.avg_pool2d(grid.permute(0, 3, 1, 2), self.stride).permute(0, 2, 3, 1)
        offsets = self.offset_head(standardize(source.sample(image_index, coarse)))
        offsets = self.scale * offsets.float().tanh().permute(0, 2, 3, 1)
        if self.in_strip_frame:
            along, down = (F.normalize(d, dim=-1) for d in torch.gradient(coarse, dim=(2, 1)))
            offsets = offsets[..., :1] * along + offsets[..., 1:] * down
            offsets = offsets * boundaries.heights()[:, None, None, None]
        else:
            extents = boundaries.tensor.amax(1) - boundaries.tensor.amin(1)
            offsets = offsets * extents[:, None, None]
        offsets = F.interpolate(offsets.permute(0, 3, 1, 2), size, mode="bilinear")
        return source.sample(image_index, grid + offsets.permute(0, 2, 3, 1))
