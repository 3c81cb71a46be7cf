"""
The dataset format: COCO, with one polygon in reading order and a ``text`` for each annotation.

In memory a dataset is a list of Detectron2's records. The annotations of words also hold ``text``,
``layout`` and at times ``char_boxes``. Categories that never have a text are ordinary COCO objects.
"""

import json
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
from detectron2.structures import BoxMode

from ..errors import InputError
from ..files import StrPath, read_text, replacing
from ..structures import LAYOUTS

Record = dict[str, Any]


def make_annotation(
    polygon: np.ndarray, text: str, layout: str = "line", iscrowd: bool = False, **extra: Any
) -> dict[str, Any]:
    """The annotation of a (P, 2) polygon in reading order."""
    return {
        "category_id": 0,
        "iscrowd": int(iscrowd),
        "text": text,
        "layout": layout,
        "segmentation": [polygon.ravel().tolist()],
        "bbox": [*polygon.min(0).tolist(), *np.ptp(polygon, axis=0).tolist()],
        "bbox_mode": BoxMode.XYWH_ABS,
        **extra,
    }


def polygon_of(annotation: dict[str, Any]) -> np.ndarray:
    return np.reshape(annotation["segmentation"][0], (-1, 2)).astype(float)


def words_of(record: Record) -> list[dict[str, Any]]:
    """The record's words and don't-care regions, without any other objects."""
    return [each for each in record.get("annotations", ()) if "text" in each]


def _read_json(json_file: StrPath) -> Any:
    try:
        return json.loads(read_text(json_file))
    except json.JSONDecodeError as error:
        raise InputError(f"{json_file}: not valid JSON: {error}") from error


def load_text_json(json_file: StrPath, image_root: StrPath | None = None) -> list[Record]:
    """``file_name`` is relative to ``image_root``, which is the file's own folder by default."""
    return load_with_categories(json_file, image_root)[0]


def load_with_categories(
    json_file: StrPath, image_root: StrPath | None = None
) -> tuple[list[Record], dict[int, str]]:
    """The records, and the name of each category id, in the order of the records' classes."""
    root = Path(json_file).parent if image_root is None else Path(image_root)
    dataset = _read_json(json_file)
    place = "the top level"
    records: dict[Any, Record] = {}
    try:
        for number, image in enumerate(dataset["images"], 1):
            place = f"image {number}"
            if image["id"] in records:
                raise ValueError(f"its id {image['id']!r} is used twice")
            records[image["id"]] = {
                "image_id": image["id"],
                "file_name": str(root / image["file_name"]),
                "height": int(image["height"]),
                "width": int(image["width"]),
                "annotations": [],
            }
        place = "the top level"
        names = {each["id"]: each["name"] for each in dataset.get("categories", ())}
        categories = dict(sorted(names.items())) or {1: "text"}
        classes = {category: index for index, category in enumerate(categories)}
        with_text = {each.get("category_id") for each in dataset["annotations"] if each.get("text")}
        for number, annotation in enumerate(dataset["annotations"], 1):
            place = f"annotation {annotation.get('id', number)}"
            if annotation["image_id"] not in records:
                raise ValueError(f"no image has the id {annotation['image_id']!r}")
            category = annotation["category_id"] if len(classes) > 1 else next(iter(classes))
            if category not in classes:
                raise ValueError(f"no category has the id {category!r}")
            is_word = len(classes) == 1 or category in with_text
            checked = _word(annotation) if is_word else _other_object(annotation)
            checked["category_id"] = classes[category]
            records[annotation["image_id"]]["annotations"].append(checked)
    except KeyError as error:
        raise InputError(f"{json_file}: {place}: {error} is missing") from error
    except ValueError as error:
        raise InputError(f"{json_file}: {place}: {error}") from error
    except (TypeError, AttributeError) as error:
        raise InputError(f"{json_file}: {place}: not in COCO's format ({error})") from error
    return list(records.values()), categories


def _other_object(annotation: dict[str, Any]) -> dict[str, Any]:
    kept = {key: annotation[key] for key in ("segmentation", "iscrowd") if annotation.get(key)}
    if "keypoints" in annotation:  # COCO's are pixel indices, and Detectron2's coordinates.
        kept["keypoints"] = (np.reshape(annotation["keypoints"], (-1, 3)) + [0.5, 0.5, 0]).ravel()  # noqa: RUF005
    return kept | {"bbox": annotation["bbox"], "bbox_mode": BoxMode.XYWH_ABS}


def _word(annotation: dict[str, Any]) -> dict[str, Any]:
    polygons, iscrowd = annotation["segmentation"], annotation.get("iscrowd", 0)
    if not isinstance(polygons, list) or len(polygons) != 1:
        raise ValueError("'segmentation' must be a list that holds one polygon")
    numbers = np.array(polygons[0], float).ravel()
    if len(numbers) % 2 or len(numbers) < (2 if iscrowd else 6) or not np.isfinite(numbers).all():
        raise ValueError("a polygon needs three or more points of two finite numbers")
    if iscrowd not in (0, 1):
        raise ValueError(f"'iscrowd' must be 0 or 1, not {iscrowd!r}")
    text = (annotation.get("text") or "") if iscrowd else annotation["text"]
    if not isinstance(text, str):
        raise ValueError(f"'text' must be a string, not {text!r}")
    layout = annotation.get("layout", "line")
    if layout not in LAYOUTS:
        raise ValueError(f"'layout' must be one of {LAYOUTS}, not {layout!r}")
    text = unicodedata.normalize("NFC", text)
    word = make_annotation(numbers.reshape(-1, 2), text, layout, iscrowd)
    if annotation.get("char_boxes"):
        if np.shape(annotation["char_boxes"]) != (len(text.replace(" ", "")), 8):
            raise ValueError("'char_boxes' needs 8 numbers for each character but the space")
        word["char_boxes"] = annotation["char_boxes"]
    return word


def write_text_json(records: list[Record], json_file: StrPath) -> None:
    """Write records whose ``file_name`` is already relative to ``json_file``."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, record in enumerate(records, 1):
        images.append({"id": image_id} | {k: record[k] for k in ("file_name", "width", "height")})
        for annotation in record["annotations"]:
            x, y = polygon_of(annotation).T
            fields = {key: value for key, value in annotation.items() if key != "bbox_mode"}
            fields["area"] = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
            annotations.append(
                fields | {"id": len(annotations) + 1, "image_id": image_id, "category_id": 1}
            )
    dataset = {
        "images": images,
        "annotations": annotations,
        "categories": [{"id": 1, "name": "text"}],
    }
    with replacing(json_file) as partial:
        partial.write_text(json.dumps(dataset, ensure_ascii=False), encoding="utf-8")
