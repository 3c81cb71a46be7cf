"""COCO's average precision on the polygons, by pycocotools."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pycocotools import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ..data.coco import polygon_of, words_of
from .scoring import ScoredPhoto

# Masks are drawn no further out than this, whatever a stray point says.
_MAX_SIDE = 2**15


def average_precision(photos: Sequence[ScoredPhoto]) -> dict[str, float]:
    """In percent. Unlike in COCO, a photo's predictions are not capped at 100."""
    truths: list[dict[str, Any]] = []
    found: list[dict[str, Any]] = []
    images = []
    for image_id, (record, predictions) in enumerate(photos, 1):
        true = [
            (polygon_of(word), {"iscrowd": word.get("iscrowd", 0)}) for word in words_of(record)
        ]
        predicted = [(each.polygon, {"iscrowd": 0, "score": each.score}) for each in predictions]
        # Not the record's size, which in a file without photos may be a placeholder.
        reach = max((polygon.max(initial=1) for polygon, _ in true + predicted), default=1)
        side = int(np.clip(reach, 1, _MAX_SIDE)) + 1
        images.append({"id": image_id, "height": side, "width": side})
        for annotations, shapes in ((truths, true), (found, predicted)):
            for polygon, fields in shapes:
                # With under three points, pycocotools would take it for a box.
                points = np.resize(polygon.clip(-side, side), (max(len(polygon), 3), 2))
                (encoded,) = mask.frPyObjects([points.ravel().tolist()], side, side)
                ids = {"id": len(annotations) + 1, "image_id": image_id, "category_id": 1}
                annotations.append(fields | ids | {"segmentation": encoded, "area": 1})

    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_indexed(images, truths), _indexed(images, found), "segm")
        evaluation.params.maxDets = [max(len(found), 1)]
        evaluation.params.areaRng = [[0, np.inf]]
        evaluation.evaluate()
        evaluation.accumulate()
    by_iou = 100 * evaluation.eval["precision"].clip(min=0).mean((1, 2, 3, 4))
    return {"AP": float(by_iou.mean()), "AP50": float(by_iou[0]), "AP75": float(by_iou[5])}


def _indexed(images: list[dict[str, int]], annotations: list[dict[str, Any]]) -> COCO:
    coco = COCO()
    coco.dataset = {"images": images, "annotations": annotations, "categories": [{"id": 1}]}
    coco.createIndex()
    return coco
