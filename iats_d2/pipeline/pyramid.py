"""Samples words' strips from a photo's own pixels, on the host."""

import cv2
import numpy as np

from ..geometry.boundaries import Boundaries
from ..geometry.strips import REMAP_LIMIT, octaves_of, remap, spline_matrix


class Pyramid:
    """A photo and its halvings, so that large text does not alias. Each is made when needed."""

    def __init__(self, photo: np.ndarray) -> None:
        self._octaves = [photo]
        self._top_octave = min(photo.shape[:2]).bit_length() - 1

    def strips(
        self, boundaries: Boundaries, size: tuple[int, int], margin: tuple[int, int]
    ) -> np.ndarray:
        """(N, 3, *size), along the thin-plate spline through each boundary's points."""
        matrix = spline_matrix(boundaries.num_points, size, margin)
        points = boundaries.points.astype(np.float32).transpose(0, 2, 1)
        edges = matrix[:, -size[1] :] - matrix[:, : size[1]]
        octaves = octaves_of(np.einsum("nck,kw->ncw", points, edges).transpose(0, 2, 1), size[0])
        strips = np.empty((len(points), 3, *size), np.uint8)
        for row, octave in enumerate(octaves.clip(max=self._top_octave).tolist()):
            controls = points[row] / 2**octave - 0.5
            x, y = np.einsum("ck,kn->cn", controls, matrix).reshape(2, 1, *size)
            pixels = self._octave(octave)
            if max(pixels.shape) >= REMAP_LIMIT:
                left, top = (
                    int(np.clip(each.min(), 0, extent - 1))
                    for each, extent in zip((x, y), pixels.shape[1::-1], strict=True)
                )
                pixels = pixels[top:, left:][: REMAP_LIMIT - 1, : REMAP_LIMIT - 1]
                x, y = x - left, y - top
            strips[row] = remap(pixels, x, y)[0].transpose(2, 0, 1)
        return strips

    def _octave(self, octave: int) -> np.ndarray:
        while len(self._octaves) <= octave:
            finer = self._octaves[-1]
            height, width = finer.shape[0] // 2, finer.shape[1] // 2
            even = finer[: 2 * height, : 2 * width]
            self._octaves.append(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
        return self._octaves[octave]
