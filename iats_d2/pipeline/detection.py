"""From images to boundaries: the detect stage, contours, and the refine stage, at every scale."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from ..geometry.arrays import Array, to_numpy
from ..geometry.boundaries import Boundaries
from ..geometry.contours import sample_contours, thicknesses
from ..geometry.polylines import stack_ragged
from ..geometry.regions import mask_of_words, trace_regions, uncrossed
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
        mask = mask_of_words(prior, settings.threshold)
        for outline, score in zip(*trace_regions(mask, text), strict=True):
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
        finer_scales(photo.shape[:2], _scale_of(image, photo), scales)
        for photo, image in zip(photos, images, strict=True)
    ]
    lowest = [_LEFT_TO_FINER * scales.text_heights[0] * bool(each) for each in finer]
    words = _words_in(stages, maps, sizes, np.array(lowest))
    words = words.scaled(size_ratios(sizes, [p.shape[:2] for p in photos])[words.image_index])
    found = [words]
    for index, (photo, image) in enumerate(zip(photos, images, strict=True)):
        own = Words.unread(words.boundaries[words.image_index == index])
        for more in chain(
            _at_finer_scales(stages, photo, image, finer[index], own),
            _at_coarser_scales(stages, photo, image),
        ):
            more.image_index = np.full(len(more), index)
            more.groups = np.full(len(more), len(photos) + len(found))
            found.append(more)
    return Words.concatenate(found)


def size_ratios(old: Sizes, new: Sizes) -> np.ndarray:
    """The (x, y) factors (B, 2) that take points from ``old`` sizes to ``new`` ones."""
    return np.divide(new, old)[:, ::-1].astype(np.float32)


def _at_finer_scales(
    stages: Stages, photo: np.ndarray, usual: np.ndarray, finer: Sequence[float], found: Words
) -> Iterator[Words]:
    """
    Each scale's words that were too small for the last one, or lie on nothing ``found`` so far.
    Two scales never quite agree on a height, so by height alone a word could fall between them.
    """
    last = _scale_of(usual, photo)
    for scale in finer:
        words = _words_in_tiles(stages, resize(photo, scale), photo, 0)
        new = np.ones(len(words), bool)
        new[words.middles_within(found)[1]] = False
        small = words.boundaries.heights() * last < stages.settings.scales.text_heights[0]
        words = words[new | small]
        last, found = scale, Words.concatenate([found, words])
        yield words


def _at_coarser_scales(stages: Stages, photo: np.ndarray, image: np.ndarray) -> Iterator[Words]:
    """Each scale's words that were too large for the last one, which at first is ``image``."""
    scales = stages.settings.scales
    lowest = scales.text_heights[1] * scales.coarse_scale
    while has_coarser_scale(image.shape[:2], scales):
        image = resize(image, scales.coarse_scale)
        # Half, as the contour of a thin letter understates its height.
        words = _words_in_tiles(stages, image, photo, lowest / 2)
        yield words[words.boundaries.heights() * _scale_of(image, photo) > lowest]


def _scale_of(image: np.ndarray, photo: np.ndarray) -> float:
    return max(image.shape[:2]) / max(photo.shape[:2])


def _words_in_tiles(stages: Stages, image: np.ndarray, photo: np.ndarray, lowest: float) -> Words:
    """The words of ``image``, in the coordinates of the ``photo`` that it was made from."""
    strides, size = (stages.feature_stride, stages.settings.contours.stride), image.shape[:2]
    maps = in_tiles(lambda tile: stages.detect([tile])[:2], strides, image)
    words = _words_in(stages, Maps(*maps), [size], np.array([lowest]))
    return words.scaled(size_ratios([size], [photo.shape[:2]])[0])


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
