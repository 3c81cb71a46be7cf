"""What a model already knows, as training data: the unlabelled text that it finds, and words."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..geometry.shapes import to_shapes
from ..pipeline.ocr import OCR
from ..pipeline.page import Word
from .chance import Rng
from .coco import Record, make_annotation, polygon_of, words_of
from .mapper import record_photo

# A found word with more of its area under a label, or a label under it, is that label's.
_MAX_OVERLAP = 0.2


class Knowledge(NamedTuple):
    """
    Args:
        detector: the same model, without its reader.
        words: like those that ``ocr`` learnt from, for the generator to write.
        teachable: False if the labels part text differently, as lines do, so that the model's own
            words would contradict them.
        replay: whether generated scenes join the photos.
    """

    ocr: OCR
    detector: OCR
    words: list[str]
    teachable: bool = True
    replay: bool = True


def unlabelled_words(known: Knowledge, record: Record) -> list[dict[str, Any]]:
    """
    Annotations of the words that are found beside the labels. Unsure ones have no text, and so
    train only the detector. Illegible ones are don't-care.
    """
    photo, labels = record_photo(record), [polygon_of(word) for word in words_of(record)]
    read = _beside(known.ocr(photo).words, labels)
    illegible = _beside(known.detector(photo).words, labels + _polygons(read))
    return [
        make_annotation(polygon, (word.sure and word.text) or "", word.layout, ignored)
        for words, ignored in ((read, not known.teachable), (illegible, True))
        for word, polygon in zip(words, _polygons(words), strict=True)
    ]


def _beside(words: Sequence[Word], labels: Sequence[np.ndarray]) -> list[Word]:
    (found, _), (labelled, _) = to_shapes(_polygons(words)), to_shapes(labels)
    word, label = shapely.STRtree(labelled).query(found, "intersects")
    shared = shapely.area(shapely.intersection(found[word], labelled[label]))
    smaller = np.minimum(shapely.area(found[word]), shapely.area(labelled[label]))
    taken = set(word[shared > _MAX_OVERLAP * smaller])
    return [word for index, word in enumerate(words) if index not in taken]


def with_known_text(
    known: Knowledge, records: Callable[[Rng], Iterator[Record]], rng: Rng
) -> Iterator[Record]:
    """A photo is read when it is first drawn, as a short run never sees most of a large dataset."""
    found: dict[Any, list[dict[str, Any]]] = {}
    for record in records(rng):
        key = record["file_name"], record.get("image_id")
        if key not in found:
            found[key] = unlabelled_words(known, record)
        yield record | {"annotations": [*record.get("annotations", ()), *found[key]]}


def _polygons(words: Sequence[Word]) -> list[np.ndarray]:
    return [np.array(word.polygon) for word in words]
