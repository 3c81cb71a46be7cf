"""Words and short lines cut from their photos, on which a reader of pixels trains cheaply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch

from ..geometry.boundaries import MIN_ADVANCE
from ..geometry.neighbours import Reach, chains, envelope, possible_links
from ..geometry.strips import strip_widths
from ..structures import STACKED, PixelPyramid, TextBoundaries
from ..structures.maps import to_tensor
from ..structures.strips import spline_grid
from ..structures.views import training_views
from .chance import Rng, pick
from .coco import Record, words_of
from .mapper import record_photo
from .synth import Generator
from .targets import word_instances

TEXT_HEIGHT = 32
# Context on every side, for a jittered boundary to reach into.
CROP_MARGIN = 10
_REACH = Reach(gap=1.3, overlap=0.15, drift=0.4, height_ratio=2.0)
# How many words a crop of a line is to hold, and how long it may be in heights.
_PHRASE_WORDS, _MAX_PHRASE_ASPECT = (1, 1, 1, 2, 2, 3, 4, 6), 16
# In heights: how far a crop may reach past the ends of its line, as reading does.
_MAX_OVERRUN = 0.6
# How many words are cut by their upright box, as users crop them, and its limit in their heights.
_BOX_SHARE, _MAX_BOX_HEIGHT = 0.15, 2.8


class WordCrop(NamedTuple):
    """
    Args:
        strip_width: the width at which it will be read, which fixes the size of ``pixels``.
        view: the order in which it was cut; see ``structures.views``.
        loose: whether ``text`` may leave out marks and accents.
    """

    pixels: np.ndarray
    strip_width: int
    text: str
    layout: int = 0
    view: int = 0
    loose: bool = False


@dataclass
class WordCutter:
    """
    Args:
        height, widths: of the reader's strips.
        phrases: cut some neighbouring words together, which teaches the spaces between them.
        wrong_order_share: how many crops are cut turned or mirrored, to teach the pose head.
    """

    num_points: int
    height: int
    widths: Sequence[int]
    phrases: bool = False
    wrong_order_share: float = 0

    def __call__(self, rng: Rng, record: Record, loose: bool = False) -> list[WordCrop]:
        """Each labelled word of ``record`` once, straightened, alone or among its neighbours."""
        photo = record_photo(record)
        labelled = [word for word in words_of(record) if word["text"]]
        words = word_instances(labelled, photo.shape[:2], self.num_points)
        if len(words) == 0:
            return []
        texts, layouts = words.gt_transcripts.tolist(), words.gt_layouts.tolist()
        links = np.zeros((0, 2), int)
        if len(words) > 1:
            links = possible_links(words.gt_boundaries.numpy(), np.equal(layouts, STACKED), _REACH)
        points = words.gt_boundaries.tensor.numpy()
        runs, outlines = zip(*self._runs(rng, points, chains(links, len(words))), strict=True)

        boundaries = TextBoundaries(torch.from_numpy(np.stack(outlines)))
        # Only where no other word is near, whose letters would not be in the label.
        free = [(run[0] not in links[:, 1], run[-1] not in links[:, 0]) for run in runs]
        overruns = rng.uniform(-_MAX_OVERRUN, _MAX_OVERRUN, (len(runs), 2)).clip(0) * free
        boundaries = boundaries.extended(torch.from_numpy(overruns).float())
        aspects = boundaries.aspects()
        lengths = torch.tensor([sum(len(texts[word]) for word in run) for run in runs])
        usable = (aspects > MIN_ADVANCE * lengths) & (boundaries.heights() > 1)
        if (views := training_views(aspects, self.wrong_order_share)).any():
            aspects = (boundaries := boundaries.viewed(views)).aspects()
        stretches = torch.from_numpy(rng.uniform(0.8, 1.15, len(runs)))
        widths = strip_widths((aspects * stretches).numpy(), self.height, self.widths).tolist()

        source, crops = PixelPyramid(to_tensor(photo)[None], [photo.shape[:2]]), []
        for width in set(widths):
            rows = [row for row, ok in enumerate(usable.tolist()) if ok and widths[row] == width]
            if not rows:
                continue
            grid = spline_grid(boundaries[rows], self.crop_size(width), (CROP_MARGIN, CROP_MARGIN))
            strips = source.sample(torch.zeros(len(rows), dtype=torch.long), grid).byte().numpy()
            for row, pixels in zip(rows, strips, strict=True):
                text = " ".join(texts[word] for word in runs[row])
                layout, view = layouts[runs[row][0]], int(views[row])
                crops.append(WordCrop(pixels, width, text, layout, view, loose))
        return crops

    def generated(self, rng: Rng, generator: Generator) -> list[WordCrop]:
        """The crops of a new sign, which at times is small or was saved as a JPEG."""
        record = generator.sign(rng, small=True)
        if rng.random() < 0.3:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90))]
            encoded = cv2.imencode(".jpg", record["pixels"], quality)[1]
            record["pixels"] = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
        return self(rng, record)

    def blank(self, rng: Rng, generator: Generator) -> WordCrop:
        """A crop without text, which teaches the reader to write nothing for a false detection."""
        width = min(pick(rng, self.widths) for _ in range(3))
        pixels = generator.blank(rng, self.crop_size(width), CROP_MARGIN)
        return WordCrop(pixels.transpose(2, 0, 1), width, "")

    def crop_size(self, strip_width: int) -> tuple[int, int]:
        """A little narrower than the strip, so that the reader too chooses that width for it."""
        width = strip_width * TEXT_HEIGHT // self.height - 4
        return TEXT_HEIGHT + 2 * CROP_MARGIN, width + 2 * CROP_MARGIN

    def _runs(
        self, rng: Rng, points: np.ndarray, lines: Sequence[list[int]]
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        """The lines of words with ``points`` (N, K, 2) in random pieces, each with its boundary."""
        for line in lines:
            while line:
                count = min(pick(rng, _PHRASE_WORDS), len(line)) if self.phrases else 1
                while (outline := envelope(points[line[:count]], _MAX_PHRASE_ASPECT)) is None:
                    count -= 1
                boxed = count == 1 and rng.random() < _BOX_SHARE
                yield line[:count], _boxed(outline) if boxed else outline
                line = line[count:]


def _boxed(outline: np.ndarray) -> np.ndarray:
    """The upright box round a boundary (K, 2), if its word runs to the right and fills it well."""
    half = len(outline) // 2
    (left, top), (right, bottom) = outline.min(0), outline.max(0)
    along, downs = outline[half - 1] - outline[0], outline[: half - 1 : -1] - outline[:half]
    upright = along[0] > 1.5 * abs(along[1]) and downs[:, 1].mean() > 0
    if not upright or bottom - top > _MAX_BOX_HEIGHT * np.hypot(*downs.T).mean():
        return outline
    x = np.linspace(left, right, half, dtype=np.float32)
    return np.column_stack([np.r_[x, x[::-1]], np.repeat([top, bottom], half)])
