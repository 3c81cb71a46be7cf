"""
Files as commit eb3f868 wrote them still open. Its `iats synth` made the dataset in first_version/,
and its `iats train` the tiny model, which has learnt those ten numbers by heart.
"""

import json
from pathlib import Path

import torch
from helpers import SMALL, flat, run_cli

from iats_d2 import Spotter
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import polygon_of
from iats_d2.model_file import ModelFile

FOLDER = Path(__file__).with_name("first_version")
MODEL, DATASET = FOLDER / "model.safetensors", FOLDER / "labels.json"
FIRST_PHOTO = ["03327", "546", "45155643", "637", "02", "64965"]


def test_its_dataset_opens():
    first, second = load_dataset(str(DATASET))
    assert [word["text"] for word in first["annotations"]] == FIRST_PHOTO
    assert len(second["annotations"]) == 4 and run_cli("data", "check", DATASET) == 0


def test_its_model_reads_and_detects():
    spotter, (first, second) = Spotter(MODEL), load_dataset(str(DATASET))
    words = spotter.read_polygons(first["file_name"], list(map(polygon_of, first["annotations"])))
    assert words.pred_transcripts.tolist() == FIRST_PHOTO
    assert spotter(second["file_name"]).pred_transcripts.tolist()[:3] == ["05", "030190", "236531"]


def test_its_model_trains_on(tmp_path):
    old = ModelFile.read(MODEL)
    (config := tmp_path / "tiny.yaml").write_text(json.dumps(old.config))
    options = SMALL | {"DATASETS.TRAIN": (str(DATASET),), "SOLVER.BASE_LR": 1e-4}
    options["INPUT.TEXT.AUGMENT"] = False  # Two small crops may hold no whole word to read.
    flags = "--config-file", config, "--weights", MODEL, "--out", tmp_path / "run"
    assert run_cli("train", *flags, *flat(options)) == 0
    new = ModelFile.read(tmp_path / "run/model_final.safetensors")
    before, after = (each.tensors["reader.recognizer.classifier.weight"] for each in (old, new))
    assert new.charset == old.charset and not torch.equal(before, after)
    assert torch.allclose(before, after, atol=0.01)
