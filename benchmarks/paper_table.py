"""
The IATS paper's Table I, retrained small on a synthetic task: signs of curved words in three fonts.
Three models train alike, and are scored on unseen signs. A run that was stopped goes on.
"""

import argparse
from pathlib import Path
from string import ascii_uppercase
from typing import Any, cast

import numpy as np
from common import iats, row
from PIL import Image
from readers import Ours

from iats_d2 import Spotter
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import Record, write_text_json
from iats_d2.data.synth import Generator
from iats_d2.data.synth.fonts import dejavu_folder
from iats_d2.data.synth.kinds import KINDS
from iats_d2.evaluation.protocols import end_to_end
from iats_d2.evaluation.scoring import Comparison
from iats_d2.modeling.torch_model import TorchModel

CONFIG = "configs/IATS/small_ablation.yaml"
MODELS = {
    "neither": ("MODEL.REM.ENABLED", False, "MODEL.READER.SAMPLER", "TPS"),
    "REM": ("MODEL.READER.SAMPLER", "TPS"),
    "REM+DSM": (),
}
FONTS = ("DejaVuSans-Bold.ttf", "DejaVuSerif-Bold.ttf", "DejaVuSansMono-Bold.ttf")
SIGNS = {"train": 12_000, "unseen": 300}
POSES = {"upright": "", "upside down": "@rot180", "six angles": "@rot"}

KINDS["plain curved"] = KINDS["curved"]._replace(
    max_lines=4, lengths=range(3, 7), finishes=("flat",), spaced_share=0, curved_share=0.8
)


def generated_set(folder: Path, count: int, seed: int) -> Path:
    """Its labels. The words are random letters, so none can be guessed or learnt by heart."""
    labels = folder / "labels.json"
    if labels.exists():
        return labels
    folder.mkdir(parents=True, exist_ok=True)
    fonts = [dejavu_folder() / name for name in FONTS]
    generator = Generator(fonts, charset=ascii_uppercase, kinds=["plain curved"])
    rng = np.random.default_rng(seed)
    records: list[Record] = []
    while len(records) < count:
        record = generator.sign(rng, max_lines=4, max_words=1)
        if len(record["annotations"]) > 1:
            record["file_name"] = f"{len(records):05d}.jpg"
            Image.fromarray(record.pop("pixels")).save(folder / record["file_name"], quality=92)
            records.append(record)
    write_text_json(records, labels)
    return labels


def scored(spotter: Spotter, dataset: str) -> dict[str, Any]:
    return Comparison(Ours(spotter).read(load_dataset(dataset)), end_to_end).scores()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default="output/paper_table")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY VALUE", help="config options")
    args = parser.parse_args()
    train, unseen = (
        generated_set(args.out / name, count, seed)
        for seed, (name, count) in enumerate(SIGNS.items())
    )
    print(f"Detection F and end-to-end F: {', '.join(POSES)}, upright without BRM")
    for name in args.models:
        run, options = args.out / name, (*MODELS[name], *args.set)
        iats("train", "--config-file", CONFIG, "--train", train, "--out", run, "--resume", *options)
        spotter = Spotter(run / "model_final.safetensors")
        scores = [scored(spotter, f"{unseen}{variant}") for variant in POSES.values()]
        # Boundaries are then rough, which DSM is meant to make up for.
        cast(TorchModel, spotter.backend).model.detector.refiner.brm.iterations_test = 0
        scores.append(scored(spotter, str(unseen)))
        row(name, *(each[key]["f"] for each in scores for key in ("detection", "end_to_end")))


if __name__ == "__main__":
    main()
