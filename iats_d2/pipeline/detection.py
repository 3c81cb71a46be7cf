"""From images to boundaries: the detect stage, contours, and the refine stage, at every scale."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..geometry.arrays import Array, to_numpy
from ..geometry.boundaries import Boundaries
from ..geometry.contours import sample_contours, thicknesses, trace_regions, uncrossed
from ..geometry.polylines import stack_ragged
from .model import Maps, Sizes, Stages
from .photos import resize
from .scales import finer_scales, has_coarser_scale, in_tiles
from .settings import Contours
from .words import Words

# Text below this share of the lower of ``Scales.text_heights`` is taken from a finer scale alone.
_LEFT_TO_FINER = 0.8


def trace_contours(
    priors: Array, sizes: Sizes, settings: Contours
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every word's contour (N, num_points, 2) in pixels, its image (N,) and its score (N,)."""
    outlines, image_index, scores = [], [], []
    for index, (maps, size) in enumerate(zip(to_numpy(priors[:, :2]), sizes, strict=True)):
        rows, columns = (-(-extent // settings.stride) for extent in size)
        text, prior = maps[:, :rows, :columns]
        for outline, score in zip(*trace_regions(prior > settings.threshold, text), strict=True):
            if score >= settings.min_score:
                outlines += (words := uncrossed(outline))
                image_index += [index] * len(words)
                scores += [score] * len(words)
    contours = np.zeros((0, settings.num_points, 2), np.float32)
    if outlines:
        contours = sample_contours(stack_ragged(outlines) * settings.stride, settings.num_points)
    return contours, np.array(image_index, int), np.array(scores, np.float32)


def find_words(
    stages: Stages, photos: Sequence[np.ndarray], images: Sequence[np.ndarray], maps: Maps
) -> Words:
    """
    The unread words of a batch, in its photos' coordinates, with a group for each photo and scale.

    Args:
        images, maps: the photos at their usual scale, and what the detect stage made of those.
    """
    sizes, scales = [image.shape[:2] for image in images], stages.settings.scales
    finer = [
        finer_scales(photo.shape[:2], max(size) / max(photo.shape[:2]), scales)
        for photo, size in zip(photos, sizes, strict=True)
    ]
    lowest = [_LEFT_TO_FINER * scales.text_heights[0] * bool(each) for each in finer]
    words = _words_in(stages, maps, sizes, np.array(lowest))
    found = [words.scaled(size_ratios(sizes, [p.shape[:2] for p in photos])[words.image_index])]
    for index, (photo, image) in enumerate(zip(photos, images, strict=True)):
        for size, more in _at_other_scales(stages, photo, image, finer[index]):
            more.image_index = np.full(len(more), index)
            more.groups = np.full(len(more), len(photos) + len(found))
            found.append(more.scaled(size_ratios([size], [photo.shape[:2]])[0]))
    return Words.concatenate(found)


def size_ratios(old: Sizes, new: Sizes) -> np.ndarray:
    """The (x, y) factors (B, 2) that take points from ``old`` sizes to ``new`` ones."""
    return np.divide(new, old)[:, ::-1].astype(np.float32)


def _at_other_scales(
    stages: Stages, photo: np.ndarray, usual: np.ndarray, finer: Sequence[float]
) -> Iterator[tuple[Sequence[int], Words]]:
    """Each other scale's size, and its words that were too small or too large for the last one."""
    scales, last = stages.settings.scales, max(usual.shape[:2]) / max(photo.shape[:2])
    smallest, largest = scales.text_heights
    for scale in finer:
        words = _words_in_tiles(stages, image := resize(photo, scale), 0)
        yield image.shape[:2], words[words.boundaries.heights() * last / scale < smallest]
        last = scale
    image, lowest = usual, largest * scales.coarse_scale
    while has_coarser_scale(image.shape[:2], scales):
        # Half, as the contour of a thin letter understates its height.
        words = _words_in_tiles(stages, image := resize(image, scales.coarse_scale), lowest / 2)
        yield image.shape[:2], words[words.boundaries.heights() > lowest]


def _words_in_tiles(stages: Stages, image: np.ndarray, lowest: float) -> Words:
    strides = stages.feature_stride, stages.settings.contours.stride
    maps = in_tiles(lambda tile: stages.detect([tile])[:2], strides, image)
    return _words_in(stages, Maps(*maps), [image.shape[:2]], np.array([lowest]))


def _words_in(stages: Stages, maps: Maps, sizes: Sizes, lowest: np.ndarray) -> Words:
    """Contours of text below each image's ``lowest`` height (B,) are not worth refining."""
    settings = stages.settings
    contours, image_index, scores = trace_contours(maps.priors, sizes, settings.contours)
    # A contour is traced at that level of the distance field, so it lies inside its word.
    heights = thicknesses(contours) / (1 - settings.contours.threshold)
    # Reading can only lower a score.
    kept = (heights >= lowest[image_index]) & (scores > settings.score_threshold)
    points = np.zeros((0, settings.num_points, 2), np.float32)
    if kept.any():
        points = stages.refine(maps, sizes, image_index[kept], contours[kept])
    return Words.unread(Boundaries(points), scores[kept], image_index[kept])
