"""Prints the accuracy table of docs/benchmarks.md. Choose on `val`; `test` is only reported."""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np
from common import rapid_ocr
from line_fair import line_fair_f
from vertical import KINDS, generated_set, scores_by_kind

from iats_d2 import Spotter
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import Record
from iats_d2.data.mapper import record_photo
from iats_d2.data.photos import PHOTO_SUFFIXES
from iats_d2.evaluation.evaluator import predictions_of
from iats_d2.evaluation.lexicon import lexicon_for
from iats_d2.evaluation.poses import poses_of
from iats_d2.evaluation.protocols import end_to_end, word_spotting
from iats_d2.evaluation.scoring import Comparison, Prediction, ScoredPhoto
from iats_d2.files import find_files

ANGLES = (45, 135, 180, 225, 315)


def read(spotter: Spotter, records: Sequence[Record]) -> list[ScoredPhoto]:
    results = spotter.read_many(map(record_photo, records))
    return list(zip(records, map(predictions_of, results), strict=True))


def read_with_peer(peer: Any, records: Sequence[Record]) -> list[ScoredPhoto]:
    photos: list[ScoredPhoto] = []
    for record in records:
        result = peer(np.ascontiguousarray(record_photo(record)[..., ::-1]))
        lines = zip(result.boxes, result.txts, strict=True) if result.txts else ()
        photos.append((record, [Prediction(*line) for line in lines]))
    return photos


def wrongly_turned(photos: Sequence[ScoredPhoto]) -> float:
    """The percentage of found upright words that are called upside down or mirrored."""
    outcomes = Comparison(photos, end_to_end).outcomes
    pairs = [(each.truth, each.prediction) for each in outcomes if each.truth and each.prediction]
    true = poses_of([truth for truth, _ in pairs])
    called = poses_of([{"segmentation": [prediction.polygon]} for _, prediction in pairs])
    return 100 * float(np.isin(called[true == "upright"], ["upside_down", "mirrored"]).mean())


def row(title: str, *figures: float) -> None:
    print(f"{title:<52}" + "".join(f"{figure:8.2f}" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", help="the shipped model by default")
    parser.add_argument("--split", choices=("val", "test"), default="val")
    parser.add_argument("--lexicon", default="full", help="the benchmark's own Full lexicon")
    parser.add_argument("--peer-every", type=int, default=1, metavar="N", help="0 leaves it out")
    args = parser.parse_args()
    spotter, dataset = Spotter(args.weights), f"datasets/total_text/{args.split}.json"

    views = {}
    for view in ("", *(f"@rot{angle}" for angle in ANGLES), "@mirror"):
        photos = views[view] = read(spotter, load_dataset(dataset + view))
        scores = Comparison(photos, word_spotting).scores()
        title = f"Detection F, word-spotting F: {view[1:] or 'upright'}"
        row(title, scores["detection"]["f"], scores["end_to_end"]["f"])
    upright = views[""]
    full = lexicon_for(args.lexicon, [record for record, _ in upright])
    row(
        "Word-spotting F, Full lexicon",
        Comparison(upright, word_spotting, full).scores()["end_to_end"]["f"],
    )
    row("Upright words called upside down or mirrored, %", wrongly_turned(upright))

    blank = find_files(
        [f"datasets/no_text/{'test' if args.split == 'test' else 'train'}"], PHOTO_SUFFIXES
    )
    row(
        "False words in a photo without text", np.mean([*map(len, spotter.read_many(blank))]).item()
    )
    truth = generated_set(args.split)
    by_kind = scores_by_kind(truth, read(spotter, load_dataset(str(truth))))
    for kind in KINDS:
        row(f"End-to-end F, synthetic {kind} words", by_kind[kind]["end-to-end F"])

    if args.peer_every:
        peer, chosen = rapid_ocr(), range(0, len(upright), args.peer_every)
        sets = {
            "upright": [upright[index] for index in chosen],
            # Each photo at one of the angles, in turn.
            "turned": [views[f"@rot{ANGLES[n % 5]}"][index] for n, index in enumerate(chosen)],
            "mirrored": [views["@mirror"][index] for index in chosen],
        }
        for name, photos in sets.items():
            theirs = read_with_peer(peer, [record for record, _ in photos])
            row(
                f"Line-fair F, ours and RapidOCR's: {name}",
                line_fair_f(photos),
                line_fair_f(theirs),
            )


if __name__ == "__main__":
    main()
