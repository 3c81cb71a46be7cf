"""
What default fine-tuning costs on Total-Text's `val`: on its training photos with one labelled word
each, and on 200 synthetic codes in a font that the shipped model has not seen.
"""

import argparse
from pathlib import Path

import numpy as np
from common import iats, row
from readers import Ours

from iats_d2 import Spotter
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import write_text_json
from iats_d2.evaluation.protocols import end_to_end, word_spotting
from iats_d2.evaluation.scoring import Comparison
from iats_d2.model_file import SHIPPED_WEIGHTS

GENERAL = "datasets/total_text/val.json"
FONT = "datasets/synth/held_out/fonts/creepster"


def one_word_each(folder: Path) -> tuple[Path, None]:
    rng, records = np.random.default_rng(0), []
    for record in load_dataset("datasets/total_text/train.json"):
        if words := [word for word in record["annotations"] if not word["iscrowd"]]:
            photo = str(Path(record["file_name"]).absolute())
            records.append(record | {"file_name": photo, "annotations": [rng.choice(words)]})
    write_text_json(records, folder / "one_word.json")
    return folder / "one_word.json", None


def codes(folder: Path) -> tuple[Path, Path]:
    for seed, name in enumerate(("codes", "unseen_codes")):
        if not (folder / name).exists():
            options = "--strips", "--kind=plate", "--count=200", f"--seed={seed}", f"--fonts={FONT}"
            iats("synth", "--out", folder / name, *options)
    return folder / "codes/labels.json", folder / "unseen_codes/labels.json"


TASKS = {"one-word": one_word_each, "codes": codes}


def report(title: str, weights: Path, unseen: Path | None) -> None:
    reader, sets = Ours(Spotter(weights)), {GENERAL: word_spotting, unseen: end_to_end}
    scores = [
        Comparison(reader.read(load_dataset(str(name))), protocol).scores()
        for name, protocol in sets.items()
        if name
    ]
    row(title, *(each[key]["f"] for each in scores for key in ("detection", "end_to_end")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default="output/forgetting")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY VALUE", help="config options")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    print("Detection F and reading F, on Total-Text and then on unseen codes")
    for task in args.tasks:
        train, unseen = TASKS[task](args.out)
        report(f"{task}: before", SHIPPED_WEIGHTS, unseen)
        iats("train", "--train", train, "--out", args.out / f"{task}_run", "--resume", *args.set)
        report(f"{task}: after", args.out / f"{task}_run/model_final.safetensors", unseen)


if __name__ == "__main__":
    main()
