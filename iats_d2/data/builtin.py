"""The papers' datasets, by name, where AdelaiDet's and DeepSolo's users already have them."""

import logging
import os
from functools import partial
from pathlib import Path
from typing import NamedTuple

from detectron2.data import DatasetCatalog, MetadataCatalog

from ..errors import InputError
from .coco import Record, unusable
from .formats import read_labels
from .order import clockwise


class Layout(NamedTuple):
    """Paths under ``$DETECTRON2_DATASETS``."""

    images: str
    labels: str
    # The benchmark's own truth, which unlike ``labels`` has the don't-care regions.
    truth: str | None = None


BUILTIN_DATASETS = {
    "total_text_train": Layout("totaltext/train_images", "totaltext/train.json"),
    "total_text_test": Layout(
        "totaltext/test_images", "totaltext/test.json", "evaluation/gt_totaltext.zip"
    ),
    "ctw1500_train": Layout(
        "CTW1500/ctwtrain_text_image", "CTW1500/annotations/train_ctw1500_maxlen100_v2.json"
    ),
    "ctw1500_test": Layout(
        "CTW1500/ctwtest_text_image",
        "CTW1500/annotations/test_ctw1500_maxlen100.json",
        "evaluation/gt_ctw1500.zip",
    ),
    "icdar2013_train": Layout("ic13/train_images", "ic13/train_96voc.json"),
    "icdar2013_test": Layout("ic13/test_images", "ic13/test.json"),
    "icdar2015_train": Layout("icdar2015/train_images", "icdar2015/train.json"),
    "icdar2015_test": Layout(
        "icdar2015/test_images", "icdar2015/test.json", "evaluation/gt_icdar2015.zip"
    ),
    "inverse_text_test": Layout(
        "inversetext/test_images", "inversetext/test_poly.json", "evaluation/gt_inversetext.zip"
    ),
    "synthtext150k_part1": Layout("syntext1/images", "syntext1/annotations/train.json"),
    "synthtext150k_part2": Layout("syntext2/images", "syntext2/annotations/train.json"),
    "mlt2017_train": Layout("mlt2017/images", "mlt2017/annotations/train.json"),
}


def register_builtin_datasets() -> None:
    """Names that the user has registered already stay theirs."""
    for name, layout in BUILTIN_DATASETS.items():
        if name not in DatasetCatalog:
            DatasetCatalog.register(name, partial(_load, name, layout))
            MetadataCatalog.get(name).set(thing_classes=["text"], evaluator_type="text")


def _load(name: str, layout: Layout) -> list[Record]:
    root = Path(os.getenv("DETECTRON2_DATASETS", "datasets")).expanduser()
    if not (root / layout.labels).is_file():
        raise InputError(f"{name}: {root / layout.labels} is missing; set $DETECTRON2_DATASETS")
    records = read_labels("adelaidet", [root / layout.labels])
    if layout.truth and (root / layout.truth).is_file():
        _replace_words(records, root / layout.truth)
    elif layout.truth:
        logging.getLogger("detectron2").warning(
            "%s: without %s, scores are not comparable with published ones.", name, layout.truth
        )
    for record in records:
        record["file_name"] = str(root / layout.images / record["file_name"])
        # The few broken polygons of a public set are not for each of its users to mend.
        if words := record["annotations"]:
            for word, reason in zip(words, unusable(words, record), strict=True):
                word["iscrowd"] |= bool(reason)
    return records


def _replace_words(records: list[Record], archive: Path) -> None:
    """Its files are named by image id, and its polygons run backwards."""
    truths = {Path(r["file_name"]).name.lstrip("0"): r for r in read_labels("polygons", [archive])}
    for record in records:
        if (truth := truths.get(str(record["image_id"]).lstrip("0"))) is None:
            raise InputError(f"{archive}: has no file for the image id {record['image_id']}")
        record["annotations"] = list(map(clockwise, truth["annotations"]))
