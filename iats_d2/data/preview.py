"""The page of ``iats data preview``: doubtful labels, then the words as training will see them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from detectron2.data.transforms import Augmentation

from .. import pages
from ..files import StrPath, short_names
from ..geometry.strips import strip_widths
from ..pages.figures import Outline, close_up, whole_photo
from ..structures import PixelPyramid, TextBoundaries
from ..structures.maps import to_tensor
from ..structures.strips import spline_grid
from .coco import Record, polygon_of, words_of
from .doubts import Doubt, doubts_of
from .mapper import TextDatasetMapper, record_photo

_CARDS_OF_A_DOUBT = 60
_STRIP_HEIGHT = 40
_STRIP_WIDTHS = range(20, 1000, 20)


def write_preview(
    path: StrPath,
    records: Sequence[Record],
    chosen: Iterable[int],
    augmentations: Sequence[Augmentation],
    **heading: Any,
) -> None:
    """
    Args:
        chosen: the indices of the photos to show whole. Doubts are sought in all.
        heading: the page's ``title``, its ``notes``, and messages on ``malformed`` annotations.
    """
    names = short_names([record["file_name"] for record in records])
    doubts = list(map(doubts_of, records))
    counts: Counter[Doubt] = Counter()
    cards: dict[Doubt, list[dict[str, Any]]] = {doubt: [] for doubt in Doubt}
    for record, name, own in zip(records, names, doubts, strict=True):
        shown = {}
        for index, doubt in own.items():
            counts[doubt] += 1
            if counts[doubt] <= _CARDS_OF_A_DOUBT:
                shown[index] = doubt
        for doubt, card in _cards(record, shown):
            cards[doubt].append(card | {"name": name})
    sections = [{"doubt": d, "count": counts[d], "cards": cards[d]} for d in Doubt if counts[d]]

    # This detector's targets keep every word, so that they stay in step with their ids.
    mapper = TextDatasetMapper(True, augmentations=augmentations, detector="priors")
    photos = [_photo(records[i], doubts[i], mapper) | {"name": names[i]} for i in chosen]
    pages.write("preview.html", path, sections=sections, photos=photos, **heading)


def _cards(record: Record, doubts: dict[int, Doubt]) -> Iterator[tuple[Doubt, dict[str, Any]]]:
    if not doubts:
        return
    photo, words = record_photo(record), words_of(record)
    source = PixelPyramid(to_tensor(photo)[None], [photo.shape[:2]])
    for index, doubt in doubts.items():
        polygon = polygon_of(words[index])
        strip = None
        if doubt is not Doubt.UNUSABLE:
            strip = _strip(source, TextBoundaries.from_polygons([polygon], num_points=16))
        figure = close_up(photo, [Outline(doubt.kind, polygon)])
        yield doubt, _label(words, index) | {"figure": figure, "strip": strip}


def _photo(record: Record, doubts: dict[int, Doubt], mapper: TextDatasetMapper) -> dict[str, Any]:
    words = words_of(record)
    inputs = mapper(record | {"annotations": words})
    targets = inputs["instances"]
    source = PixelPyramid(inputs["photo"][None], [targets.image_size])
    cared = [index for index, word in enumerate(words) if not word.get("iscrowd")]
    rows = {index: row for row, index in enumerate(cared)}
    outlines, strips = [], []
    for index, word in enumerate(words):
        label, doubt, row = _label(words, index), doubts.get(index), rows.get(index)
        if not mapper.augmentations.augs:
            polygon = polygon_of(word)
        elif row is not None:
            polygon = targets.gt_boundaries.tensor[row].numpy()
        else:
            continue
        if whole := row is not None and bool(targets.gt_whole[row]):
            strip = _strip(source, targets.gt_boundaries[row])
            strips.append(label | {"strip": strip, "doubt": doubt})
        kind = doubt.kind if doubt else "truth" if whole else "ignored"
        outlines.append(Outline(kind, polygon, str(label["id"])))
    photo = inputs["photo"].permute(1, 2, 0).numpy()
    return {
        "figure": whole_photo(photo, photo.shape[1::-1], outlines),
        "words": strips,
        "model_labelled": record.get("model_labelled"),
    }


def _label(words: Sequence[dict[str, Any]], index: int) -> dict[str, Any]:
    word = words[index]
    stacked = word.get("layout") == "stacked"
    return {"id": word.get("id", index + 1), "text": word["text"], "stacked": stacked}


def _strip(source: PixelPyramid, boundary: TextBoundaries) -> str:
    (width,) = strip_widths(boundary.numpy().aspects(), _STRIP_HEIGHT, _STRIP_WIDTHS)
    grid = spline_grid(boundary, (_STRIP_HEIGHT, int(width)), margin=(2, 2))
    strip = source.sample(torch.zeros(1, dtype=torch.long), grid)[0]
    return pages.data_url(strip.permute(1, 2, 0).round().byte().numpy())
