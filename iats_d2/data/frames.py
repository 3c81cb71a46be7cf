"""Moves labels from a photo's stored pixels to the photo as a viewer shows it."""

import numpy as np

from ..pipeline.photos import Probe
from .coco import Record, make_annotation, polygon_of

# For each EXIF orientation: whether x and y swap, and then whether each runs backwards.
_MOVES = {
    2: (False, (True, False)),
    3: (False, (True, True)),
    4: (False, (False, True)),
    5: (True, (False, False)),
    6: (True, (True, False)),
    7: (True, (True, True)),
    8: (True, (False, True)),
}


def in_viewers_frame(record: Record, photo: Probe) -> Record:
    """
    ``record`` itself if the photo has no EXIF orientation, or if the size that the labels state
    shows that they were drawn on the turned photo.
    """
    if photo.orientation not in _MOVES:
        return record
    swap, backwards = _MOVES[photo.orientation]
    height, width = photo.size
    stated = record.get("height"), record.get("width")
    if swap and height != width and stated == (height, width):
        return record
    words = []
    for word in record["annotations"]:
        points = polygon_of(word)[:, :: -1 if swap else 1]
        points = np.where(backwards, [width, height] - points, points).round(2)
        words.append(word | make_annotation(points, word["text"], word["layout"], word["iscrowd"]))
        words[-1].pop("char_boxes", None)
    size = {"height": stated[1], "width": stated[0]} if swap and all(stated) else {}
    return record | size | {"annotations": words}
