"""
Scores a model on 200 synthetic photos of vertical text, with unseen fonts, words and backgrounds.
`projects/TextSpotting/lite_data/fetch.sh` sets those fonts and words aside; a few of its words
also occur in the real training labels.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from common import iats

from iats_d2.data.coco import load_text_json
from iats_d2.evaluation.prediction_file import pair_with_truth
from iats_d2.evaluation.protocols import end_to_end
from iats_d2.evaluation.scoring import Comparison, ScoredPhoto
from iats_d2.files import read_json

KINDS = ("top-to-bottom", "bottom-to-top", "stacked")
# Choices are made on "val". "test" is only reported.
SPLITS = {
    "test": {"--seed": 2027, "--count": 200, "--backgrounds": "datasets/no_text/test"},
    "val": {"--seed": 1, "--count": 60, "--backgrounds": "datasets/no_text/train"},
}
SOURCES = {"test": "datasets/synth/held_out", "val": "datasets/synth"}


def generated_set(split: str) -> Path:
    """Its labels. The photos are generated on first use."""
    folder, sources = Path("output/vertical", split), SOURCES[split]
    if not (folder / "labels.json").exists():
        options = SPLITS[split] | {"--fonts": f"{sources}/fonts", "--words": f"{sources}/words.txt"}
        flags = [f"{key}={value}" for key, value in options.items()]
        iats("synth", "--out", folder, *flags, *(f"--kind={kind}" for kind in KINDS))
    return folder / "labels.json"


def scores_by_kind(truth: Path, photos: Sequence[ScoredPhoto]) -> dict[str, dict[str, float]]:
    kinds = {word["id"]: word["kind"] for word in read_json(truth)["annotations"]}
    words = [word for record, _ in photos for word in record["annotations"]]
    rows = {}
    for wanted in (*KINDS, "all"):
        # The other kinds are don't-care, so a false word on the background counts against each.
        for word in words:
            word["iscrowd"] = wanted not in (kinds[word["id"]], "all")
        scores = Comparison(photos, end_to_end).scores()
        exactly = Comparison(photos, lambda truth: {truth}, fold_case=False).scores()
        rows[wanted] = {
            "words": sum(not word["iscrowd"] for word in words),
            "detection F": scores["detection"]["f"],
            "read, any case": scores["recognition"]["rate"],
            "read exactly": exactly["recognition"]["rate"],
            "end-to-end F": scores["end_to_end"]["f"],
        }
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", required=True, help="a VTI or IATS model file")
    parser.add_argument("--split", choices=SPLITS, default="val")
    args = parser.parse_args()

    truth = generated_set(args.split)
    predictions = truth.with_name("predictions.jsonl")
    iats("read", truth.with_name("images"), "--weights", args.weights, "--out", predictions)
    photos = pair_with_truth(load_text_json(truth), str(truth), predictions).photos
    rows = scores_by_kind(truth, photos)
    print(f"{'':<14}" + "".join(f"{title:>16}" for title in rows["all"]))
    for kind, row in rows.items():
        print(f"{kind:<14}" + "".join(f"{round(figure, 1):>16}" for figure in row.values()))


if __name__ == "__main__":
    main()
