"""Batches of images that can be read at arbitrary points."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F


class FeatureMap:
    """
    Args:
        tensor: (B, C, H, W).
        image_sizes: each image's (height, width) in pixels, without the batch's padding.
        stride: pixels for each cell of ``tensor``.
    """

    def __init__(self, tensor: Tensor, image_sizes: Sequence[Sequence[int]], stride: int) -> None:
        self.tensor = tensor.float().contiguous(memory_format=torch.channels_last)
        self.image_sizes = image_sizes
        self.stride = stride
        sizes = torch.tensor(image_sizes, device=tensor.device).flip(1)
        self._last_centres = (sizes / stride).ceil() - 0.5

    def sample(self, image_index: Tensor, points: Tensor) -> Tensor:
        """
        Bilinear values (N, C, h, w) at ``points`` (N, h, w, 2) of the images ``image_index`` (N,).

        A point outside its image takes the nearest value inside.
        """
        _, channels, height, width = self.tensor.shape
        count, rows, columns, _ = points.shape
        # As one tall image, the batch needs no loop and no copy of an image for each word.
        tall = self.tensor.permute(0, 2, 3, 1).flatten(0, 1).permute(2, 0, 1)[None]
        cells = (points / self.stride).clamp(min=0.5)
        cells = cells.minimum(self._last_centres[image_index][:, None, None])
        scale = cells.new_tensor([2 / width, 2 / tall.shape[2]])
        origins = F.pad(image_index[:, None] * height, (1, 0)) * scale - 1
        grid = torch.addcmul(origins[:, None, None], cells, scale)
        values = F.grid_sample(tall, grid.view(1, count * rows, columns, 2), align_corners=False)
        return values.view(channels, count, rows, columns).transpose(0, 1)


class PixelPyramid(FeatureMap):
    """Photos that are sampled at the octave that suits each grid, so large text does not alias."""

    # A grid moves up an octave once its rows are this many cells apart.
    MAX_ROW_STEP = 1.5

    def __init__(self, tensor: Tensor, image_sizes: Sequence[Sequence[int]]) -> None:
        super().__init__(tensor, image_sizes, stride=1)
        self._octaves = [FeatureMap(self.tensor, image_sizes, stride=1)]

    def sample(self, image_index: Tensor, points: Tensor) -> Tensor:
        count, rows, columns, _ = points.shape
        row_steps = (points[:, -1] - points[:, 0]).detach().norm(dim=-1).mean(1) / max(rows - 1, 1)
        octaves = (row_steps / self.MAX_ROW_STEP).log2().ceil().clamp(min=0).long()
        values = points.new_empty(count, self.tensor.shape[1], rows, columns)
        for octave in octaves.unique().tolist():
            chosen = octaves == octave
            values[chosen] = self._octave(octave).sample(image_index[chosen], points[chosen])
        return values

    def _octave(self, octave: int) -> FeatureMap:
        while len(self._octaves) <= octave:
            finer = self._octaves[-1]
            halved = F.avg_pool2d(finer.tensor, 2, ceil_mode=True)
            self._octaves.append(FeatureMap(halved, self.image_sizes, finer.stride * 2))
        return self._octaves[octave]
