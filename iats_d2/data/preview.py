"""The page of ``iats data preview``: the words as training will see them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from .. import pages
from ..files import StrPath
from ..geometry.strips import strip_widths
from ..pipeline.photos import resize
from ..structures import LAYOUTS, PixelPyramid
from ..structures.strips import spline_grid
from .coco import Record, polygon_of, words_of
from .mapper import TextDatasetMapper

_PHOTO_SIDE = 800
_STRIP_HEIGHT = 40
_STRIP_WIDTHS = range(20, 1000, 20)


def write_preview(
    path: StrPath, title: str, records: Iterable[Record], mapper: TextDatasetMapper
) -> None:
    """``mapper`` is one for training, with or without augmentations."""
    pages.write("preview.html", path, title=title, photos=(_photo(r, mapper) for r in records))


def _photo(record: Record, mapper: TextDatasetMapper) -> dict[str, Any]:
    inputs = mapper(record | {"annotations": words_of(record)})
    words, photo = inputs["instances"], inputs["photo"].permute(1, 2, 0).numpy()
    kinds = ["truth" if whole else "ignored" for whole in words.gt_whole.tolist()]
    outlines = list(zip(kinds, words.gt_boundaries.tensor.numpy(), strict=True))
    if not mapper.augmentations.augs:
        outlines += [("ignored", polygon_of(w)) for w in words_of(record) if w.get("iscrowd")]
    picture = resize(photo, min(_PHOTO_SIDE / max(photo.shape[:2]), 1))
    return {
        "name": record["file_name"],
        "figure": pages.figure(picture, np.array(photo.shape[1::-1]), outlines),
        "words": list(_strips(inputs)),
    }


def _strips(inputs: dict[str, Any]) -> Iterator[dict[str, Any]]:
    words = inputs["instances"][inputs["instances"].gt_whole]
    source = PixelPyramid(inputs["photo"][None], [words.image_size])
    widths = strip_widths(words.gt_boundaries.numpy().aspects(), _STRIP_HEIGHT, _STRIP_WIDTHS)
    for index, text in enumerate(words.gt_transcripts):
        boundary = words.gt_boundaries[index]
        grid = spline_grid(boundary, (_STRIP_HEIGHT, int(widths[index])), margin=(2, 2))
        strip = source.sample(torch.zeros(1, dtype=torch.long), grid)[0]
        yield {
            "text": text,
            "strip": pages.data_url(strip.permute(1, 2, 0).round().byte().numpy()),
            "stacked": LAYOUTS[words.gt_layouts[index]] == "stacked",
            "mirrored": bool(boundary.mirrored()),
        }
