"""The sizes at which a photo is searched, and the tiles in which a large one is."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise, product

import numpy as np

from ..geometry.arrays import Array, namespace
from .settings import Scales

# No coarser scale is shorter than this.
_MIN_SIDE = 48
# The finest scale leaves a photo its own size up to this long side.
_FINE_SIDE = 2048
# A finer scale is worth its time from the first ratio on; past the second, text falls between two.
_MIN_SCALE_STEP, _MAX_SCALE_STEP = 1.4, 5.0
# Tiles start on multiples of any backbone's stride, and are run with this much context.
_TILE, _HALO = 960, 64


def usual_scale(size: Sequence[int], scales: Scales) -> float:
    """The factor at which a photo of ``size`` is searched first."""
    scale = min(scales.short_side / min(size), scales.max_long_side / max(size)) or 1
    return min(scale, scales.max_upscale or scale)


def finer_scales(size: Sequence[int], usual: float, scales: Scales) -> list[float]:
    """The ascending factors of the photo at which small text is looked for."""
    finest = min(max(_FINE_SIDE / max(size), scales.min_fine_scale), 1)
    if not scales.min_fine_scale or finest < _MIN_SCALE_STEP * usual:
        return []
    steps = math.ceil(math.log(finest / usual, _MAX_SCALE_STEP))
    return np.geomspace(usual, finest, steps + 1)[1:].tolist()


def has_coarser_scale(size: Sequence[int], scales: Scales) -> bool:
    return 0 < scales.coarse_scale < 1 and min(size) * scales.coarse_scale >= _MIN_SIDE


def in_tiles(
    network: Callable[[np.ndarray], Sequence[Array]], strides: Sequence[int], image: np.ndarray
) -> list[Array]:
    """
    The maps (1, C, h, w) that a convolutional ``network`` makes of an ``image`` (H, W, 3), at a
    bounded cost in memory. Words are traced on the joined maps, so no seam cuts or doubles one.
    """
    height, width = image.shape[:2]
    if max(height, width) <= _TILE + 2 * _HALO:
        return list(network(image))
    joined: list[Array] = []
    for (top, bottom), (left, right) in product(_spans(height), _spans(width)):
        y, x = max(top - _HALO, 0), max(left - _HALO, 0)
        maps = network(image[y : bottom + _HALO, x : right + _HALO])
        joined = joined or [
            namespace(each).empty(
                (1, each.shape[1], -(-height // stride), -(-width // stride)),
                dtype=each.dtype,
                device=each.device,
            )
            for each, stride in zip(maps, strides, strict=True)
        ]
        for whole, each, stride in zip(joined, maps, strides, strict=True):
            own = whole[:, :, top // stride : bottom // stride, left // stride : right // stride]
            core = each[:, :, (top - y) // stride :, (left - x) // stride :]
            own[:] = core[:, :, : own.shape[2], : own.shape[3]]
    return joined


def _spans(extent: int) -> list[tuple[int, int]]:
    step = -(-extent // (-(-extent // _TILE) * _HALO)) * _HALO
    return list(pairwise(range(0, extent + step, step)))
