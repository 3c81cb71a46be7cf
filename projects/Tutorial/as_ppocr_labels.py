#!/usr/bin/env python
"""
Rewrites a dataset from `iats synth` as PPOCRLabel would have saved it, for the tutorial: a
Label.txt beside the photos, whose polygons run clockwise from the upper left of the screen,
whichever way their text runs.
"""

import json
import sys
from pathlib import Path

import numpy as np

from iats_d2 import InputError
from iats_d2.data.coco import load_text_json, polygon_of, signed_area
from iats_d2.files import replacing
from iats_d2.outputs import Kind, check_outputs


def as_clicked(polygon: np.ndarray) -> np.ndarray:
    polygon = polygon if signed_area(polygon) > 0 else polygon[::-1]
    corners = np.array([0, len(polygon) // 2 - 1, len(polygon) // 2, -1])
    return np.roll(polygon, -corners[polygon[corners].sum(1).argmin()], axis=0).round().astype(int)


def main(folder: Path) -> None:
    lines = []
    for record in load_text_json(folder / "labels.json"):
        shapes = [
            {"transcription": word["text"], "points": as_clicked(polygon_of(word)).tolist()}
            for word in record["annotations"]
        ]
        name = Path(record["file_name"]).relative_to(folder).as_posix()
        lines.append(f"{name}\t{json.dumps(shapes, ensure_ascii=False)}\n")
    out, content = folder / "images/Label.txt", "".join(lines).encode()
    # Any other Label.txt may hold work done in PPOCRLabel.
    own = Kind("copy of these labels", lambda path: path.read_bytes() == content)
    check_outputs([(out, own)])
    with replacing(out) as partial:
        partial.write_bytes(content)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except InputError as error:
        sys.exit(f"error: {error}")
