"""
How often `iats data convert` restores the reading order: Total-Text's `val` photos are turned by
random angles, and their polygons are started at a random corner and wound either way.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from common import iats
from PIL import Image

from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import polygon_of
from iats_d2.data.dataset_variants import split_variant, variant_of
from iats_d2.data.mapper import record_photo
from iats_d2.geometry.sides import distinct_points, split_sides


def main(folder: Path) -> None:
    rng, lines, truths = np.random.default_rng(0), [], []
    for index, record in enumerate(load_dataset("datasets/total_text/val.json")):
        (record,) = variant_of([record], split_variant(f"val@rot{rng.integers(360)}")[1])
        Image.fromarray(record_photo(record)).save(folder / f"{index}.jpg", quality=95)
        shapes = []
        for word in record["annotations"]:
            if not word["iscrowd"] and sum(map(str.isalpha, word["text"])) >= 3:
                polygon = distinct_points(polygon_of(word))
                top = len(split_sides(polygon)[0])
                shuffled = np.roll(polygon, -rng.choice([0, top - 1, top, -1]), axis=0)
                if rng.random() < 0.5:
                    shuffled = np.roll(shuffled[::-1], 1, axis=0)
                shapes.append({"transcription": word["text"], "points": shuffled.tolist()})
                truths.append(polygon)
        lines.append(f"{index}.jpg\t{json.dumps(shapes)}\n")
    (folder / "Label.txt").write_text("".join(lines), "utf-8")

    iats("data", "convert", "--from", "ppocr", folder, "--out", folder / "set.json")
    words = [
        word for record in load_dataset(str(folder / "set.json")) for word in record["annotations"]
    ]
    restored = [
        np.allclose(polygon_of(word), truth, atol=0.01)
        for word, truth in zip(words, truths, strict=True)
    ]
    print(f"Restored {sum(restored)} of {len(restored)} words: {100 * np.mean(restored):.1f}%")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
