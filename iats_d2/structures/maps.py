"""Batches of images that can be read at arbitrary points."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..geometry.strips import REMAP_LIMIT, octaves_of, remap


def to_tensor(image: np.ndarray) -> Tensor:
    """An image (H, W, C) as (C, H, W), in the same memory where it can be."""
    return torch.from_numpy(np.require(image, requirements=["C", "W"])).permute(2, 0, 1)


class FeatureMap:
    """
    Args:
        tensor: (B, C, H, W).
        image_sizes: each image's (height, width) in pixels, without the batch's padding.
        stride: pixels for each cell of ``tensor``.
    """

    def __init__(self, tensor: Tensor, image_sizes: Sequence[Sequence[int]], stride: int) -> None:
        self.tensor = tensor.float()
        if len(tensor) > 1:  # So that ``sample`` can view them as one.
            self.tensor = self.tensor.contiguous(memory_format=torch.channels_last)
        self.image_sizes = image_sizes
        self.stride = stride
        sizes = torch.as_tensor(image_sizes, device=tensor.device).flip(1)
        self._last_centres = (sizes / stride).ceil() - 0.5

    def sample(self, image_index: Tensor, points: Tensor) -> Tensor:
        """
        Bilinear values (N, C, h, w) at ``points`` (N, h, w, 2) of the images ``image_index`` (N,).

        A point outside its image takes the nearest value inside.
        """
        _, channels, height, width = self.tensor.shape
        count, rows, columns, _ = points.shape
        # As one tall image, the batch needs no loop and no copy of an image for each word.
        tall = self.tensor
        if len(tall) > 1:
            tall = tall.permute(0, 2, 3, 1).flatten(0, 1).permute(2, 0, 1)[None]
        cells = (points / self.stride).clamp(min=0.5)
        cells = cells.minimum(self._last_centres[image_index][:, None, None])
        two = cells.new_full((1,), 2)  # An export would fix the values of ``new_tensor``.
        scale = torch.cat([two / width, two / tall.shape[2]])
        origins = F.pad(image_index[:, None] * height, (1, 0)) * scale - 1
        grid = torch.addcmul(origins[:, None, None], cells, scale)
        values = F.grid_sample(tall, grid.view(1, count * rows, columns, 2), align_corners=False)
        return values.view(channels, count, rows, columns).transpose(0, 1)


class PixelPyramid(FeatureMap):
    """
    Photos that are sampled at the octave that suits each grid, so large text does not alias. They
    keep their own type: only the pixels under a grid are converted, however large the photo is.
    """

    def __init__(self, tensor: Tensor, image_sizes: Sequence[Sequence[int]]) -> None:
        self.tensor = tensor.contiguous(memory_format=torch.channels_last)
        self.image_sizes = image_sizes
        self.stride = 1
        self._extents = torch.tensor(image_sizes, device=tensor.device).flip(1)
        self._octaves = [self.tensor]
        self._top_octave = min(tensor.shape[2:]).bit_length() - 1

    def sample(self, image_index: Tensor, points: Tensor) -> Tensor:
        count, rows, columns, _ = points.shape
        spans = (points[:, -1] - points[:, 0]).detach()
        octaves = octaves_of(spans, rows).clamp(max=self._top_octave)
        values = points.new_empty(count, self.tensor.shape[1], rows, columns)
        for octave in octaves.unique().tolist():
            chosen = (octaves == octave).nonzero()[:, 0]
            values[chosen] = self._sample_octave(octave, image_index[chosen], points[chosen])
        return values

    def _sample_octave(self, octave: int, image_index: Tensor, points: Tensor) -> Tensor:
        pixels = self._octave(octave).permute(0, 2, 3, 1)
        photos, height, width, channels = pixels.shape
        if (
            photos == 1
            and pixels.is_cpu
            and pixels.dtype == torch.uint8
            and not points.requires_grad
            and max(height, width, len(points) * points.shape[1]) < REMAP_LIMIT
        ):
            # Faster than gathering, but without gradients, and rounded as the pixels are.
            x, y = (points / 2**octave - 0.5).permute(3, 0, 1, 2).contiguous().numpy()
            return torch.from_numpy(remap(pixels[0].numpy(), x, y)).permute(0, 3, 1, 2).float()
        last = ((self._extents[image_index] >> octave) - 1).clamp(min=0).T[..., None, None].float()
        cells = (points.permute(3, 0, 1, 2).contiguous() / 2**octave - 0.5).nan_to_num()
        cells = cells.clamp(min=0).minimum(last)
        before = cells.detach().floor()
        (left, top), (right, bottom) = before.long(), (before + 1).minimum(last).long()
        first_rows = image_index[:, None, None] * height
        top, bottom = (first_rows + top) * width, (first_rows + bottom) * width
        index = torch.stack([top + left, bottom + left, top + right, bottom + right])
        corners = pixels.reshape(-1, channels).index_select(0, index.flatten())
        corners = corners.T.contiguous().float().view(channels, 2, 2, *points.shape[:3])
        along, down = cells - before
        upper, lower = corners[:, 0].lerp(corners[:, 1], along).unbind(1)
        return upper.lerp(lower, down).transpose(0, 1)

    def _octave(self, octave: int) -> Tensor:
        while len(self._octaves) <= octave:
            finer = self._octaves[-1]
            height, width = finer.shape[2] // 2, finer.shape[3] // 2
            even = finer[:, :, : 2 * height, : 2 * width]
            # Only the CPU can resize bytes.
            halved = F.interpolate(
                even if even.is_cpu else even.float(), (height, width), mode="bilinear"
            )
            self._octaves.append(halved.contiguous(memory_format=torch.channels_last))
        return self._octaves[octave]
