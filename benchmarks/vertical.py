"""
Scores a model on 200 synthetic photos of vertical text, whose fonts, words and backgrounds no
config trains on. `projects/TextSpotting/lite_data/fetch.sh` sets those fonts and words aside.
"""

import argparse
import json
from pathlib import Path

from common import iats

from iats_d2.evaluation.prediction_file import pair_with_truth
from iats_d2.evaluation.protocols import end_to_end
from iats_d2.evaluation.scoring import score

KINDS = ("top-to-bottom", "bottom-to-top", "stacked")
# Choices are made on "val". "test" is only reported.
SPLITS = {
    "test": {"--seed": 2027, "--count": 200, "--backgrounds": "datasets/no_text/test"},
    "val": {"--seed": 1, "--count": 60, "--backgrounds": "datasets/no_text/train"},
}
SOURCES = {"test": "datasets/synth/held_out", "val": "datasets/synth"}
ROW = "{:<14}{:>6}{:>13}{:>16}{:>14}{:>14}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", required=True, help="a VTI or IATS model file")
    parser.add_argument("--split", choices=SPLITS, default="val")
    args = parser.parse_args()

    folder = Path("output/vertical", args.split)
    truth, predictions = folder / "labels.json", folder / "predictions.jsonl"
    if not truth.exists():
        sources = SOURCES[args.split]
        options = SPLITS[args.split] | {
            "--fonts": f"{sources}/fonts",
            "--words": f"{sources}/words.txt",
        }
        iats(
            "synth",
            "--out",
            folder,
            *(f"{k}={v}" for k, v in options.items()),
            *(f"--kind={k}" for k in KINDS),
        )
    iats("read", folder / "images", "--weights", args.weights, "--out", predictions)

    photos, _ = pair_with_truth(truth, predictions)
    kinds = [word["kind"] for word in json.loads(truth.read_text("utf-8"))["annotations"]]
    words = [word for annotations, _ in photos for word in annotations]
    print(ROW.format("", "words", "detection F", "read, any case", "read exactly", "end-to-end F"))
    for wanted in (*KINDS, "all"):
        # The other kinds are don't-care, so a false word on the background counts against each.
        for word, kind in zip(words, kinds, strict=True):
            word["iscrowd"] = wanted not in (kind, "all")
        scores = score(photos, end_to_end)
        exactly = score(photos, lambda truth: {truth}, fold_case=False)
        rates = (
            scores["detection"]["f"],
            scores["recognition"]["rate"],
            exactly["recognition"]["rate"],
            scores["end_to_end"]["f"],
        )
        count = sum(not word["iscrowd"] for word in words)
        print(ROW.format(wanted, count, *(f"{rate:.1f}" for rate in rates)))


if __name__ == "__main__":
    main()
