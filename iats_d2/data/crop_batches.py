"""
Batches for a reader that trains alone. Loader processes cut crops, and the training device keeps
the recent ones and distorts them anew each time, since a GPU outruns any CPU that feeds it.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from detectron2.structures import Instances
from torch import Tensor

from ..geometry.strips import strip_boundary
from ..structures import TextBoundaries, Transcripts
from .strip_distortions import distort_crops
from .word_crops import CROP_MARGIN, WordCrop

# A batch size counts strips of this width, so that every batch costs about the same.
_USUAL_WIDTH = 128
# The more often a bundle is used, the longer it is kept, so that its uses lie far apart.
_POOLED_BUNDLES_PER_USE = 100
# In pixels of a crop: how far its top may lean.
_MAX_SLANT = 5


class Bundle(NamedTuple):
    """Crops of one size: their ``pixels`` (N, 3, h, w), and the rest of each ``WordCrop``."""

    pixels: Tensor
    labels: list[tuple[str, int, int, bool]]


def bundled(crops: Iterable[WordCrop], size: float) -> Iterator[Bundle]:
    filling = defaultdict(list)
    for crop in crops:
        filling[crop.strip_width].append(crop)
        if len(filling[crop.strip_width]) * crop.strip_width >= size * _USUAL_WIDTH:
            full = filling.pop(crop.strip_width)
            pixels = torch.from_numpy(np.stack([each.pixels for each in full]))
            yield Bundle(pixels, [(each.text, each.layout, each.view, each.loose) for each in full])


def crop_batches(
    bundles: Iterable[Bundle], reuse: int, num_points: int, distort: bool, device: str
) -> Iterator[list[dict[str, Any]]]:
    """
    Each new bundle with ``reuse - 1`` recent ones of its width. A batch is a single input, whose
    image has the crops one under another.
    """
    pool_size = _POOLED_BUNDLES_PER_USE * reuse
    pools: dict[int, deque[Bundle]] = defaultdict(lambda: deque(maxlen=pool_size))
    for fresh in bundles:
        pool = pools[fresh.pixels.shape[3]]
        pool.append(fresh._replace(pixels=fresh.pixels.to(device)))
        drawn = [pool[index] for index in (-1, *np.random.randint(len(pool), size=reuse - 1))]
        crops = torch.cat([bundle.pixels for bundle in drawn])
        labels = (row for bundle in drawn for row in bundle.labels)
        texts, layouts, views, loose = zip(*labels, strict=True)

        count, _, height, width = crops.shape
        boundary = strip_boundary(num_points, (height, width), (CROP_MARGIN, CROP_MARGIN))
        points = torch.from_numpy(boundary).repeat(count, 1, 1)
        if distort:
            crops = distort_crops(crops)
            slants = _MAX_SLANT * (2 * torch.rand(count, 1) - 1) * (torch.rand(count, 1) < 0.3)
            points[..., 0] += slants * (points[..., 1] - height / 2).sign()
        points[..., 1] += height * torch.arange(count)[:, None]
        transcripts = Transcripts.from_texts(texts)
        words = Instances(
            (count * height, width),
            gt_boundaries=TextBoundaries(points),
            gt_transcripts=transcripts,
            gt_layouts=torch.tensor(layouts),
            gt_whole=torch.ones(count, dtype=torch.bool),
            gt_blank=transcripts.lengths() == 0,
            gt_views=torch.tensor(views),
            gt_loose=torch.tensor(loose),
        )
        yield [{"image": crops.transpose(0, 1).flatten(1, 2), "instances": words}]
