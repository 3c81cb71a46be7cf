"""Runs that span processes, and runs that are killed."""

import json
import signal
import subprocess
import sys
from argparse import Namespace

import pytest
from detectron2.utils import comm
from detectron2.utils.env import seed_all_rng
from helpers import ROOT, SAMPLES, SMALL, flat, small_config

from iats_d2 import TextTrainer
from iats_d2.data.coco import load_text_json, write_text_json
from iats_d2.training.launch import launch

LITE = ROOT / "configs/IATS/lite.yaml"
ON_SAMPLES = {"DATASETS.TEST": (str(SAMPLES),), "INPUT.MIN_SIZE_TEST": 512}


def train_on_own_data(args):
    seed_all_rng(comm.get_rank())  # A spawned process has none of its parent's seeds.
    options = ON_SAMPLES | {
        "DATASETS.TRAIN": (args.datasets[comm.get_rank()],),
        "SOLVER.IMS_PER_BATCH": 2,
        "OUTPUT_DIR": str(args.folder),
    }
    trainer = TextTrainer(small_config(LITE, options))
    trainer.resume_or_load(resume=False)
    trainer.train()
    total = sum(each.double().sum().item() for each in trainer.model.state_dict().values())
    (args.folder / f"rank{comm.get_rank()}.txt").write_text(str(total))


def test_two_ranks_train_and_evaluate_as_one_though_one_has_no_words(tmp_path):
    empty = [record | {"annotations": []} for record in load_text_json(SAMPLES)]
    write_text_json(empty, tmp_path / "empty.json")
    args = Namespace(num_gpus=2, num_machines=1, machine_rank=0, dist_url="auto", folder=tmp_path)
    args.datasets = str(SAMPLES), str(tmp_path / "empty.json")
    launch(train_on_own_data, args, on_cpu=True)
    assert (tmp_path / "rank0.txt").read_text() == (tmp_path / "rank1.txt").read_text()

    together = json.loads((tmp_path / "metrics.json").read_text().splitlines()[-1])
    weights = {"MODEL.WEIGHTS": str(tmp_path / "model_final.pth"), "OUTPUT_DIR": str(tmp_path)}
    alone = TextTrainer.evaluate(small_config(LITE, ON_SAMPLES | weights))
    assert alone["end_to_end"]["f"] > 30
    for group, figure in (("detection", "f"), ("end_to_end", "f"), ("edit_distance", "all")):
        assert together[f"{group}/{figure}"] == pytest.approx(alone[group][figure])


KILLED_IN_THE_SECOND_SAVE = """
import os, signal, sys, torch
from iats_d2.cli import main

def save_half(state, path, save=torch.save):
    save(state, path)
    if state["iteration"] == 1:
        os.truncate(path, os.path.getsize(path) // 2)
        os.kill(os.getpid(), signal.SIGKILL)

torch.save = save_half
main(sys.argv[1:])
"""


def test_a_run_killed_while_saving_resumes_from_its_last_whole_checkpoint(tmp_path):
    options = {"OUTPUT_DIR": str(tmp_path), "SOLVER.CHECKPOINT_PERIOD": 1, "SOLVER.MAX_ITER": 3}
    command = [
        sys.executable,
        "-c",
        KILLED_IN_THE_SECOND_SAVE,
        "train",
        *map(str, flat(SMALL | options)),
    ]
    assert subprocess.run(command, capture_output=True, check=False).returncode == -signal.SIGKILL
    trainer = TextTrainer(small_config(LITE, options))
    trainer.resume_or_load(resume=True)
    assert trainer.start_iter == trainer.scheduler.last_epoch == 1
    trainer.train()
    assert (tmp_path / "model_final.safetensors").is_file()
