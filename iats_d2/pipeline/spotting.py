"""The pipeline's main line: find a batch's words, read them, and keep the best."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .confidence import without_trust_beside
from .detection import find_words
from .digit_columns import with_digits_in_rows
from .lines import read_in_lines
from .model import Stages
from .orientation import ORDER_CHECKS
from .photos import resize, with_margin
from .polygon_nms import polygon_nms
from .scales import usual_scale
from .seams import with_numbers_joined
from .settings import OrderWeights
from .spaces import split_at_spaces
from .symmetry import with_sixes_and_nines_righted
from .unknown import without_other_scripts
from .words import Read, Readings, Words

# A narrower photo gets margins, as the detector has only seen words with some ground round them.
_MIN_SIDE = 64


def spot(stages: Stages, photos: Sequence[np.ndarray]) -> list[Words]:
    """Each photo's words, in its own coordinates."""
    margins = [[max(_MIN_SIDE - side, 0) // 2 for side in photo.shape[:2]] for photo in photos]
    photos = [with_margin(p, *m) if any(m) else p for p, m in zip(photos, margins, strict=True)]
    images = [resize(each, usual_scale(each.shape[:2], stages.settings.scales)) for each in photos]
    found = spot_resized(stages, photos, images)
    return [words.shifted(-x, -y) for words, (y, x) in zip(found, margins, strict=True)]


def spot_resized(
    stages: Stages, photos: Sequence[np.ndarray], images: Sequence[np.ndarray]
) -> list[Words]:
    """``spot``, for a caller who has the photos' ``images`` at their usual scale."""
    settings = stages.settings
    maps = stages.detect(images)
    words = find_words(stages, photos, images, maps)
    if settings.reads:
        read = partial(
            read_words,
            read=stages.read_stage(photos, maps, [image.shape[:2] for image in images]),
            order_check=settings.order_check,
            weights=settings.order_weights,
            split=settings.split_at_spaces,
        )
        lines, threshold = settings.lines, settings.score_threshold
        words = read_in_lines(words, read, lines, threshold) if lines else read(words)
        words = polygon_nms(keep_legible(words, threshold))
        if lines:
            words = with_digits_in_rows(words, partial(read, order_check="none"), threshold)
            words = with_numbers_joined(words, read, lines, threshold)
            # Lines are read in several rounds, and not each of them sees which way is up.
            words = with_sixes_and_nines_righted(words)
    else:
        words = polygon_nms(words)
    return [words[words.image_index == index] for index in range(len(photos))]


def read_words(
    words: Words, read: Read, order_check: str, weights: OrderWeights, split: bool = False
) -> Words:
    """
    Reads ``words``, and puts each boundary in the order that was read.

    Args:
        order_check: one of ``ORDER_CHECKS``.
        split: make several words of one that is read with spaces. It needs CTC.
    """

    def read_views(word: np.ndarray, view: np.ndarray) -> Readings:
        return read(words.image_index[word], words.boundaries[word].viewed(view), None)

    check = ORDER_CHECKS[order_check if len(words) else "none"]
    best, views, second, second_views = check(words, read_views, weights)
    words = replace(
        words,
        boundaries=words.boundaries.viewed(views),
        texts=best.texts,
        text_scores=np.exp(best.log_likelihoods).clip(max=1).astype(np.float32),
        layouts=best.layouts,
        alternatives=np.where(second_views != views, second.texts, ""),
        alternative_boundaries=words.boundaries.viewed(second_views),
    )
    if split:
        words = split_at_spaces(words, best.places, best.word_likelihoods)
    return without_other_scripts(words)


def keep_legible(words: Words, threshold: float) -> Words:
    """The words whose combined score, which becomes their score, is above ``threshold``."""
    words = replace(words, scores=words.combined_scores())
    legible = words.scores > threshold
    return without_trust_beside(words[legible], words[~legible])
