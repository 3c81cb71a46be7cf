"""
The dataset format: COCO, with one polygon in reading order and a ``text`` for each annotation.

In memory a dataset is a list of Detectron2's records. The annotations of words also hold ``text``,
``layout`` and at times ``char_boxes`` or ``unsure``. Categories that never have a text are ordinary
COCO objects. A record whose words no person has checked is ``model_labelled``.
"""

import json
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from detectron2.structures import BoxMode
from numpy.typing import ArrayLike

from ..errors import InputError, located
from ..files import StrPath, first_bytes, read_json, replacing
from ..geometry.polylines import signed_areas
from ..structures import LAYOUTS

type Record = dict[str, Any]
type OnError = Callable[[InputError], None]

# COCO's optional header, by which a conversion knows the files that it may replace.
CONVERTED = {"info": {"description": "Written by iats data convert"}}
EXPORTED = {"info": {"description": "Written by iats data export"}}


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


def as_unsure(word: dict[str, Any]) -> dict[str, Any]:
    """A guess that awaits a person. It keeps its text, but is don't-care until then."""
    return word | {"iscrowd": 1, "unsure": True}


def polygon_of(annotation: dict[str, Any]) -> np.ndarray:
    return np.reshape(annotation["segmentation"][0], (-1, 2)).astype(float)


def signed_area(polygon: np.ndarray) -> float:
    """Positive for a polygon that runs clockwise on screen."""
    return float(signed_areas(polygon[None])[0])


def checked_polygon(numbers: ArrayLike, dont_care: bool) -> np.ndarray:
    """(P, 2). A don't-care region may have fewer points, as some in the benchmarks do."""
    flat = np.array(numbers, float).ravel()
    if len(flat) % 2 or len(flat) < (2 if dont_care else 6) or not np.isfinite(flat).all():
        raise ValueError("a polygon needs three or more points of two finite numbers")
    return flat.reshape(-1, 2)


def words_of(record: Record) -> list[dict[str, Any]]:
    """The record's words and don't-care regions, without any other objects."""
    return [each for each in record.get("annotations", ()) if "text" in each]


def unusable(words: Sequence[dict[str, Any]], record: Record) -> list[str | None]:
    """For each word, why its polygon cannot be trained on, or None."""
    hulls = shapely.convex_hull([shapely.multipoints(polygon_of(word)) for word in words])
    frame = shapely.box(0, 0, record.get("width", np.inf), record.get("height", np.inf))
    inside = shapely.intersects(hulls, frame) & ~shapely.touches(hulls, frame)
    return [
        "its polygon has no area" if not area else None if seen else "it lies outside the photo"
        for area, seen in zip(shapely.area(hulls), inside, strict=True)
    ]


def _raise(error: InputError) -> None:
    raise error


def load_text_json(
    json_file: StrPath, image_root: StrPath | None = None, on_error: OnError = _raise
) -> list[Record]:
    """
    Args:
        image_root: what ``file_name`` is relative to. The file's own folder by default.
        on_error: is given each bad annotation's error. If it returns, that one is left out.
    """
    return load_with_categories(json_file, image_root, on_error)[0]


def load_with_categories(
    json_file: StrPath, image_root: StrPath | None = None, on_error: OnError = _raise
) -> tuple[list[Record], dict[int, str]]:
    """The records, and the name of each category id, in the order of the records' classes."""
    root = Path(json_file).parent if image_root is None else Path(image_root)
    dataset = read_json(json_file)
    with located(f"{json_file}: the top level"):
        images, annotations = list(dataset["images"]), dataset["annotations"]
        names = {each["id"]: each["name"] for each in dataset.get("categories", ())}
        categories = dict(sorted(names.items())) or {1: "text"}
        classes = {category: index for index, category in enumerate(categories)}
        with_text = {each.get("category_id") for each in annotations if each.get("text")}
    records: dict[Any, Record] = {}
    for number, image in enumerate(images, 1):
        with located(f"{json_file}: image {number}"):
            if image["id"] in records:
                raise ValueError(f"its id {image['id']!r} is used twice")
            records[image["id"]] = {
                "image_id": image["id"],
                "file_name": str(root / image["file_name"]),
                "height": int(image["height"]),
                "width": int(image["width"]),
                "annotations": [],
            } | _labeller(image)
    for number, annotation in enumerate(annotations, 1):
        id_ = annotation.get("id", number)
        try:
            with located(f"{json_file}: annotation {id_}"):
                if annotation["image_id"] not in records:
                    raise ValueError(f"no image has the id {annotation['image_id']!r}")
                category = annotation["category_id"] if len(classes) > 1 else next(iter(classes))
                if category not in classes:
                    raise ValueError(f"no category has the id {category!r}")
                is_word = len(classes) == 1 or category in with_text
                checked = _word(annotation) if is_word else _other_object(annotation)
                checked.update(id=id_, category_id=classes[category])
                records[annotation["image_id"]]["annotations"].append(checked)
        except InputError as error:
            on_error(error)
    return list(records.values()), categories


def _labeller(image: dict[str, Any]) -> dict[str, bool]:
    return {"model_labelled": True} if image.get("model_labelled") else {}


def _other_object(annotation: dict[str, Any]) -> dict[str, Any]:
    kept = {key: annotation[key] for key in ("segmentation", "iscrowd") if annotation.get(key)}
    if "keypoints" in annotation:  # COCO's are pixel indices, and Detectron2's coordinates.
        kept["keypoints"] = (np.reshape(annotation["keypoints"], (-1, 3)) + [0.5, 0.5, 0]).ravel()  # noqa: RUF005
    return kept | {"bbox": annotation["bbox"], "bbox_mode": BoxMode.XYWH_ABS}


def _word(annotation: dict[str, Any]) -> dict[str, Any]:
    polygons, iscrowd = annotation["segmentation"], annotation.get("iscrowd", 0)
    if not isinstance(polygons, list) or len(polygons) != 1:
        raise ValueError("'segmentation' must be a list that holds one polygon")
    polygon = checked_polygon(polygons[0], iscrowd)
    if iscrowd not in (0, 1):
        raise ValueError(f"'iscrowd' must be 0 or 1, not {iscrowd!r}")
    text = (annotation.get("text") or "") if iscrowd else annotation["text"]
    if not isinstance(text, str):
        raise ValueError(f"'text' must be a string, not {text!r}")
    layout = annotation.get("layout", "line")
    if layout not in LAYOUTS:
        raise ValueError(f"'layout' must be one of {LAYOUTS}, not {layout!r}")
    text = unicodedata.normalize("NFC", text)
    word = make_annotation(polygon, text, layout, iscrowd)
    if annotation.get("char_boxes"):
        if np.shape(annotation["char_boxes"]) != (len(text.replace(" ", "")), 8):
            raise ValueError("'char_boxes' needs 8 numbers for each character but the space")
        word["char_boxes"] = annotation["char_boxes"]
    return as_unsure(word) if iscrowd and annotation.get("unsure") else word


def write_text_json(records: list[Record], json_file: StrPath) -> None:
    """Write records whose ``file_name`` is already relative to ``json_file``."""
    with replacing(json_file) as partial:
        partial.write_bytes(encode_dataset(records))


def is_converted(path: Path) -> bool:
    return _has_header(path, CONVERTED)


def is_exported(path: Path) -> bool:
    return _has_header(path, EXPORTED)


def _has_header(path: Path, header: dict[str, Any]) -> bool:
    return first_bytes(path).startswith(json.dumps(header).removesuffix("}").encode())


def encode_dataset(records: list[Record], header: dict[str, Any] | None = None) -> bytes:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, record in enumerate(records, 1):
        image = {key: record[key] for key in ("file_name", "width", "height")}
        images.append({"id": image_id} | image | _labeller(record))
        for annotation in record["annotations"]:
            fields = {key: value for key, value in annotation.items() if key != "bbox_mode"}
            fields["area"] = abs(signed_area(polygon_of(annotation)))
            annotations.append(
                fields | {"id": len(annotations) + 1, "image_id": image_id, "category_id": 1}
            )
    dataset = (header or {}) | {
        "images": images,
        "annotations": annotations,
        "categories": [{"id": 1, "name": "text"}],
    }
    # The bytes of a file name that is not UTF-8 become escapes, which JSON reads back.
    return json.dumps(dataset, ensure_ascii=False).encode(errors="backslashreplace")
