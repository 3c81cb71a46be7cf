"""Times `iats eval`, start-up included, on synthetic labels of ten words a photo."""

import json
import string
import tempfile
from pathlib import Path

import numpy as np
from common import iats, seconds

from iats_d2.data.coco import make_annotation, write_text_json

STEPS = np.linspace(0, 100, 8)
OUTLINE = np.array([*((x, 0) for x in STEPS), *((x, 30) for x in STEPS[::-1])])


def write_case(folder: Path, photos: int, lexicon: list[str], rng: np.random.Generator) -> None:
    """A tenth of the words are missed, and three tenths misread by a letter."""
    records, lines = [], []
    for index in range(photos):
        texts = [lexicon[each] for each in rng.integers(len(lexicon), size=10)]
        polygons = [OUTLINE + np.array([rng.integers(400), 35 * row]) for row in range(10)]
        words = list(map(make_annotation, polygons, texts))
        records.append(
            {"file_name": f"{index}.jpg", "width": 640, "height": 480, "annotations": words}
        )
        instances = [
            {"text": text + "x" * (row < 3), "polygon": rng.normal(polygon, 2).round(1).tolist()}
            for row, (text, polygon) in enumerate(zip(texts[:9], polygons, strict=False))
        ]
        lines.append(json.dumps({"file_name": f"{index}.jpg", "instances": instances}))
    write_text_json(records, folder / "truth.json")
    (folder / "found.jsonl").write_text("\n".join(lines))


def main(folder: Path) -> None:
    rng, letters = np.random.default_rng(0), np.array(list(string.ascii_lowercase))
    lexicon = ["".join(rng.choice(letters, rng.integers(4, 13))) for _ in range(90_000)]
    (folder / "lexicon.txt").write_text("\n".join(lexicon))
    command = "eval", "--truth", folder / "truth.json", "--predictions", folder / "found.jsonl"
    for photos in (1, 1000, 10_000):
        write_case(folder, photos, lexicon, rng)
        plain, matched = (
            seconds(iats, *command),
            seconds(iats, *command, "--lexicon", folder / "lexicon.txt"),
        )
        print(
            f"{photos:>6} photos: {plain:5.1f} s, and {matched:5.1f} s with a 90,000-word lexicon"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
