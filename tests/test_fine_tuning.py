"""Fine-tuning keeps what the starting model knew."""

import re
from itertools import islice

import numpy as np
import pytest
import torch
from helpers import SAMPLES, SMALL, flat, rectangle, run_cli, sign, small_config
from PIL import Image

from iats_d2 import TextTrainer
from iats_d2.data.coco import make_annotation
from iats_d2.data.known_text import Knowledge, unlabelled_words
from iats_d2.model_file import SHIPPED_NAME, SHIPPED_WEIGHTS, ModelFile
from iats_d2.training.fine_tuning import familiar_words


@pytest.fixture
def poster(tmp_path):
    """Two words, of which only the upper is labelled."""
    photo = np.vstack([sign(text, (400, 120)) for text in ("HARBOUR", "GARDEN")])
    Image.fromarray(photo).save(path := tmp_path / "poster.png")
    label = make_annotation(rectangle(20, 20, 380, 100), "HARBOUR")
    return {"file_name": str(path), "height": 240, "width": 400, "annotations": [label]}


@pytest.mark.parametrize("teachable", [True, False])
def test_text_without_a_label_is_taught_or_ignored_but_is_no_background(poster, ocr, teachable):
    (found,) = unlabelled_words(Knowledge(ocr, [], teachable), poster)
    assert (found["text"], bool(found["iscrowd"])) == ("GARDEN", not teachable)


def test_the_spelling_model_makes_up_words_to_replay():
    words = familiar_words(SHIPPED_NAME)
    assert words == familiar_words(SHIPPED_NAME) != familiar_words(SHIPPED_NAME, seed=1)
    assert len(set(words)) > 1000 and "the" in words


@pytest.mark.parametrize(
    ("options", "keeps"),
    [
        ({}, True),
        ({"SOLVER.KEEP_KNOWLEDGE": False}, False),
        ({"MODEL.READER.CHARSET": "abc"}, False),
        ({"MODEL.TIMM.NAME": "resnet18"}, False),
        ({"MODEL.WEIGHTS": ""}, False),
    ],
    ids=str,
)
def test_only_a_model_that_knows_something_is_trained_gently_and_with_replay(
    tmp_path, options, keeps
):
    trainer = TextTrainer(small_config("IATS/lite.yaml", {"OUTPUT_DIR": str(tmp_path)} | options))
    rate = max(group["initial_lr"] for group in trainer.optimizer.param_groups)
    assert rate == pytest.approx(0.00015 if keeps else 0.0006)
    photos = [photo for batch in islice(trainer.data_loader, 12) for photo in batch]
    assert any(not photo.get("file_name") for photo in photos) == keeps


def changed_tensors(folder, *flags):
    options = SMALL | {"DATASETS.TEST": (str(SAMPLES),), "OUTPUT_DIR": folder}
    assert run_cli("train", *flags, *flat(options | {"SOLVER.IMS_PER_BATCH": 2})) == 0
    paths = SHIPPED_WEIGHTS, folder / "model_final.safetensors"
    before, after = (ModelFile.read(path).tensors for path in paths)
    return {name for name in before if not torch.equal(before[name], after[name])}


@pytest.mark.parametrize("flags", [(), ("--only-labelled",)], ids=str)
def test_a_run_keeps_its_batch_norms_unless_told_and_ends_with_before_and_after(tmp_path, flags):
    changed = changed_tensors(tmp_path, *flags)
    assert changed and any("running_mean" in name for name in changed) == bool(flags)
    *_, own, general = (tmp_path / "log.txt").read_text().splitlines()
    assert own.startswith(str(SAMPLES)) and general.startswith("General text")
    assert all(float(re.split(" +", line)[-2]) > 60 for line in (own, general))


def test_the_reader_only_recipe_leaves_the_detector_as_it_is(tmp_path):
    changed = changed_tensors(tmp_path, "--config-file", "IATS/lite_reader_only.yaml")
    assert {name.partition(".")[0] for name in changed} == {"reader"}
