"""Users' own samplers and recognisers, as in projects/OwnParts."""

import os
import subprocess
import sys

import pytest
from detectron2.config import configurable
from helpers import ROOT, SMALL, flat, rectangle, sign, small_config
from PIL import Image
from torch import nn
from torch.nn import functional as F

from iats_d2 import InputError, Spotter, TextTrainer
from iats_d2.modeling import TEXT_RECOGNIZER_REGISTRY, Reader, Recognizer
from iats_d2.training.checkpointer import TextCheckpointer
from iats_d2.training.configs import load_config

PROJECT = ROOT / "projects/OwnParts"


@pytest.fixture
def named(monkeypatch):
    monkeypatch.syspath_prepend(PROJECT)
    monkeypatch.setenv("IATS_MODULES", "own_parts:add_config")


def saved(folder, options):
    options = {"MODEL.DEVICE": "cpu", "OUTPUT_DIR": str(folder)} | options
    cfg = load_config(PROJECT / "lite_own_parts.yaml", flat(options))
    checkpointer = TextCheckpointer(TextTrainer.build_model(cfg), cfg)
    checkpointer.load(cfg.MODEL.WEIGHTS)
    checkpointer.save_model_file("own")
    return folder / "own.safetensors"


@pytest.mark.parametrize("options", [{}, {"MODEL.READER.WEIGHTS": "iats://lite"}])
def test_they_start_from_the_shipped_model_and_load_again(named, options, tmp_path, monkeypatch):
    path = saved(tmp_path, options)
    monkeypatch.delenv("IATS_MODULES")  # In Python, it is enough that the module was imported.
    spotter = Spotter(path, "cpu")
    assert spotter.backend.model.reader.recognizer.context.kernel_size == (3,)
    assert spotter.settings.split_at_spaces
    assert spotter(sign("HARBOUR 27")).pred_transcripts.tolist() == ["HARBOUR", "27"]


def test_their_model_can_be_fine_tuned_again_and_lend_its_reader(named, tmp_path):
    path = str(saved(tmp_path, {}))
    options = SMALL | {"MODEL.WEIGHTS": path, "OUTPUT_DIR": str(tmp_path)}
    trainer = TextTrainer(load_config(PROJECT / "lite_own_parts.yaml", flat(options)))
    assert trainer.cfg.SOLVER.KEEP_KNOWLEDGE
    assert Reader.from_model_file(path).recognizer.context.kernel_size == (3,)


def test_a_model_file_imports_nothing_and_names_what_it_lacks(named, tmp_path):
    path = saved(tmp_path, {})
    Image.fromarray(sign("HARBOUR")).save(photo := tmp_path / "sign.png")
    environment = os.environ | {"IATS_MODULES": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    program = "from iats_d2.cli import main; main()"
    command = [sys.executable, "-c", program, "read", photo, "--weights", path]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert "has no 'Quadrilateral'" in result.stderr and "IATS_MODULES" in result.stderr


@TEXT_RECOGNIZER_REGISTRY.register()
class OnePerStep(Recognizer):
    @configurable
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.output = nn.Linear(self.hidden_size, self.num_classes)

    def fits(self, sequences, classes):
        return (classes != 0).sum(1) <= sequences.shape[1]

    def losses(self, sequences, classes):
        labels = F.pad(classes, (0, sequences.shape[1] - classes.shape[1]))
        return F.cross_entropy(self.output(sequences).mT, labels, reduction="none").sum(1)

    def decode(self, sequences, bias=0):
        scores = self.output(sequences).log_softmax(-1)
        classes = (scores + bias).argmax(-1)
        return classes, scores.gather(2, classes[..., None]).sum((1, 2))


def test_the_base_class_is_enough_for_a_recogniser_without_ctc(tmp_path):
    options = {"MODEL.READER.RECOGNIZER": "OnePerStep", "OUTPUT_DIR": str(tmp_path)}
    trainer = TextTrainer(small_config("IATS/lite.yaml", options))
    trainer.resume_or_load(resume=False)
    trainer.train()
    assert trainer.storage.history("loss_text").global_avg() > 0
    spotter = Spotter(tmp_path / "model_final.safetensors", "cpu")
    assert not spotter.settings.split_at_spaces
    words = spotter.read_polygons(sign("HARBOUR"), [rectangle(120, 220, 360, 260)])
    assert len(words.pred_transcripts.tolist()[0]) > 0


def test_a_module_that_is_not_found_is_named(monkeypatch):
    monkeypatch.setenv("IATS_MODULES", "json, no_such_parts")
    with pytest.raises(InputError, match=r"IATS_MODULES: no_such_parts: .*PYTHONPATH"):
        load_config("IATS/lite.yaml", flat(SMALL))
