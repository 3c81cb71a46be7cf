"""Words cut from their photos, on which a reader of pixels trains cheaply."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from detectron2.structures import Instances

from ..structures import STACKED, PixelPyramid, TextBoundaries, Transcripts
from ..structures.neighbours import Reach, joined, possible_links
from ..structures.strips import spline_grid, strip_boundary, strip_widths
from .augmentations import RandomDistortion
from .coco import Record, words_of
from .mapper import record_photo, to_tensor
from .synth import Generator
from .synth.chance import Rng
from .targets import word_instances

_TEXT_HEIGHT = 32
# Context on every side, for a jittered boundary to reach into.
_MARGIN = 10
# Few distinct widths keep the splines' matrices cached.
_WIDTH_STEP = 8
# Text that is narrower than this, in heights a character, is labelled across its reading order.
_MIN_ADVANCE = 0.12
# Neighbours this close are what a detector takes for one word.
_PAIR_REACH = Reach(gap=0.9, overlap=0.15, drift=0.3, height_ratio=1.4)


class WordCrop(NamedTuple):
    pixels: np.ndarray
    # Not tensors: each that a loader process sent would hold a file descriptor while it is cached.
    text: str
    layout: int
    file_name: str | None


def cut_words(record: Record, num_points: int, pair_share: float = 0) -> list[WordCrop]:
    """
    Each labelled word of a record, straightened, and that share of its pairs of close neighbours,
    which teach the space between them.
    """
    photo = record_photo(record)
    words = word_instances(words_of(record), photo.shape[:2], num_points)
    if pair_share and len(words) > 1:
        words = _with_pairs(words[words.gt_transcripts.lengths() > 0], pair_share)
    aspects, lengths = words.gt_boundaries.aspects(), words.gt_transcripts.lengths()
    usable = (
        (lengths > 0) & (aspects > _MIN_ADVANCE * lengths) & (words.gt_boundaries.heights() > 1)
    )
    source = PixelPyramid(to_tensor(photo)[None], [photo.shape[:2]])
    crops = []
    for index in usable.nonzero()[:, 0].tolist():
        word = words[index]
        width = max(round(float(aspects[index]) * _TEXT_HEIGHT / _WIDTH_STEP), 1) * _WIDTH_STEP
        size = _TEXT_HEIGHT + 2 * _MARGIN, width + 2 * _MARGIN
        grid = spline_grid(word.gt_boundaries, size, (_MARGIN, _MARGIN))
        strip = source.sample(torch.zeros(1, dtype=torch.long), grid)[0]
        pixels = strip.permute(1, 2, 0).round().byte().contiguous().numpy()
        (text,) = word.gt_transcripts
        crops.append(WordCrop(pixels, text, int(word.gt_layouts), record.get("file_name")))
    return crops


def blank_crop(generator: Generator, rng: Rng) -> WordCrop:
    """A crop without text, which teaches the reader to write nothing for a false detection."""
    width = round(_TEXT_HEIGHT * rng.uniform(0.8, 9))
    shape = _TEXT_HEIGHT + 2 * _MARGIN, width + 2 * _MARGIN
    return WordCrop(generator.blank(rng, shape, _MARGIN), "", 0, None)


def _with_pairs(words: Instances, share: float) -> Instances:
    links = possible_links(words.gt_boundaries, words.gt_layouts == STACKED, _PAIR_REACH)
    links = links[torch.rand(len(links)) < share]
    if len(links) == 0:
        return words
    first, second = (words[index] for index in links.T)
    texts = zip(first.gt_transcripts, second.gt_transcripts, strict=True)
    first.gt_boundaries = joined([first.gt_boundaries, second.gt_boundaries])
    first.gt_transcripts = Transcripts.from_texts(list(map(" ".join, texts)))
    return Instances.cat([words, first])


def _restyled(pixels: np.ndarray) -> np.ndarray:
    """The word slanted, in another weight or behind a wire, since real crops are few."""
    height, width = pixels.shape[:2]
    slanted, weight, wire = np.random.rand(3)
    if slanted < 0.35:
        slant = np.random.uniform(-0.3, 0.3)
        shear = np.array([[1, slant, -slant * height / 2], [0, 1, 0]])
        pixels = cv2.warpAffine(pixels, shear, (width, height), borderMode=cv2.BORDER_REPLICATE)
    if weight < 0.16:
        spread = cv2.dilate if weight < 0.08 else cv2.erode
        pixels = spread(pixels, np.ones(np.random.randint(1, 3, 2), np.uint8))
    if wire < 0.1:
        start, end = np.random.randint((width, height), size=(2, 2)).tolist()
        colour = pixels[np.random.randint(height), np.random.randint(width)].tolist()
        cv2.line(pixels, start, end, colour, np.random.randint(1, 4), cv2.LINE_AA)
    return pixels


class WordCropMapper:
    """Turns a crop into a training input, with the ``strip_width`` at which it will be read."""

    def __init__(self, num_points: int, height: int, widths: Sequence[int], distort: bool) -> None:
        self.num_points = num_points
        self.height = height
        self.widths = widths
        self.distortion = RandomDistortion(max_blur=1.8) if distort else None

    def __call__(self, crop: WordCrop) -> dict[str, Any]:
        pixels = crop.pixels
        boundary = strip_boundary(self.num_points, pixels.shape[:2], (_MARGIN, _MARGIN))
        if self.distortion is not None:
            width = round(pixels.shape[1] * np.random.uniform(0.8, 1.2))
            stretch = width / pixels.shape[1]
            pixels = self.distortion.distort(_restyled(cv2.resize(pixels, (width, len(pixels)))))
            boundary[:, 0] *= stretch
        boundaries = TextBoundaries(boundary[None])
        instances = Instances(
            pixels.shape[:2],
            gt_boundaries=boundaries,
            gt_transcripts=Transcripts.from_texts([crop.text]),
            gt_layouts=torch.tensor([crop.layout]),
            gt_whole=torch.tensor([True]),
            gt_blank=torch.tensor([not crop.text]),
        )
        return {
            "file_name": crop.file_name,
            "image": to_tensor(pixels),
            "instances": instances,
            "strip_width": int(strip_widths(boundaries.aspects(), self.height, self.widths)),
        }
