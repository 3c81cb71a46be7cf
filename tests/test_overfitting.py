"""Slow: ResNet-50 models learn a few generated photos from random weights until they read them."""

import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, flat, small_config, words_in
from PIL import Image

from iats_d2 import Spotter, TextTrainer
from iats_d2.data.coco import make_annotation, polygon_of, write_text_json
from iats_d2.data.synth import Generator

pytestmark = pytest.mark.slow

KINDS = ("straight", "curved", "upside-down", "mirrored")
SIDE = 128


def write_photos(folder):
    """One word of each kind, on photos of their own. Returns the records."""
    rng, records = np.random.default_rng(0), []
    for kind, word in zip(KINDS, ("Open", "Cafe", "Park", "Taxi"), strict=True):
        (folder / "word.txt").write_text(word)
        generator = Generator(words=[folder / "word.txt"], kinds=[kind])
        strips = (generator.strip(rng) for _ in range(200))
        strip = next(s for s in strips if s["annotations"][0]["text"] == word and s["width"] < 150)
        scale = SIDE / max(strip["width"], strip["height"])
        size = round(strip["width"] * scale), round(strip["height"] * scale)
        corner = rng.integers(np.subtract(SIDE, size) + 1)
        photo = Image.new("RGB", (SIDE, SIDE), "gray")
        photo.paste(Image.fromarray(strip["pixels"]).resize(size), tuple(corner))
        photo.save(folder / f"{kind}.png")
        annotation = make_annotation(polygon_of(strip["annotations"][0]) * scale + corner, word)
        records.append(
            {"file_name": f"{kind}.png", "width": SIDE, "height": SIDE, "annotations": [annotation]}
        )
    write_text_json(records, folder / "labels.json")
    return records


def short_run(folder, iterations):
    labels = (str(folder / "labels.json"),)
    return {
        "SEED": 0,
        "DATASETS.TRAIN": labels,
        "DATASETS.TEST": labels,
        "INPUT.MIN_SIZE_TEST": SIDE,
        "SOLVER.IMS_PER_BATCH": len(KINDS),
        "SOLVER.WARMUP_ITERS": iterations // 6,
        "SOLVER.STEPS": (iterations * 3 // 4,),
        "SOLVER.MAX_ITER": iterations,
        "OUTPUT_DIR": str(folder / "run"),
    }


def assert_read_exactly(folder, records):
    spotter = Spotter(folder / "run/model_final.safetensors", "cpu")
    for kind, record in zip(KINDS, records, strict=True):
        (word,) = words_in(spotter, folder / record["file_name"])
        assert word["text"] == record["annotations"][0]["text"]
        assert word["mirrored"] == (kind == "mirrored")
        assert (abs(word["angle"]) > 90) == (kind in ("upside-down", "mirrored"))


def test_the_papers_model_learns_to_read_upside_down_and_mirrored_words(tmp_path):
    records = write_photos(tmp_path)
    options = short_run(tmp_path, 120) | {"INPUT.TEXT.AUGMENT": False}
    trainer = TextTrainer(small_config("IATS/R_50_DCN_pretrain.yaml", options))
    assert type(trainer.model.reader.recognizer).__name__ == "AttentionRecognizer"
    assert sum(type(m).__name__ == "DeformableConv" for m in trainer.model.modules()) == 13
    trainer.train()
    assert_read_exactly(tmp_path, records)


def test_a_stock_mask_rcnn_learns_to_read_and_prints_coco_ap_beside_text_f(tmp_path):
    records = write_photos(tmp_path)
    on_a_cpu_without_a_download = {
        "MODEL.DEVICE": "cpu",
        "MODEL.WEIGHTS": "''",
        "SOLVER.BASE_LR": 0.005,  # The stock rate, scaled to a batch of 4.
        "MODEL.RESNETS.NORM": "BN",
        "MODEL.BACKBONE.FREEZE_AT": 0,
        "MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE": 16,
        "MODEL.RPN.POST_NMS_TOPK_TRAIN": 50,
        "MODEL.RPN.POST_NMS_TOPK_TEST": 20,
        "INPUT.MIN_SIZE_TRAIN": (SIDE,),
        "DATALOADER.NUM_WORKERS": 0,
    }
    project = ROOT / "projects/PlugIn"
    command = [
        sys.executable,
        project / "train_net.py",
        "--config-file",
        project / "mask_rcnn_text.yaml",
    ]
    options = flat(short_run(tmp_path, 200) | on_a_cpu_without_a_download)
    log = subprocess.run(
        [*command, *map(str, options)], capture_output=True, text=True, check=True
    ).stdout
    scores = {
        task: dict(zip(names.split(","), map(float, values.split(",")), strict=True))
        for task, names, values in re.findall(
            r"Task: (\w+)\n.*copypaste: (.*)\n.*copypaste: (.*)", log
        )
    }
    print(scores)
    assert scores["bbox"]["AP50"] == scores["segm"]["AP50"] == scores["end_to_end"]["f"] == 100
    assert_read_exactly(tmp_path, records)
