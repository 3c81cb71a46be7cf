"""labelme and X-AnyLabeling: one JSON file a photo."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...errors import located
from ...files import read_json
from ..coco import Record, polygon_of
from .labels import ANY_FOLDER, LabelFiles, box_corners, photo, to_json
from .marks import marked_text, marked_word

_OUTLINES = ("polygon", "rectangle", "oriented_rectangle", "quadrilateral", "rotation")


def read(path: Path) -> Iterator[Record]:
    document = read_json(path)
    with located(path):
        shapes, name = list(document["shapes"]), f"{path.parent}/{document['imagePath']}"
        size = {"width": document.get("imageWidth"), "height": document.get("imageHeight")}
        record: Record = photo(path, name, [], **size) | ANY_FOLDER
        record["checked"] = bool((document.get("flags") or {}).get("checked"))
    for number, shape in enumerate(shapes, 1):
        with located(f"{path}: shape {number}"):
            points, kind = shape["points"], shape.get("shape_type") or "polygon"
            if kind not in _OUTLINES:
                raise ValueError(f"a {kind} outlines no word; draw a polygon or a rectangle")
            if kind == "rectangle" and len(points) == 2:
                points = box_corners(*points[0], *points[1])
            difficult = bool(shape.get("difficult"))
            record["annotations"].append(marked_word(points, _text(shape), difficult))
    yield record


def _text(shape: dict[str, Any]) -> str:
    """
    In labelme the label is the word, and the description a remark. In X-AnyLabeling, whose shapes
    have ``difficult``, the label is a class such as "text", and the description is the word.
    """
    label, description, anylabeling = shape["label"], shape.get("description"), "difficult" in shape
    if description and (anylabeling or label == "text"):
        return description
    return "" if anylabeling and label == "text" else label


def write(records: Sequence[Record], folder_name: str) -> LabelFiles:
    for record in records:
        shapes = [
            {
                "label": marked_text(word),
                "points": polygon_of(word).tolist(),
                "group_id": None,
                "shape_type": "polygon",
                "flags": {},
            }
            for word in record["annotations"]
        ]
        document = {
            "version": "5.0.0",
            # labelme shows a file's flags as tick boxes.
            "flags": {"checked": not record.get("model_labelled")},
            "shapes": shapes,
            "imagePath": record["file_name"],
            "imageData": None,
            "imageHeight": record["height"],
            "imageWidth": record["width"],
        }
        yield f"{Path(record['file_name']).stem}.json", to_json(document)
