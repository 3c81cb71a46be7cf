"""Detectron2's own predictor, trainer, checkpointer and visualizer, on our configs."""

import numpy as np
import pytest
import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.config import get_cfg
from detectron2.data import build_detection_train_loader
from detectron2.engine import DefaultPredictor, DefaultTrainer
from detectron2.modeling import build_model
from detectron2.structures import Boxes, Instances
from helpers import ROOT, SAMPLES, SHALLOW, SMALL, flat, sign, small_config
from torch.testing import assert_close

from iats_d2 import InputError, TextDatasetMapper, TextTrainer, TextVisualizer, add_iats_config
from iats_d2 import model_zoo as zoo
from iats_d2.data.catalog import load_dataset, registered
from iats_d2.data.loader import build_text_train_loader
from iats_d2.model_file import SHIPPED_WEIGHTS, ModelFile
from iats_d2.structures import TextBoundaries, Transcripts
from iats_d2.training import solver

LITE = "IATS/lite.yaml"


def stock_config(name, options=None):
    add_iats_config(cfg := get_cfg())
    cfg.merge_from_file(str(ROOT / "configs" / name))
    cfg.merge_from_list(flat({"MODEL.DEVICE": "cpu"} | (options or {})))
    cfg.freeze()
    return cfg


def read(options=None):
    found = DefaultPredictor(stock_config(LITE, options))(sign("HARBOUR 27")[..., ::-1])
    return found["instances"]


class Trainer(DefaultTrainer):
    @classmethod
    def build_train_loader(cls, cfg):
        return build_detection_train_loader(cfg, mapper=TextDatasetMapper(cfg, is_train=True))


def trained(name, folder, options=None):
    own = {"DATASETS.TRAIN": (registered(str(SAMPLES)),), "OUTPUT_DIR": str(folder)}
    options = SMALL | own | {"SOLVER.AMP.ENABLED": False} | (options or {})
    trainer = Trainer(stock_config(name, options))
    trainer.resume_or_load(resume=False)
    trainer.train()
    return trainer


@pytest.mark.parametrize("weights", ["iats://lite", f"iats://{SHIPPED_WEIGHTS}"])
def test_the_default_predictor_reads_in_the_photos_coordinates(weights):
    words = read({"MODEL.WEIGHTS": weights})
    assert sorted(words.pred_transcripts) == ["27", "HARBOUR"]
    assert (words.pred_boxes.get_centers()[:, 1] - 240).abs().max() < 8


@pytest.mark.parametrize("name", [LITE, "VTI/lite.yaml"])
def test_the_default_trainer_trains_from_the_shipped_model(name, tmp_path):
    trainer = trained(name, tmp_path)
    assert 0 < trainer.storage.history("loss_text").latest() < 3
    if name == LITE:  # The checkpoint tells its charset, which the config leaves out.
        words = read({"MODEL.WEIGHTS": str(tmp_path / "model_final.pth")})
        assert sorted(words.pred_transcripts) == ["27", "HARBOUR"]


def test_weights_of_another_charset_are_refused_and_the_advice_works():
    options = {"MODEL.READER.CHARSET": "72RUOBAH "}
    with pytest.raises(InputError, match=r"another charset.*READER\.WEIGHTS to iats://lite"):
        read(options)
    words = read(options | {"MODEL.READER.WEIGHTS": "iats://lite"})
    assert sorted(words.pred_transcripts) == ["27", "HARBOUR"]


def test_the_stock_checkpointer_loads_all_of_the_shipped_model():
    DetectionCheckpointer(model := build_model(stock_config(LITE))).load("iats://lite")
    assert_close(model.state_dict(), ModelFile.read("iats://lite").tensors, check_dtype=False)
    with pytest.raises(InputError, match="iats://heavy: no such weights file"):
        DetectionCheckpointer(model).load("iats://heavy")


def test_the_loader_and_the_model_know_the_latin_charset_by_its_name(monkeypatch):
    charsets = []
    monkeypatch.setattr("iats_d2.data.loader.Generator", lambda *given: charsets.append(given[3]))
    options = {"MODEL.READER.CHARSET": "iats://latin", "MODEL.WEIGHTS": "", "SYNTH.SHARE": 0.5}
    build_text_train_loader(cfg := small_config(LITE, options))
    charsets.append(build_model(cfg).reader.charset.characters)
    assert charsets == [ModelFile.read("iats://lite").charset] * 2


@pytest.mark.parametrize(
    ("options", "halfway"),
    [
        ({}, 5 / 7),
        ({"SOLVER.HOLD_THEN_DECAY": False}, 0.5),
        ({"SOLVER.HOLD_THEN_DECAY": False, "SOLVER.LR_SCHEDULER_NAME": "WarmupHoldDecayLR"}, 5 / 7),
        ({"SOLVER.LR_SCHEDULER_NAME": "WarmupMultiStepLR"}, 1),
    ],
)
def test_our_trainer_keeps_its_schedule_under_the_stock_name(options, halfway):
    cfg = small_config(LITE, options | {"SOLVER.DECAY_SHARE": 0.7})
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
    scheduler = solver.build_lr_scheduler(cfg, optimizer)
    optimizer.step()
    scheduler.step()
    assert scheduler.get_last_lr() == [pytest.approx(halfway)]


def test_the_model_zoo_gives_the_shipped_model():
    model = zoo.get(LITE, trained=True, device="cpu")
    assert_close(model.state_dict(), ModelFile.read("iats://lite").tensors, check_dtype=False)
    with pytest.raises(InputError, match=r"VTI/lite\.yaml: has no trained model"):
        zoo.get_config("VTI/lite.yaml", trained=True)
    with pytest.raises(InputError, match="no such config"):
        zoo.get_config("IATS/heavy.yaml")


@pytest.mark.parametrize(
    ("key", "name", "levels"),
    [
        ("MODEL.BACKBONE.NAME", "build_resnet_fpn_backbone", ["p2", "p3", "p4", "p5"]),
        ("MODEL.BACKBONE.NAME", "build_resnet_backbone", ["res2", "res3", "res4", "res5"]),
        ("MODEL.FUSION.BOTTOM_UP", "build_resnet_backbone", ["res2", "res3", "res4", "res5"]),
    ],
)
def test_iats_runs_on_a_backbone_that_is_only_named(key, name, levels, storage):
    cfg = small_config(LITE, SHALLOW | {key: name, "MODEL.WEIGHTS": ""})
    model, record = build_model(cfg), load_dataset(str(SAMPLES))[0]
    assert model.backbone.in_features == levels
    assert sum(model([TextDatasetMapper(cfg)(record)]).values()).isfinite()
    with torch.no_grad():
        (found,) = model.eval()([TextDatasetMapper(cfg, is_train=False)(record)])
    assert found["instances"].has("pred_transcripts")
    cfg.MODEL.FUSION.IN_FEATURES = (levels[0], levels[2])
    with pytest.raises(InputError, match=f"doubling strides among .*'{levels[1]}': 8"):
        TextTrainer.build_model(cfg)


def test_the_visualizer_draws_words_as_text_and_other_instances_as_usual():
    boxes = torch.tensor([[20.0, 40, 180, 70], [20, 100, 180, 130], [20, 150, 90, 190]])
    found = Instances(
        (200, 200),
        pred_boxes=Boxes(boxes),
        pred_classes=torch.tensor([0, 0, 1]),
        scores=torch.tensor([0.9, 0.9, 0.8]),
        pred_boundaries=TextBoundaries.from_boxes(boxes, 16),
        pred_transcripts=Transcripts.from_texts(["$5^^$", "407", ""]),
        sure=torch.tensor([True, False, False]),
    )
    black = np.zeros((200, 200, 3), np.uint8)
    drawn = TextVisualizer(black).draw_instance_predictions(found)
    assert [text.get_text() for text in drawn.ax.texts] == ["1 80%", r"\$5^^\$", "407 (?)"]
    assert drawn.get_image()[40, 170].tolist() == [0, 230, 118]
    assert not TextVisualizer(black).draw_instance_predictions(found[:0]).get_image().any()
