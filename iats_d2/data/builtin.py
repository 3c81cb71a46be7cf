"""The papers' datasets, by name, where AdelaiDet's and DeepSolo's users already have them."""

import logging
import os
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from detectron2.data import DatasetCatalog, MetadataCatalog

from ..errors import InputError
from ..pipeline.photos import probe_photo
from .coco import Record, unusable
from .formats import read_labels
from .frames import in_viewers_frame
from .order import clockwise


class Layout(NamedTuple):
    """A folder under ``$DETECTRON2_DATASETS``, and within it the photos and the label files."""

    folder: str
    images: str
    labels: tuple[str, ...]


def _deepsolo(folder: str, split: str) -> Layout:
    return Layout(
        folder, f"{split}_images", ("test.json" if split == "test" else "train_96voc.json",)
    )


def _generic(folder: str) -> tuple[Layout, ...]:
    return (
        Layout(folder, "images", ("annotations/train.json",)),
        Layout(folder, "train_images", ("annotations/train_96voc.json", "train_96voc.json")),
    )


# AdelaiDet's layout, and then DeepSolo's.
BUILTIN_DATASETS = {
    "total_text_train": (
        Layout("totaltext", "train_images", ("train.json",)),
        _deepsolo("totaltext", "train"),
    ),
    "total_text_test": (_deepsolo("totaltext", "test"),),
    "ctw1500_train": (
        Layout("CTW1500", "ctwtrain_text_image", ("annotations/train_ctw1500_maxlen100_v2.json",)),
        _deepsolo("ctw1500", "train"),
    ),
    "ctw1500_test": (
        Layout("CTW1500", "ctwtest_text_image", ("annotations/test_ctw1500_maxlen100.json",)),
        _deepsolo("ctw1500", "test"),
    ),
    "icdar2013_train": (
        Layout("icdar2013", "train_images", ("ic13_train.json",)),
        _deepsolo("ic13", "train"),
    ),
    "icdar2013_test": (
        Layout("icdar2013", "test_images", ("ic13_test.json",)),
        _deepsolo("ic13", "test"),
    ),
    "icdar2015_train": (
        Layout("icdar2015", "train_images", ("ic15_train.json", "train.json")),
        _deepsolo("ic15", "train"),
    ),
    "icdar2015_test": (
        Layout("icdar2015", "test_images", ("ic15_test.json", "test.json")),
        _deepsolo("ic15", "test"),
    ),
    "inverse_text_test": (Layout("inversetext", "test_images", ("test.json", "test_poly.json")),),
    "synthtext150k_part1": _generic("syntext1"),
    "synthtext150k_part2": _generic("syntext2"),
    "mlt2017_train": _generic("mlt2017"),
}
# The benchmarks' own truths, which unlike the label files have the don't-care regions.
_TRUTHS = {
    "total_text_test": "evaluation/gt_totaltext.zip",
    "ctw1500_test": "evaluation/gt_ctw1500.zip",
    "icdar2015_test": "evaluation/gt_icdar2015.zip",
    "inverse_text_test": "evaluation/gt_inversetext.zip",
}


def register_builtin_datasets() -> None:
    """Names that the user has registered already stay theirs."""
    for name in BUILTIN_DATASETS:
        if name not in DatasetCatalog:
            DatasetCatalog.register(name, partial(_load, name))
            MetadataCatalog.get(name).set(thing_classes=["text"], evaluator_type="text")


def _load(name: str) -> list[Record]:
    root = Path(os.getenv("DETECTRON2_DATASETS", "datasets")).expanduser()
    images, labels = _find(name, root)
    records = read_labels("adelaidet", [labels])
    truth = root / _TRUTHS[name] if name in _TRUTHS else None
    has_truth = truth is not None and truth.is_file()
    if truth and has_truth:
        _replace_words(records, truth)
    elif truth:
        logging.getLogger("detectron2").warning(
            "%s: without %s, scores are not comparable with published ones.", name, truth
        )
    for record in records:
        record["file_name"] = str(images / record["file_name"])
        with suppress(InputError):  # Predictions are scored without the photos.
            photo = probe_photo(record["file_name"], only_header=True)
            # A truth is on the stored pixels, whatever size the label file states.
            drawn = {"annotations": record["annotations"]} if has_truth else record
            record |= in_viewers_frame(drawn, photo)
            if has_truth and photo.orientation > 1:
                record["height"], record["width"] = photo.size
        if has_truth:  # AdelaiDet's polygons run backwards.
            record["annotations"] = list(map(clockwise, record["annotations"]))
        # The few broken polygons of a public set are not for each of its users to mend.
        if words := record["annotations"]:
            for word, reason in zip(words, unusable(words, record), strict=True):
                word["iscrowd"] |= bool(reason)
    return records


def _find(name: str, root: Path) -> tuple[Path, Path]:
    """The photos' folder and the label file. A layout that has its photos goes first."""
    places = [
        (root / folder / images, root / folder / file)
        for folder, images, labels in BUILTIN_DATASETS[name]
        for file in labels
    ]
    if found := [place for place in places if place[1].is_file()]:
        return max(found, key=lambda place: place[0].is_dir())
    wanted = " or ".join(str(labels) for _, labels in places)
    raise InputError(f"{name}: {wanted} is missing; set $DETECTRON2_DATASETS")


def _replace_words(records: list[Record], archive: Path) -> None:
    """ICDAR's files are ``gt_img_N.txt``, in its own format. The others are named by image id."""
    names = []
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as opened:
            names = opened.namelist()
    labels = read_labels(
        "icdar2015" if any("gt_img_" in n for n in names) else "polygons", [archive]
    )
    truths = {Path(each["file_name"]).name.lstrip("0"): each for each in labels}
    for record in records:
        id_, stem = str(record["image_id"]), Path(record["file_name"]).stem
        keys = id_.lstrip("0"), stem, f"img_{id_}"
        if (truth := next((truths[key] for key in keys if key in truths), None)) is None:
            raise InputError(f"{archive}: has no file for {stem}, whose image id is {id_}")
        record["annotations"] = truth["annotations"]
