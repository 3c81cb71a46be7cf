"""
Augmentations for Detectron2's framework. They move points and never reorder them, so reading
order survives, and a mirrored photo is a correct sample of mirrored text.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from detectron2.data import transforms as T

from ..pipeline.photos import resize
from ..structures import TextBoundaries
from .chance import log_uniform

_UPRIGHT_DEGREES = 10
_MAX_UPSCALE = 2.5


class AffineTransform(T.Transform):
    """Maps points by a (2, 3) ``matrix`` into an image of ``size`` (height, width)."""

    def __init__(self, matrix: np.ndarray, size: tuple[int, int], fill: int = 0) -> None:
        super().__init__()
        self.matrix, self.size, self.fill = matrix, size, fill

    def apply_coords(self, coords: np.ndarray) -> np.ndarray:
        return coords @ self.matrix[:, :2].T + self.matrix[:, 2]

    def apply_image(self, img: np.ndarray) -> np.ndarray:
        linear = self.matrix[:, :2]
        scale = abs(np.linalg.det(linear)) ** 0.5
        if scale < 0.6:  # The warp's bilinear filter would alias.
            small = resize(img, 0.5 ** np.ceil(np.log2(0.6 / scale)))
            linear = linear * np.divide(img.shape[1::-1], small.shape[1::-1])
            img = small
        # OpenCV puts pixel centres on whole numbers.
        shift = self.matrix[:, 2] + linear @ [0.5, 0.5] - 0.5
        matrix = np.column_stack([linear, shift])
        return cv2.warpAffine(img, matrix, self.size[::-1], borderValue=(self.fill,) * 3)


class RandomPose(T.Augmentation):
    """
    Scale, stretch, turn, mirror and crop in one warp, around a random word.

    Args:
        size: the side of the square result.
        height_range: that word's height in the result, in pixels.
        rotation_share: the share that turn over the full circle, half of them to near a multiple
            of 30°. The others stay nearly upright.
    """

    def __init__(
        self, size: int, height_range: Sequence[float], rotation_share: float, mirror_share: float
    ) -> None:
        super().__init__()
        self._init(locals())

    def get_transform(self, image: np.ndarray, boundaries: TextBoundaries) -> AffineTransform:
        extent = np.array(image.shape[1::-1])
        # Much smaller, and the photo would leave most of the crop empty.
        min_scale = 0.9 * self.size / extent.max()
        if len(boundaries) and np.random.rand() < 0.92:
            word = boundaries[np.random.randint(len(boundaries))]
            scale = log_uniform(np.random, *self.height_range) / max(float(word.heights()), 1)
            anchor = word.tensor[0].numpy()
            if np.random.rand() < 0.8:
                scale = min(scale, 0.95 * self.size / max(np.ptp(anchor, axis=0).max(), 1))
        else:
            scale = min_scale * log_uniform(np.random, 1, 3)
            anchor = np.random.uniform(0.1, 0.9, (1, 2)) * extent
        scale = max(min(scale, _MAX_UPSCALE), min_scale * log_uniform(np.random, 1, 1.3))

        stretch = log_uniform(np.random, 0.87, 1.15)
        mirror = -1 if np.random.rand() < self.mirror_share else 1
        linear = cv2.getRotationMatrix2D((0, 0), self._angle(), scale)[:, :2]
        linear = linear * [mirror * stretch, 1 / stretch]
        frame = (extent * [[0, 0], [1, 0], [1, 1], [0, 1]]) @ linear.T
        # The crop holds the whole anchor where it can, and within that as much photo as it can.
        allowed = self._origins(anchor @ linear.T)
        origin = np.random.uniform(*np.clip(self._origins(frame), *allowed))
        fill = 0 if np.random.rand() < 0.5 else np.random.randint(256)
        return AffineTransform(np.column_stack([linear, -origin]), (self.size, self.size), fill)

    def _origins(self, points: np.ndarray) -> np.ndarray:
        """The least and greatest origins (2, 2) of crops that hold ``points``, or lie in them."""
        return np.sort([points.min(0), points.max(0) - self.size], axis=0)

    def _angle(self) -> float:
        wobble = np.random.normal(0, _UPRIGHT_DEGREES / 2)
        if np.random.rand() >= self.rotation_share:
            return wobble
        if np.random.rand() < 0.5:
            return 30 * np.random.randint(12) + wobble
        return np.random.uniform(-180, 180)


class RandomDistortion(T.Augmentation):
    """Colour changes, blur, low resolution and noise. ``max_blur`` is a sigma in pixels."""

    def __init__(self, max_blur: float) -> None:
        super().__init__()
        self.max_blur = max_blur

    def get_transform(self, image: np.ndarray) -> T.ColorTransform:
        return T.ColorTransform(self.distort)

    def distort(self, image: np.ndarray) -> np.ndarray:
        colour, blur, coarse, noise = np.random.rand(4)
        if colour < 0.8:
            image = cv2.transform(image, _random_colour_matrix())
        if blur < 0.2:
            sigmas = np.random.uniform(0.3, self.max_blur, 2)
            image = cv2.GaussianBlur(image, (0, 0), sigmas[0], sigmaY=sigmas[1])
        if coarse < 0.25:
            small = resize(image, 1 / np.random.uniform(1, 2 * self.max_blur))
            if coarse < 0.1:
                quality = [cv2.IMWRITE_JPEG_QUALITY, np.random.randint(25, 85)]
                encoded = cv2.imencode(".jpg", small, quality)[1]
                small = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
            image = cv2.resize(small, image.shape[1::-1])
        if noise < 0.2:
            grain = np.frombuffer(np.random.bytes(image.size), np.uint8).reshape(image.shape)
            share = np.random.uniform(0.01, 0.1)
            image = cv2.addWeighted(image, 1 - share, grain, share, 0)
        return image


def _random_colour_matrix() -> np.ndarray:
    """(3, 4): saturation, channel order, contrast, tint and brightness, and at times a negative."""
    saturation, shuffle, invert = np.random.rand(3)
    mix = 1.3 * saturation * np.eye(3) + (1 - 1.3 * saturation) / 3
    if shuffle < 0.3:
        mix = np.random.permutation(mix)
    gains = (
        np.random.uniform(0.5, 1.2) * np.random.uniform(0.9, 1.1, 3) * (-1 if invert < 0.1 else 1)
    )
    return np.column_stack([mix * gains[:, None], 128 * (1 - gains) + np.random.uniform(-35, 30)])
