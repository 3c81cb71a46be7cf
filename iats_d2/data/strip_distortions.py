"""Distortions for a batch of word crops (N, 3, h, w), made on the device that trains on them."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

_BLUR_RADIUS = 4


def distort_crops(crops: Tensor) -> Tensor:
    """A distorted copy, in floats from 0 to 255. Each distortion falls on its own random share."""
    crops = crops.to(torch.float32, copy=True, memory_format=torch.contiguous_format)
    for distortion, share in _DISTORTIONS:
        # Rounded at random, so that a small batch gets its share too.
        if count := int(share * len(crops) + torch.rand(())):
            chosen = torch.randperm(len(crops), device=crops.device)[:count]
            with torch.autocast(crops.device.type, enabled=False):
                crops[chosen] = distortion(crops[chosen])
    return crops.clamp_(0, 255)


def _uniform(crops: Tensor, low: float, high: float, *shape: int) -> Tensor:
    """A number for each crop, or several in ``shape``, to broadcast over it."""
    return crops.new_empty(len(crops), *(shape or (1, 1, 1))).uniform_(low, high)


def _cells(crops: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """Each cell's y (h, 1) and x (w,) from the middle."""
    y, x = (torch.arange(n, device=crops.device) - (n - 1) / 2 for n in (height, width))
    return y[:, None], x


def _contrast(crops: Tensor) -> Tensor:
    return crops.std((2, 3), keepdim=True).mean(1, keepdim=True)


def _warped(crops: Tensor) -> Tensor:
    """Letters that swell, lean and bob, as on cloth or inside a boundary that fits badly."""
    height, width = crops.shape[2:]
    knots = _uniform(crops, -1, 1, 2, 3, width // 24 + 2) * _uniform(crops, 0.5, 3.5)
    shifts = F.interpolate(knots, (height, width), mode="bicubic", align_corners=True)
    y, x = _cells(crops, height, width)
    grid = torch.stack([(x + shifts[:, 0]) * 2 / width, (y + shifts[:, 1]) * 2 / height], dim=-1)
    return F.grid_sample(crops, grid, padding_mode="border", align_corners=False)


def _behind_glass(crops: Tensor) -> Tensor:
    """Under the soft reflection of another crop."""
    reflection = F.avg_pool2d(crops.roll(1, 0).flip(2), 5, 1, 2, count_include_pad=False)
    return crops + (reflection - reflection.mean((2, 3), True)) * _uniform(crops, 0, 0.7) * (
        _contrast(crops) / (_contrast(reflection) + 5)
    )


def _restroked(crops: Tensor) -> Tensor:
    """Bolder or thinner strokes."""
    sign = _uniform(crops, -1, 1).sign()
    return crops.lerp(sign * F.max_pool2d(sign * crops, 3, 1, 1), _uniform(crops, 0.2, 0.7))


def _behind_a_wire(crops: Tensor) -> Tensor:
    y, x = _cells(crops, *crops.shape[2:])
    angle, middle = _uniform(crops, 0, torch.pi), _uniform(crops, -0.5, 0.5) * crops.shape[3]
    distance = (x - middle) * angle.sin() + (y - _uniform(crops, -16, 16)) * angle.cos()
    cover = (_uniform(crops, 0.7, 1.8) - distance.abs()).clamp(0, 1)
    return crops.lerp(crops[:, :, :1, :1] + _uniform(crops, -80, 80), cover)


def _unevenly_lit(crops: Tensor) -> Tensor:
    knots = _uniform(crops, -1, 1, 1, 3, crops.shape[3] // 30 + 2)
    light = F.interpolate(knots, crops.shape[2:], mode="bilinear")
    light = (light * _uniform(crops, 0, 2).square().square()).tanh()  # Steep ones are shadows.
    return crops * (1 + _uniform(crops, 0.05, 0.3) * light) + _uniform(crops, 0, 30) * light


def _recoloured(crops: Tensor) -> Tensor:
    crops = crops[:, torch.randperm(3).tolist()].clamp(0, 255)
    crops = crops.mean(1, keepdim=True).lerp(crops, _uniform(crops, -0.3, 1.3).clamp(min=0))
    crops = 255 * (crops.clamp(min=0) / 255) ** _uniform(crops, -0.5, 0.5).exp()
    gains = _uniform(crops, 0.5, 1.2) * _uniform(crops, 0.9, 1.1, 3, 1, 1)
    return (crops - 128) * gains * _uniform(crops, -1, 5).sign() + _uniform(crops, 100, 155)


def _blurred(crops: Tensor) -> Tensor:
    """Out of focus, or shaken in some direction."""
    size = 2 * _BLUR_RADIUS + 1
    (y, x), angle = _cells(crops, size, size), _uniform(crops, 0, torch.pi)
    along = (x * angle.cos() + y * angle.sin()) / _uniform(crops, 0.4, 2.4)
    across = (y * angle.cos() - x * angle.sin()) / _uniform(crops, 0.4, 1.4)
    kernels = (-(along.square() + across.square()) / 2).exp()
    kernels /= kernels.sum((2, 3), keepdim=True)
    padded = F.pad(crops, (_BLUR_RADIUS,) * 4, mode="replicate").transpose(0, 1).contiguous()
    # cuDNN would make a new plan for every number of groups.
    with torch.backends.cudnn.flags(enabled=False):
        return F.conv2d(padded, kernels, groups=len(crops)).transpose(0, 1)


def _coarse(crops: Tensor) -> Tensor:
    """Few pixels, with noise at their size."""
    factor = 1 / (1.3 + 1.6 * float(torch.rand(())))
    size = [round(extent * factor) for extent in crops.shape[2:]]
    return F.interpolate(
        _noisy(F.interpolate(crops, size, mode="area")), crops.shape[2:], mode="bilinear"
    )


def _noisy(crops: Tensor) -> Tensor:
    grain = torch.randn_like(crops[:, :1]) + 0.5 * torch.randn_like(crops)
    return crops + grain * _contrast(crops) * _uniform(crops, 0, 0.5).square()


_DISTORTIONS: tuple[tuple[Callable[[Tensor], Tensor], float], ...] = (
    (_warped, 0.4),
    (_restroked, 0.15),
    (_behind_glass, 0.12),
    (_behind_a_wire, 0.07),
    (_unevenly_lit, 0.3),
    (_recoloured, 0.75),
    (_blurred, 0.2),
    (_coarse, 0.15),
    (_noisy, 0.3),
)
