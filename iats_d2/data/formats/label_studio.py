"""Label Studio: a JSON list of tasks, whose points are in percent of the photo's size."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

import numpy as np

from ...errors import InputError, located
from ...files import read_json
from ...pipeline.photos import PHOTO_SUFFIXES
from ..coco import Record, polygon_of
from .labels import ANY_FOLDER, LabelFiles, box_corners, passed_over, photo, to_json
from .marks import marked_text, marked_word

_MODEL_VERSION = "iats_d2"
_UPLOADED = re.compile(r".*\bupload/\d+/[0-9a-f]{8}-")
_CONFIG = """\
<View>
  <Image name="image" value="$image" zoom="true" zoomControl="true"/>
  <Polygon name="polygon" toName="image" strokeWidth="2" pointSize="small"/>
  <Rectangle name="rectangle" toName="image" strokeWidth="2"/>
  <TextArea name="text" toName="image" perRegion="true" displayMode="region-list"
            editable="true" maxSubmissions="1" rows="1" placeholder="The word"/>
</View>
"""


def read(path: Path) -> Iterator[Record]:
    tasks = read_json(path)
    for number, task in enumerate(tasks if isinstance(tasks, list) else [tasks], 1):
        if not isinstance(task, dict) or "data" not in task:
            raise InputError(f"{path}: not Label Studio's tasks; export them as JSON, not JSON-MIN")
        with located(place := f"{path}: task {task.get('id', number)}"):
            record = _read_task(task, place)
        yield record


def _read_task(task: dict[str, Any], place: str) -> Record:
    submitted = [each for each in task.get("annotations") or () if not each.get("was_cancelled")]
    # Another model's predictions do not say which words are unsure. Exports may hold only ids.
    predicted = [
        each
        for each in task.get("predictions") or ()
        if isinstance(each, dict) and each.get("model_version") == _MODEL_VERSION
    ]
    if submitted:
        chosen = max(
            submitted, key=lambda a: (bool(a.get("ground_truth")), a.get("updated_at", ""))
        )
    elif predicted and not task.get("annotations"):
        chosen = predicted[-1]
    else:
        return passed_over(place, "tasks that were skipped or have no annotation")

    # A region's outline and its text are separate results with one id.
    regions: defaultdict[Any, dict[str, Any]] = defaultdict(dict)
    size: dict[str, Any] = {}
    for number, result in enumerate(chosen["result"]):
        value = result.get("value", {})
        regions[result.get("id", number)].update(value)
        if not size and value.keys() & {"points", "x"}:
            size = {"width": result["original_width"], "height": result["original_height"]}
    words = [
        marked_word(_outline(id_, region, **size), " ".join(np.ravel(region.get("text", ()))))
        for id_, region in regions.items()
        if region.keys() & {"points", "x", "rle"}
    ]
    state = {"checked": bool(submitted), "model_labelled": not submitted}
    return photo(place, _photo_name(task["data"]), words, **size) | ANY_FOLDER | state


def _outline(id_: Any, region: dict[str, Any], width: int = 0, height: int = 0) -> np.ndarray:
    scale = np.array([width, height]) / 100
    if "points" in region:
        return np.reshape(region["points"], (-1, 2)) * scale
    if "height" not in region:
        raise ValueError(f"region {id_} outlines no word; draw a polygon or a rectangle")
    # A rectangle turns clockwise about its first corner.
    corners = box_corners(0, 0, *(scale * [region["width"], region["height"]])).reshape(4, 2)
    angle = np.radians(region.get("rotation") or 0)
    cos, sin = np.cos(angle), np.sin(angle)
    return corners @ [[cos, sin], [-sin, cos]] + scale * [region["x"], region["y"]]


def _photo_name(data: dict[str, Any]) -> str:
    """From the address of a local file, an upload or a file on a server. Nothing is fetched."""
    names = []
    for url in (urlsplit(value) for value in data.values() if isinstance(value, str)):
        (name, *_) = parse_qs(url.query).get("d", [unquote(url.path)])
        if Path(name).suffix.lower() in PHOTO_SUFFIXES:
            names.append(_UPLOADED.sub("", name))
    if len(names) != 1:
        raise ValueError(f"its `data` must name one photo, not {len(names)}")
    return names[0]


def write(records: Sequence[Record], folder_name: str) -> LabelFiles:
    tasks = []
    for record in records:
        url = "/data/local-files/?d=" + quote(f"{folder_name}/{record['file_name']}")
        task: dict[str, Any] = {"data": {"image": url}}
        result = list(_results(record))
        if record.get("model_labelled"):
            task["predictions"] = [{"model_version": _MODEL_VERSION, "result": result}]
        else:
            task["annotations"] = [{"result": result}]
        tasks.append(task)
    yield "tasks.json", to_json(tasks)
    yield "config.xml", _CONFIG


def _results(record: Record) -> Iterator[dict[str, Any]]:
    width, height = record["width"], record["height"]
    for number, word in enumerate(record["annotations"], 1):
        outline = {"points": (polygon_of(word) / [width, height] * 100).tolist(), "closed": True}
        region = {"id": f"word{number}", "to_name": "image", "image_rotation": 0}
        region |= {"original_width": width, "original_height": height}
        yield region | {"from_name": "polygon", "type": "polygon", "value": outline}
        if text := marked_text(word):
            value = outline | {"text": [text]}
            yield region | {"from_name": "text", "type": "textarea", "value": value}
