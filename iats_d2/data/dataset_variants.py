"""Turned and mirrored copies of any dataset, named as in ``val.json@rot45``."""

import re
from collections.abc import Sequence

import cv2
import numpy as np

from .augmentations import AffineTransform
from .coco import Record, make_annotation, polygon_of, words_of

_VARIANT = re.compile(r"(?P<dataset>.+)@(?P<variant>mirror|rot(?P<degrees>-?\d+)?)")
# Rot.Total-Text's.
_ANGLES = (0, 45, 135, 180, 225, 315)


def split_variant(name: str) -> tuple[str, list[np.ndarray]]:
    """The dataset in ``name``, and the (2, 2) matrices of its variant. A plain name has none."""
    if not (match := _VARIANT.fullmatch(name)):
        return name, []
    if match["variant"] == "mirror":
        return match["dataset"], [np.diag([-1.0, 1.0])]
    angles = [int(match["degrees"])] if match["degrees"] else _ANGLES
    return match["dataset"], [cv2.getRotationMatrix2D((0, 0), each, 1)[:, :2] for each in angles]


def variant_of(records: Sequence[Record], matrices: Sequence[np.ndarray]) -> list[Record]:
    """Every record's words under every matrix, on a black canvas that holds the whole photo."""
    return [
        _moved(record, matrix) | {"image_id": number * len(records) + index}
        for number, matrix in enumerate(matrices)
        for index, record in enumerate(records)
    ]


def _moved(record: Record, linear: np.ndarray) -> Record:
    frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * [record["width"], record["height"]]
    frame = frame @ linear.T
    width, height = np.ptp(frame, axis=0).round().astype(int).tolist()
    transform = AffineTransform(np.column_stack([linear, -frame.min(0)]), (height, width))
    words = []
    for word in words_of(record):
        polygon = transform.apply_coords(polygon_of(word))
        moved = word | make_annotation(
            polygon, word["text"], word.get("layout", "line"), word.get("iscrowd", 0)
        )
        if "char_boxes" in word:
            boxes = transform.apply_coords(np.reshape(word["char_boxes"], (-1, 2)))
            moved["char_boxes"] = boxes.reshape(-1, 8).tolist()
        words.append(moved | {"category_id": word["category_id"]})
    return {
        "file_name": record["file_name"],
        "width": width,
        "height": height,
        "annotations": words,
        # record_photo draws the variant from these.
        "original": record,
        "transform": transform,
    }
