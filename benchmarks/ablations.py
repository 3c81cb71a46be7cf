"""The IATS paper's ablations on `val`, as switches at inference on one model: none is retrained."""

import argparse
from typing import Any

from accuracy import read, row
from detectron2.modeling import build_model

from iats_d2 import Spotter
from iats_d2.data.catalog import load_dataset
from iats_d2.evaluation.protocols import word_spotting
from iats_d2.evaluation.scoring import Comparison
from iats_d2.model_file import SHIPPED_WEIGHTS

UNCHECKED = ("MODEL.READER.ORDER_CHECK", "none")
SWITCHES: dict[str, tuple[Any, ...]] = {
    "The whole model": (),
    "Without the check by reading": UNCHECKED,
    "Without REM": ("MODEL.REM.ENABLED", False),
    "Without either": ("MODEL.REM.ENABLED", False, *UNCHECKED),
    "TPS for DSM": ("MODEL.READER.SAMPLER", "TPS"),
    **{f"{n} BRM iterations": ("MODEL.BRM.ITERATIONS_TEST", n) for n in (0, 1, 2, 4, 5)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", default=SHIPPED_WEIGHTS)
    spotter = Spotter(parser.parse_args().weights)
    state = spotter.model.state_dict()
    sets = [load_dataset(f"datasets/total_text/val.json{view}") for view in ("", "@rot180")]
    print("Detection F and word-spotting F, upright and then upside down")
    for title, options in SWITCHES.items():
        cfg = spotter.cfg.clone()
        cfg.merge_from_list(list(options))
        spotter.model = build_model(cfg).eval()
        spotter.model.load_state_dict({name: state[name] for name in spotter.model.state_dict()})
        scores = [Comparison(read(spotter, each), word_spotting).scores() for each in sets]
        row(title, *(each[key]["f"] for each in scores for key in ("detection", "end_to_end")))


if __name__ == "__main__":
    main()
