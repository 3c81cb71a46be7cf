"""The IATS paper's ablations on `val`, as switches at inference on one model: none is retrained."""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from common import row
from detectron2.modeling import build_model
from readers import Ours

from iats_d2 import Spotter
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import Record, polygon_of
from iats_d2.data.mapper import record_photo
from iats_d2.evaluation.evaluator import predictions_of
from iats_d2.evaluation.protocols import word_spotting
from iats_d2.evaluation.scoring import Comparison, ScoredPhoto
from iats_d2.export import export
from iats_d2.model_file import SHIPPED_WEIGHTS
from iats_d2.modeling.loading import load_model

UNCHECKED = ("MODEL.READER.ORDER_CHECK", "none")
SWITCHES: dict[str, tuple[Any, ...]] = {
    "The whole model": (),
    "Without the check by reading": UNCHECKED,
    "Without REM": ("MODEL.REM.ENABLED", False),
    "Without either": ("MODEL.REM.ENABLED", False, *UNCHECKED),
    **{f"{n} BRM iterations": ("MODEL.BRM.ITERATIONS_TEST", n) for n in range(6)},
}


def switched(weights: str, options: Sequence[Any] = (), int8: bool = False) -> Spotter:
    whole, cfg = load_model(weights)
    cfg.merge_from_list(list(options))
    model, state = build_model(cfg).eval(), whole.state_dict()
    model.load_state_dict({name: state[name] for name in model.state_dict()})
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.onnx")).write_bytes(export(model, cfg, int8))
        return Spotter(path)


def read_true_boundaries(spotter: Spotter, records: Sequence[Record]) -> list[ScoredPhoto]:
    photos: list[ScoredPhoto] = []
    for record in records:
        polygons = [polygon_of(word) for word in record["annotations"] if not word["iscrowd"]]
        words = spotter.read_polygons(record_photo(record), polygons)
        photos.append((record, predictions_of(words)))
    return photos


def report(title: str, reading: Callable[[Sequence[Record]], list[ScoredPhoto]]) -> None:
    sets = (load_dataset(f"datasets/total_text/val.json{variant}") for variant in ("", "@rot180"))
    scores = [Comparison(reading(each), word_spotting).scores() for each in sets]
    row(title, *(each[key]["f"] for each in scores for key in ("detection", "end_to_end")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", default=SHIPPED_WEIGHTS)
    weights = parser.parse_args().weights
    print("Detection F and word-spotting F, upright and then upside down")
    for title, options in SWITCHES.items():
        report(title, Ours(switched(weights, options)).read)
    report("In int8", Ours(switched(weights, int8=True)).read)
    report("True boundaries", partial(read_true_boundaries, switched(weights)))


if __name__ == "__main__":
    main()
