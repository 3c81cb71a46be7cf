"""A photo's words as plain data: one line of ``iats read``."""

from itertools import groupby
from typing import Any

from detectron2.structures import Instances
from torch import Tensor

from ..structures import LAYOUTS, TextBoundaries
from ..structures.transcripts import VERTICAL_KINDS


def photo_result(file_name: str, words: Instances) -> dict[str, Any]:
    """``words`` are a ``Spotter``'s. A model that only detects leaves out what reading gives."""
    columns: dict[str, list[Any]] = {
        "score": _rounded(words.scores, 4),
        "polygon": _rounded(words.pred_boundaries.tensor, 1),
        **_directions(words.pred_boundaries),
        "line": words.lines.tolist(),
    }
    if words.has("pred_transcripts"):
        others = {"text": words.pred_alternatives.tolist()}
        others |= _directions(words.pred_alternative_boundaries)
        columns = {
            "text": words.pred_transcripts.tolist(),
            "text_score": _rounded(words.text_scores, 4),
            "sure": words.sure.tolist(),
            **columns,
            "layout": [LAYOUTS[layout] for layout in words.pred_layouts.tolist()],
            "alternatives": [[other] if other["text"] else [] for other in _rows(others)],
        }
    if words.has("raw_transcripts"):
        columns["text"] = [text or None for text in columns["text"]]
        columns["raw_text"] = words.raw_transcripts.tolist()
    if words.has("pred_vertical"):
        columns["vertical"] = [VERTICAL_KINDS[kind] for kind in words.pred_vertical.tolist()]
    height, width = words.image_size
    return {"file_name": file_name, "width": width, "height": height, "instances": _rows(columns)}


def _directions(boundaries: TextBoundaries) -> dict[str, list[Any]]:
    angles = [180.0 if angle == -180 else angle for angle in _rounded(boundaries.angles(), 1)]
    return {"angle": angles, "mirrored": boundaries.mirrored().tolist()}


def _rounded(values: Tensor, decimals: int) -> list[Any]:
    return (values.double().round(decimals=decimals) + 0.0).tolist()  # Adding 0 makes -0.0 plain.


def _rows(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def text_lines(result: dict[str, Any]) -> list[str]:
    """A ``photo_result``'s lines of text, with ? for each word that has none."""
    lines = groupby(result["instances"], key=lambda word: word["line"])
    return [" ".join(word.get("text") or "?" for word in words) for _, words in lines]
