"""The JSON Lines of ``iats read``, as pre-labels. A page's or a frame's record has a ``place``."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import located
from ...files import numbered_lines
from ...pipeline.frames import Place
from ...structures import LAYOUTS
from ..coco import Record, as_unsure, checked_polygon, make_annotation
from .labels import normalized, photo


def read(path: Path) -> Iterator[Record]:
    for number, line in numbered_lines(path):
        place = f"{path}: line {number}"
        with located(f"{place}: not a result of `iats read`"):
            result = json.loads(line)
            name, words = os.fspath(result["file_name"]), list(map(_word, result["instances"]))
            size = {key: result.get(key) for key in ("width", "height")}
            record = photo(place, name, words, **size) | {"model_labelled": True}
            page, time = result.get("page"), result.get("time")
            if (page, time) != (None, None):
                record["place"] = Place(name, page and int(page), time and float(time))
        yield record


def _word(instance: dict[str, Any]) -> dict[str, Any]:
    """A word that was only detected, or that matched no lexicon, is unsure too."""
    text = normalized(instance.get("text") or instance.get("raw_text") or "")
    if (layout := instance.get("layout", "line")) not in LAYOUTS:
        raise ValueError(f"'layout' must be one of {LAYOUTS}, not {layout!r}")
    word = make_annotation(checked_polygon(instance["polygon"], False), text, layout)
    return word if instance.get("text") and instance.get("sure") is True else as_unsure(word)
