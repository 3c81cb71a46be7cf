"""Fine-tuning keeps what the starting model knew."""

import json
import logging
import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from helpers import SAMPLES, SMALL, flat, rectangle, run_cli, sign, small_config
from PIL import Image
from torch import nn

from iats_d2 import OCR, InputError, Spotter, TextTrainer
from iats_d2.data.coco import make_annotation
from iats_d2.data.known_text import Knowledge, unlabelled_words
from iats_d2.model_file import SHIPPED_NAME, SHIPPED_WEIGHTS, ModelFile
from iats_d2.training import before_after
from iats_d2.training.checkpointer import TextCheckpointer
from iats_d2.training.fine_tuning import FreezeNorms, familiar_words


@pytest.fixture
def poster(tmp_path):
    """Two words, of which only the upper is labelled."""
    photo = np.vstack([sign(text, (400, 120)) for text in ("HARBOUR", "GARDEN")])
    Image.fromarray(photo).save(path := tmp_path / "poster.png")
    label = make_annotation(rectangle(20, 20, 380, 100), "HARBOUR")
    return {"file_name": str(path), "height": 240, "width": 400, "annotations": [label]}


@pytest.mark.parametrize("teachable", [True, False])
def test_text_without_a_label_is_taught_or_ignored_but_is_no_background(poster, ocr, teachable):
    (found,) = unlabelled_words(Knowledge(ocr, OCR(detect_only=True), [], teachable), poster)
    assert (found["text"], bool(found["iscrowd"])) == ("GARDEN", not teachable)


def test_an_unsure_word_teaches_only_its_outline_and_an_illegible_one_nothing(poster):
    doubtful, detector = OCR(), OCR(detect_only=True)
    doubtful.settings = replace(doubtful.settings, calibration=())
    (found,) = unlabelled_words(Knowledge(doubtful, detector, []), poster)
    assert (found["text"], found["iscrowd"]) == ("", 0)
    Image.fromarray(sign("ЩЖЮЯФЫ", (400, 240))).save(poster["file_name"])
    (found,) = unlabelled_words(Knowledge(doubtful, detector, []), poster | {"annotations": []})
    assert found["iscrowd"]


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
    assert rate == pytest.approx(0.00006 if keeps else 0.0006)
    photos = [photo for batch in islice(trainer.data_loader, 12) for photo in batch]
    assert any(not photo.get("file_name") for photo in photos) == keeps


def earlier_model(folder, options, name="earlier"):
    cfg = small_config("IATS/lite.yaml", {"OUTPUT_DIR": str(folder)} | options)
    checkpointer = TextCheckpointer(TextTrainer.build_model(cfg), cfg)
    checkpointer.load(cfg.MODEL.WEIGHTS)
    checkpointer.save_model_file(name)
    return str(folder / f"{name}.safetensors")


@pytest.mark.parametrize(
    ("earlier", "text"),
    [
        ({"MODEL.IATS.SPLIT_AT_SPACES": False}, "OLD HARBOUR"),
        ({"MODEL.READER.CHARSET": "港"}, "港"),
    ],
    ids=["lines", "a script without fonts"],
)
def test_a_second_round_replays_nothing_that_is_unlike_its_labels(tmp_path, poster, earlier, text):
    word = poster.pop("annotations")[0] | {"id": 1, "image_id": 1, "text": text}
    categories = [{"id": 0, "name": "text"}]
    labels = {"images": [poster | {"id": 1}], "annotations": [word], "categories": categories}
    (path := tmp_path / "labels.json").write_text(json.dumps(labels))
    options = {
        "MODEL.WEIGHTS": earlier_model(tmp_path, earlier),
        "DATASETS.TRAIN": (str(path),),
        "OUTPUT_DIR": str(tmp_path),
    }
    trainer = TextTrainer(small_config("IATS/lite.yaml", options))
    assert trainer.cfg.SOLVER.KEEP_KNOWLEDGE
    assert all(photo.get("file_name") for (photo,) in islice(trainer.data_loader, 20))


def test_a_script_without_fonts_has_no_general_text_to_score(tmp_path):
    weights = earlier_model(tmp_path, {"MODEL.READER.CHARSET": "港"})
    table = before_after.BeforeAndAfter(small_config("IATS/lite.yaml", {"MODEL.WEIGHTS": weights}))
    assert not table.sets
    table.log()


def test_before_is_the_start_even_if_the_run_replaces_its_file(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("detectron2"), "handlers", [caplog.handler])
    caplog.set_level("INFO", "detectron2")
    earlier_model(tmp_path, {}, "model_best")  # Left over, as this run has no test set.
    options = {"MODEL.WEIGHTS": earlier_model(tmp_path, {}, "model_final"), "OUTPUT_DIR": tmp_path}
    cfg = small_config("IATS/lite.yaml", {key: str(value) for key, value in options.items()})
    table = before_after.BeforeAndAfter(cfg)
    (scenes,) = table.sets.values()
    start = before_after._score(Spotter(cfg.MODEL.WEIGHTS), scenes, cfg.TEST.TEXT.PROTOCOL)
    earlier_model(tmp_path, {"MODEL.WEIGHTS": ""}, "model_final")
    table.log()
    before, after = map(float, caplog.messages[-1].split()[-2:])
    assert before == round(start, 1) > after == 0


@pytest.mark.parametrize(("keeps", "advice"), [(True, "without"), (False, "with")])
def test_a_run_resumes_only_as_it_began(tmp_path, keeps, advice):
    def trainer(keeping):
        options = {"OUTPUT_DIR": str(tmp_path), "SOLVER.KEEP_KNOWLEDGE": keeping}
        return TextTrainer(small_config("IATS/lite.yaml", options))

    (first := trainer(keeps)).checkpointer.save("model_0000000")
    first.resume_or_load(resume=True)
    with pytest.raises(InputError, match=f"resume it {advice} --only-labelled"):
        trainer(not keeps).resume_or_load(resume=True)


def test_a_batch_norm_without_weights_is_not_taken_for_a_frozen_one():
    frozen = nn.BatchNorm2d(1).requires_grad_(False)
    model = nn.Sequential(nn.BatchNorm2d(1, affine=False), nn.BatchNorm2d(1), frozen)
    cfg = small_config("IATS/lite.yaml", {"SOLVER.KEEP_KNOWLEDGE": False})
    assert FreezeNorms.of(model, cfg).norms == [frozen]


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
