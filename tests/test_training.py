import json
import shutil
import subprocess
import sys

import pytest
import torch
from detectron2.data.datasets import register_coco_instances
from helpers import ROOT, SAMPLES, SMALL, flat, run_cli, small_config
from safetensors.torch import save_file
from torch.testing import assert_close

from iats_d2 import InputError, Spotter, TextTrainer
from iats_d2.characters import LATIN, UNKNOWN_CHARACTER
from iats_d2.data.coco import load_text_json, write_text_json
from iats_d2.model_file import SHIPPED_WEIGHTS, ModelFile
from iats_d2.stored_config import config_of, stored_settings
from iats_d2.training.checkpointer import stored_charset
from iats_d2.training.preflight import fitted_to_labels
from iats_d2.training.solver import HoldThenDecay, Muon

LITE = ROOT / "configs/IATS/lite.yaml"
ON_SAMPLES = {"DATASETS.TEST": (str(SAMPLES),), "INPUT.MIN_SIZE_TEST": 512}
QUICK = {"SEED": 0, "SOLVER.IMS_PER_BATCH": 1, "INPUT.TEXT.CROP_SIZE": 128}


def train(folder, *flags, config=LITE, **options):
    options = SMALL | {"OUTPUT_DIR": folder} | options
    return run_cli("train", "--config-file", config, *flags, *flat(options))


def test_a_run_keeps_its_best_model_and_resumes_with_all_its_state(tmp_path):
    options = ON_SAMPLES | {
        "TEST.EVAL_PERIOD": 2,
        "SOLVER.CHECKPOINT_PERIOD": 1,
        "SOLVER.MAX_ITER": 3,
    }
    assert train(tmp_path, **options) == 0
    assert len(Spotter(tmp_path / "model_best.safetensors")(SAMPLES.parent / "images/000000.jpg"))
    assert list(tmp_path.glob("events.out.tfevents*"))
    logged = list(map(json.loads, (tmp_path / "metrics.json").read_text().splitlines()))

    longer = TextTrainer(small_config(LITE, {"OUTPUT_DIR": str(tmp_path), "SOLVER.MAX_ITER": 5}))
    longer.resume_or_load(resume=True)
    assert longer.start_iter == longer.scheduler.last_epoch == 3
    assert longer.best_score >= max(each.get("end_to_end/f", 0) for each in logged) > 0
    assert {int(state["step"]) for state in longer.optimizer.state.values()} == {3}
    longer.train()
    assert {int(state["step"]) for state in longer.optimizer.state.values()} == {5}


def test_train_net_evaluates_as_iats_read_and_iats_eval_do(tmp_path, capsys):
    """Also with the wrong charset in the config, since the checkpoint's own is used."""
    options = {
        "DATASETS.TEST": (str(SAMPLES),),
        "OUTPUT_DIR": tmp_path,
        "MODEL.READER.CHARSET": "xyz",
    }
    script = ROOT / "projects/TextSpotting/train_net.py"
    command = [
        sys.executable,
        script,
        "--config-file",
        LITE,
        "--eval-only",
        *map(str, flat(options)),
    ]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    photos, words = SAMPLES.parent / "images", tmp_path / "words.jsonl"
    assert run_cli("read", photos, "--weights", "iats://lite", "--out", words) == 0
    assert run_cli("eval", "--truth", SAMPLES, "--predictions", words, "--json") == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["end_to_end"]["f"] > 60
    for measure in ("detection", "end_to_end"):
        assert ",".join(f"{rate:.4f}" for rate in scores[measure].values()) in log


def inference_settings(path):
    """All that a model file stores, by dotted key, but for what only training uses."""
    for_training = ("LOSS_WEIGHT", "TRAIN", "FREEZE_NORM", "JITTER", "WRONG_ORDER_SHARE")

    def leaves(node, prefix=""):
        for key, value in node.items():
            if isinstance(value, dict):
                yield from leaves(value, f"{prefix}{key}.")
            elif not any(part in key for part in for_training):
                yield prefix + key, json.dumps(value)

    model = ModelFile.read(path)
    settings = stored_settings(config_of(model.config, model.charset))
    return dict(leaves(settings), charset=model.charset)


def test_fine_tuning_keeps_all_that_the_shipped_model_does(tmp_path):
    quick = QUICK | {"SOLVER.MAX_ITER": 2}
    assert run_cli("train", "--train", SAMPLES, "--out", tmp_path, *flat(quick)) == 0
    tuned = tmp_path / "model_final.safetensors"
    assert inference_settings(tuned) == inference_settings(SHIPPED_WEIGHTS)
    assert ModelFile.read(tuned).tensors.keys() == ModelFile.read(SHIPPED_WEIGHTS).tensors.keys()


def test_fine_tuning_maps_classes_by_character(tmp_path):
    cfg = small_config(LITE, {"MODEL.READER.CHARSET": "bΩaΚ", "OUTPUT_DIR": str(tmp_path)})
    trainer, shipped = TextTrainer(cfg), ModelFile.read(SHIPPED_WEIGHTS)
    trainer.resume_or_load(resume=False)
    rows = [0, *(shipped.charset.index(character) + 1 for character in "baK")]
    wanted = shipped.tensors["reader.recognizer.classifier.weight"][rows].float()
    assert_close(trainer.model.reader.recognizer.classifier.weight[[0, 1, 3, 4]], wanted)


@pytest.mark.parametrize(
    ("flags", "options", "message"),
    [
        ([], {"config": "missing.yaml"}, "missing.yaml: no such config file"),
        ([], {"config": ROOT / "README.md"}, "README.md: "),
        ([], {"MODEL.NO_SUCH": 1}, "NO_SUCH"),
        ([], {"MODEL.READER.SAMPLER": "Nope"}, "'Nope'"),
        ([], {"MODEL.DEVICE": "cuda:99"}, "cuda:99"),
        ([], {"MODEL.WEIGHTS": "missing.pth"}, "missing.pth: no such weights file"),
        ([], {"MODEL.WEIGHTS": ROOT / "README.md"}, "README.md: not a whole checkpoint"),
        ([], {"MODEL.TIMM.NAME": "resnet10t"}, "iats://lite: most of its weights do not fit"),
        ([], {"MODEL.IBM.STRIDE": 3}, "MODEL.IBM.STRIDE must divide 4"),
        ([], {"MODEL.TEXT.NUM_POINTS": 15}, "NUM_POINTS must be even"),
        ([], {"SOLVER.LR_SCHEDULER_NAME": "Foo"}, "Foo"),
        ([], {"DATASETS.TRAIN": ()}, "DATASETS.TRAIN is empty"),
        ([], {"DATASETS.TRAIN": ("missing.json",)}, "missing.json: No such file"),
        ([], {"DATASETS.TEST": ("missing.json",)}, "missing.json: No such file"),
        (["--eval-only"], ON_SAMPLES | {"MODEL.WEIGHTS": "''"}, "MODEL.WEIGHTS '' leaves"),
        (["--eval-only"], ON_SAMPLES | {"MODEL.BRM.CHANNELS": 32}, "such as detector.refiner.brm"),
    ],
)
def test_bad_input_gets_one_line_that_names_it(tmp_path, capsys, flags, options, message):
    assert train(tmp_path, *flags, **options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ") and message in line


def test_a_run_keeps_its_charset(tmp_path, capsys):
    assert train(tmp_path, **{"MODEL.READER.CHARSET": "abcΩ"}) == 0
    assert stored_charset(small_config(LITE, {"OUTPUT_DIR": str(tmp_path)}), resume=True) == "abcΩ"
    again = small_config(LITE, {"MODEL.WEIGHTS": str(tmp_path / "model_final.safetensors")})
    assert TextTrainer.build_model(again).reader.charset.characters == "abcΩ"
    assert train(tmp_path, "--resume", "--eval-only", **ON_SAMPLES) == 0
    assert train(tmp_path, "--resume", **{"MODEL.READER.CHARSET": "Ωcba"}) == 1
    assert "cannot resume with another charset" in capsys.readouterr().err


def test_the_users_reader_is_not_replaced_by_the_shipped_one(tmp_path):
    own = ModelFile.read(SHIPPED_WEIGHTS)
    own.tensors["reader.recognizer.encoder.norm.bias"].fill_(7)
    own.write(tmp_path / "own.safetensors")
    options = {
        "MODEL.READER.WEIGHTS": str(tmp_path / "own.safetensors"),
        "OUTPUT_DIR": str(tmp_path),
    }
    trainer = TextTrainer(small_config(LITE, options))
    trainer.resume_or_load(resume=False)
    assert (trainer.model.reader.recognizer.encoder.norm.bias == 7).all()


def test_a_dataset_whose_text_was_dropped_is_refused():
    register_coco_instances("textless", {}, str(SAMPLES), str(SAMPLES.parent))
    with pytest.raises(InputError, match="textless: has no `text`"):
        TextTrainer.build_train_loader(small_config(LITE, {"DATASETS.TRAIN": ("textless",)}))


def test_a_broken_photo_gets_one_line(tmp_path, capsys):
    shutil.copytree(SAMPLES.parent, tmp_path / "set")
    for photo in (tmp_path / "set/images").iterdir():
        photo.write_text("no photo")
    options = {"DATASETS.TRAIN": (str(tmp_path / "set/labels.json"),), "DATALOADER.NUM_WORKERS": 1}
    assert train(tmp_path, **options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"error: {tmp_path}") and ".jpg: not a photo" in line


def test_the_shipped_model_is_small_and_tells_of_no_machine():
    shipped = ModelFile.read(SHIPPED_WEIGHTS)
    assert SHIPPED_WEIGHTS.stat().st_size <= 12e6
    assert shipped.charset == LATIN + UNKNOWN_CHARACTER
    assert "/" not in json.dumps(shipped.config)
    assert any(name.endswith("running_var") for name in shipped.tensors)


def test_files_that_are_no_model_are_named(tmp_path):
    path = tmp_path / "w.safetensors"
    path.write_bytes(SHIPPED_WEIGHTS.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"w\.safetensors: not a whole iats_d2 model"):
        Spotter(path)
    save_file({"a": torch.ones(1)}, path, {"format_version": "99", "config": "{}", "charset": "a"})
    with pytest.raises(InputError, match="format 99 needs a newer"):
        Spotter(path)
    ModelFile({}, ModelFile.read(SHIPPED_WEIGHTS).config, "a").write(path)
    with pytest.raises(InputError, match="make no model"):
        Spotter(path)


def test_muon_steps_along_the_orthogonalised_gradient():
    weight = torch.nn.Parameter(torch.zeros(32, 16, 2, 2))
    weight.grad = gradient = (
        torch.randn_like(weight) * torch.linspace(1, 9, 32)[:, None, None, None]
    )
    Muon([{"params": [weight], "orthogonal": True}], lr=1).step()
    left, _, right = torch.linalg.svd(gradient.flatten(1), full_matrices=False)
    assert torch.cosine_similarity(-weight.flatten(), (left @ right).flatten(), dim=0) > 0.97
    assert float(weight.detach().square().mean().sqrt()) == pytest.approx(0.2, rel=0.2)


def test_the_rate_holds_and_then_falls_to_zero():
    assert list(map(HoldThenDecay(0.2), (0, 0.8, 0.9, 1))) == pytest.approx([1, 1, 0.5, 0])


def greek_samples(folder, *texts):
    records = load_text_json(SAMPLES)
    for word, text in zip(records[0]["annotations"], texts, strict=False):
        word.update(text=text, char_boxes=[])
    write_text_json(records, folder / "greek.json")
    return folder / "greek.json"


@pytest.mark.parametrize(
    ("flags", "wanted"), [([], f"{LATIN}{UNKNOWN_CHARACTER}ΑΩά"), (["--charset", "123"], "123")]
)
def test_one_line_fine_tunes_on_the_datas_alphabet(tmp_path, monkeypatch, capsys, flags, wanted):
    monkeypatch.chdir(tmp_path)
    data = greek_samples(tmp_path, "ΩΑα\u0301", "שלום")
    quick = QUICK | {"SOLVER.MAX_ITER": 1}
    assert run_cli("train", "--train", data, "--out", tmp_path / "mine", *flags, *flat(quick)) == 0
    assert wanted == Spotter("mine/model_final.safetensors").settings.charset
    log = capsys.readouterr().out
    assert log.index("right-to-left scripts are not supported") < log.index("Starting training")


def test_a_broken_label_is_named_before_step_0(tmp_path, capsys):
    dataset = json.loads(greek_samples(tmp_path).read_text())
    dataset["annotations"][2]["segmentation"] = [[1, 1, 5, 5, 9, 9]]
    (tmp_path / "flat.json").write_text(json.dumps(dataset))
    assert train(tmp_path, **{"DATASETS.TRAIN": (str(tmp_path / "flat.json"),)}) == 1
    printed = capsys.readouterr()
    assert "flat.json: annotation 3 of" in printed.err and "Starting training" not in printed.out


def test_a_non_finite_loss_names_its_term_and_photos(tmp_path):
    options = {"OUTPUT_DIR": str(tmp_path), "INPUT.TEXT.AUGMENT": False}
    trainer = TextTrainer(small_config(LITE, options))
    trainer.model.reader.pose.predictor.bias.data[0] = torch.inf
    with pytest.raises(
        FloatingPointError, match=r"loss_pose became .* step 0, on .*/0000\d\d\.jpg"
    ):
        trainer.train()
    assert trainer.model.detector.ibm.head.predictor[0].weight.isfinite().all()
    assert not list(tmp_path.glob("model_*"))


def test_a_model_that_trains_on_lines_keeps_them_whole(tmp_path):
    lines = greek_samples(tmp_path, *["two words"] * 5)
    for data, splits in ((SAMPLES, True), (lines, False)):
        cfg = fitted_to_labels(small_config(LITE, {"DATASETS.TRAIN": (str(data),)}))
        assert cfg.MODEL.IATS.SPLIT_AT_SPACES is splits


def test_an_earlier_run_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "model_best.safetensors").write_text("mine")
    assert train(tmp_path) == train(tmp_path, "--resume") == 1
    (tmp_path / "last_checkpoint").write_text("model_final.pth")
    assert train(tmp_path) == 1
    assert "add --resume" in capsys.readouterr().err
    assert (tmp_path / "model_best.safetensors").read_text() == "mine"
