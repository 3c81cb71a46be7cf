"""Scores a model on Total-Text: upright, at Rot.Total-Text's five angles, and mirrored."""

import argparse
import json
from pathlib import Path

import cv2
import numpy as np
from common import iats
from PIL import Image

from iats_d2.data.augmentations import AffineTransform
from iats_d2.data.coco import load_text_json, make_annotation, polygon_of, write_text_json
from iats_d2.data.photos import read_photo

VIEWS = {
    **{
        f"turned_{d}": cv2.getRotationMatrix2D((0, 0), d, 1)[:, :2]
        for d in (45, 135, 180, 225, 315)
    },
    "mirrored": np.diag([-1, 1]),
}


def write_view(source: Path, linear: np.ndarray, labels: Path) -> None:
    """Every photo and polygon under the matrix ``linear``, on a black canvas that holds it all."""
    records = load_text_json(source)
    (labels.parent / labels.stem).mkdir(parents=True, exist_ok=True)
    for record in records:
        frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * [record["width"], record["height"]]
        frame = frame @ linear.T
        width, height = np.ptp(frame, axis=0).round().astype(int).tolist()
        transform = AffineTransform(np.column_stack([linear, -frame.min(0)]), (height, width))
        photo = transform.apply_image(read_photo(record["file_name"]))
        name = f"{labels.stem}/{Path(record['file_name']).stem}.jpg"
        Image.fromarray(photo).save(labels.parent / name, quality=95)
        annotations = [
            make_annotation(transform.apply_coords(polygon_of(a)), a["text"], iscrowd=a["iscrowd"])
            for a in record["annotations"]
        ]
        record.update(file_name=name, width=width, height=height, annotations=annotations)
    write_text_json(records, labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", default="iats_d2/weights/lite.safetensors")
    parser.add_argument("--split", choices=("val", "test"), default="val")
    parser.add_argument("--views", nargs="*", choices=VIEWS, default=list(VIEWS))
    parser.add_argument("--lexicon", help="also score the upright photos with this lexicon")
    args = parser.parse_args()

    source, out = (
        Path(f"datasets/total_text/{args.split}.json"),
        Path("output/total_text", args.split),
    )
    print(f"{'':<18}{'detection F':>12}{'word-spotting F':>17}")
    for view in ("upright", *args.views):
        labels = source if view == "upright" else out / f"{view}.json"
        if not labels.exists():
            write_view(source, VIEWS[view], labels)
        predictions = out / f"{view}.jsonl"
        iats("read", labels.with_suffix(""), "--weights", args.weights, "--out", predictions)
        rows: dict[str, list[str]] = {view: []}
        if args.lexicon and view == "upright":
            rows["upright, lexicon"] = ["--lexicon", args.lexicon]
        for title, options in rows.items():
            files = "--truth", labels, "--predictions", predictions
            scores = json.loads(
                iats("eval", *files, "--protocol=word-spotting", "--json", *options)
            )
            print(
                f"{title:<18}{scores['detection']['f']:>12.1f}{scores['end_to_end']['f']:>17.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
