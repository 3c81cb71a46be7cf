"""No command destroys a file: each replaces only its own kind of output, once the new is whole."""

import json
import os
import resource
import runpy
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from helpers import ROOT, SAMPLES, SMALL, flat, run_cli
from PIL import Image

from iats_d2 import InputError, Spotter
from iats_d2.data.catalog import load_dataset
from iats_d2.files import replacing
from iats_d2.model_file import SHIPPED_WEIGHTS, ModelFile
from iats_d2.outputs import RESULTS, check_outputs

PHOTO = "images/000000.jpg"
RESULT = json.dumps({"file_name": PHOTO, "instances": []}) + "\n"
CONFIG = "SOLVER:\n  BASE_LR: 0.001\n"
# Each command, and the file that it writes in out/.
WRITERS = {
    "read": (f"read {PHOTO} --out out/o.jsonl", "o.jsonl"),
    "read --vis": (f"read {PHOTO} --vis out", "000000.jpg.overlay.jpg"),
    "eval": ("eval --truth labels.json --predictions found.jsonl --report out/r.html", "r.html"),
    "preview": ("data preview labels.json --count 1 --out out/p.html", "p.html"),
    "convert": ("data convert --from coco labels.json --out out/a.json", "a.json"),
    "convert --val": (
        "data convert --from coco labels.json --out t.json --val out/v.json",
        "v.json",
    ),
    "export": ("export --float --out out/m.onnx", "m.onnx"),
}
FOLDER_WRITERS = [
    ("synth --count 1 --out out", "labels.json"),
    ("synth --count 1 --out out/file", "file"),
    (f"read {PHOTO} --vis out/file", "file"),
    ("train --out out/file", "file"),
    ("train --eval-only --out out", "log.txt"),
    *(
        ("train --out out", name)
        for name in (
            "config.yaml",
            "log.txt",
            "metrics.json",
            "last_checkpoint",
            "model_final.pth",
            "model_best.safetensors",
        )
    ),
]
USERS_FILES = {
    "photo": (SAMPLES.parent / PHOTO).read_bytes(),
    "dataset": SAMPLES.read_bytes(),
    "labelme": b'{"shapes": [], "imagePath": "a.jpg"}',
    "icdar": b"1,1,9,1,9,9,1,9,EXIT\n",
    "ppocr": b"a.jpg\t[]\n",
    "word list": b"a.jpg\tEXIT\n",
    "lexicon": b"EXIT\nOPEN\n",
    "other JSON Lines": b'{"file_name": "a.jpg", "text": "EXIT"}\n',
    "config": CONFIG.encode(),
    "model": SHIPPED_WEIGHTS.read_bytes(),
    "other ONNX": b"\x08\x08",
    "page": b"<!doctype html><title>Mine</title>",
    "zip": b"PK\x05\x06" + bytes(18),
}


@pytest.fixture(autouse=True)
def beside_the_samples(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES.parent, tmp_path, dirs_exist_ok=True)
    (tmp_path / "found.jsonl").write_text(RESULT)
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(command, capsys):
    before = contents()
    assert run_cli(*command.split()) == 1, command
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ") and contents() == before
    return line


def train(*flags, **options):
    return run_cli("train", *flags, *flat(SMALL | options))


@pytest.mark.parametrize(("command", "name"), [*WRITERS.values(), *FOLDER_WRITERS])
def test_no_command_writes_over_any_kind_of_users_file(command, name, capsys):
    for content in USERS_FILES.values():
        Path("out", name).write_bytes(content)
        assert assert_refused(command, capsys).startswith("error: out")


def test_a_command_replaces_its_own_output_and_no_others(capsys):
    written = {}
    for key, (command, name) in WRITERS.items():
        Path("out", name).touch()  # As mktemp leaves it.
        assert run_cli(*command.split()) == 0
        written[key] = Path("out", name).read_bytes()
    capsys.readouterr()
    for key, (command, name) in WRITERS.items():
        for content in (written[k] for k in written if not name.endswith(WRITERS[k][1][1:])):
            Path("out", name).write_bytes(content)
            assert_refused(command, capsys)
        Path("out", name).write_bytes(written[key])
        os.utime(Path("out", name), (0, 0))
        assert run_cli(*command.split()) == 0 and Path("out", name).stat().st_mtime > 0
        capsys.readouterr()


@pytest.mark.parametrize(
    "command",
    [
        "read images --out labels.json",
        "read images --out link.jsonl",
        "eval --truth labels.json@mirror --report labels.json",
        f"eval --truth labels.json --report {PHOTO}",
        "data preview labels.json@rot45 --out labels.json",
        "data convert --from coco out/a.json --out out/../out/a.json",
        "data convert --from coco labels.json --out out/a.json --val out/a.json",
    ],
)
def test_an_input_is_never_an_output(command, capsys):
    Path("link.jsonl").symlink_to("labels.json")
    assert run_cli(*WRITERS["convert"][0].split()) == 0
    capsys.readouterr()
    assert_refused(command, capsys)


@pytest.mark.parametrize(
    "command",
    [
        f"read {PHOTO} --out new/../labels.json",
        "data preview labels.json --out new/../found.jsonl",
        "synth --count 1 --out new/..",
        "train --out new/../out",
    ],
)
def test_a_path_through_a_missing_folder_is_judged_by_where_it_leads(command, capsys):
    Path("out/model_final.safetensors").write_text("mine")
    assert assert_refused(command, capsys).startswith("error: new/..")


def test_one_path_is_not_both_a_file_and_a_folder(capsys):
    assert "both a file and a folder" in assert_refused(f"read {PHOTO} --out x --vis x", capsys)


def test_links_permissions_and_pipes_stay_as_they_are():
    Path("found.jsonl").chmod(0o600)
    Path("link.jsonl").symlink_to("found.jsonl")
    assert run_cli("read", PHOTO, "--out", "link.jsonl") == 0
    assert Path("link.jsonl").is_symlink() and '"width"' in Path("found.jsonl").read_text()
    assert Path("found.jsonl").stat().st_mode & 0o777 == 0o600
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        assert run_cli("read", PHOTO, "--out", "pipe") == 0
        assert pipe.read() == Path("found.jsonl").read_text()


def test_earlier_results_survive_a_run_that_reads_nothing(capsys):
    Path("bad.jpg").write_text("no photo")
    assert "bad.jpg" in assert_refused("read bad.jpg --out found.jsonl", capsys)
    assert run_cli("read", "bad.jpg", PHOTO, "--out", "found.jsonl") == 1
    assert json.loads(Path("found.jsonl").read_text())["width"]


@contextmanager
def disk_full_after(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("key", ["read", "read --vis", "eval", "preview", "convert"])
def test_a_full_disk_keeps_the_earlier_output_and_names_it(key, capsys):
    command, name = WRITERS[key]
    assert run_cli(*command.split()) == 0
    capsys.readouterr()
    with disk_full_after(200):
        line = assert_refused(command, capsys)
    assert line == f"error: out/{name}: File too large"


def test_a_checkpoint_on_a_full_disk_is_named(capsys):
    with disk_full_after(1_000_000):
        assert train("--out", "out") == 1
    assert "error: out/model_final.pth: " in capsys.readouterr().err
    assert not list(Path("out").glob("*model*"))


STOPPED_AT_THE_SECOND_PHOTO = """
import os, signal, sys
from iats_d2.cli import main
from iats_d2 import Page

def stop(page, to_dict=Page.to_dict):
    if page.file_name.endswith("1.jpg"):
        signal.raise_signal(int(sys.argv[1]))
    return to_dict(page)

signal.signal(signal.SIGINT, signal.default_int_handler)
Page.to_dict = stop
main(["read", "images", "--out", "found.jsonl"])
"""


@pytest.mark.parametrize(("stop", "left"), [(signal.SIGINT, 0), (signal.SIGKILL, 1)])
def test_a_stopped_run_keeps_the_earlier_results_and_the_next_clears_up(stop, left):
    command = [sys.executable, "-c", STOPPED_AT_THE_SECOND_PHOTO, str(int(stop))]
    assert subprocess.run(command, capture_output=True, check=False).returncode
    assert Path("found.jsonl").read_text() == RESULT
    assert len(list(Path().glob(".*.partial"))) == left
    assert run_cli("read", PHOTO, "--out", "other.jsonl") == 0
    assert not list(Path().glob(".*.partial"))


def test_clearing_up_spares_a_file_that_is_being_written():
    Path(".download.partial").write_text("mine")
    with replacing("new.jsonl") as partial:
        partial.write_text(RESULT)
        check_outputs([("found.jsonl", RESULTS)])
    assert Path("new.jsonl").read_text() == RESULT and Path(".download.partial").exists()


def test_training_keeps_the_users_config_and_evaluating_the_runs():
    mine = f"_BASE_: {SAMPLES.parents[1]}/configs/IATS/lite.yaml\n{CONFIG}"
    Path("config.yaml").write_text(mine)
    assert train("--config-file", "config.yaml", "--out", ".") == 0
    assert Path("config.yaml").read_text() == mine

    assert train("--config-file", "config.yaml", "--out", "out") == 0
    saved = Path("out/config.yaml").read_text()
    assert "BASE_LR: 0.001\n" in saved
    assert train("--eval-only", "--out", "out", **{"DATASETS.TEST": ("labels.json",)}) == 0
    assert Path("out/config.yaml").read_text() == saved


def run_script(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(ROOT / "projects" / name), run_name="__main__")


def test_the_plug_in_script_keeps_the_users_config_and_the_run(monkeypatch):
    def run(*flags):
        cheap = {
            "MODEL.WEIGHTS": "",
            "MODEL.RESNETS.DEPTH": 18,
            "MODEL.RESNETS.RES2_OUT_CHANNELS": 64,
            "MODEL.RESNETS.NORM": "BN",
            "MODEL.BACKBONE.FREEZE_AT": 0,
            "MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE": 16,
            "INPUT.MIN_SIZE_TRAIN": (128,),
            "SOLVER.MAX_ITER": 1,
            "OUTPUT_DIR": "out",
        }
        run_script(monkeypatch, "PlugIn/train_net.py", *flags, *flat(SMALL | cheap))

    theirs = ROOT / "projects/PlugIn/mask_rcnn_text.yaml"
    Path("out/config.yaml").write_text(mine := f"_BASE_: {theirs}\n{CONFIG}")
    with pytest.raises(InputError, match=r"config\.yaml: exists"):
        run("--config-file", theirs)
    run("--config-file", "out/config.yaml")
    assert Path("out/model_final.safetensors").exists()
    with pytest.raises(InputError, match="holds a run"):
        run("--config-file", "out/config.yaml")
    assert Path("out/config.yaml").read_text() == mine


def test_the_tutorials_script_keeps_edited_labels(monkeypatch):
    for _ in range(2):
        run_script(monkeypatch, "Tutorial/as_ppocr_labels.py", ".")
    first, *others = (labels := Path("images/Label.txt")).read_bytes().splitlines(keepends=True)
    assert first.startswith(f"{PHOTO}\t".encode()) and len(others) == 3
    labels.write_bytes(first)
    with pytest.raises(SystemExit, match=r"error: images/Label\.txt: exists"):
        run_script(monkeypatch, "Tutorial/as_ppocr_labels.py", ".")
    assert labels.read_bytes() == first


def test_resuming_a_finished_run_changes_nothing(tmp_path, capsys):
    def resume(steps):
        assert train("--resume", "--out", tmp_path / "out", **{"SOLVER.MAX_ITER": steps}) == 0
        return capsys.readouterr().out

    resume(3)
    Path("out/.model_0000007.pth.123.partial").write_text("half")
    before = {path: content for path, content in contents().items() if "model_f" in path.name}
    saved = Path("out/config.yaml").read_text()
    assert "Nothing to do: the run is at step 3" in resume(1)
    assert before.items() <= contents().items() and Path("out/config.yaml").read_text() == saved
    assert not list(Path("out").glob(".*.partial"))
    assert "Starting training from iteration 3" in resume(4)
    state = torch.load("out/model_final.pth", weights_only=True)["optimizer"]["state"]
    assert {int(each["step"]) for each in state.values()} == {4}


def test_eval_counts_the_photos_without_a_result_or_a_picture(capsys):
    shutil.rmtree("images")
    assert run_cli(*WRITERS["eval"][0].split()) == 0
    for text in (capsys.readouterr().err, Path("out/r.html").read_text()):
        assert "3 of 4 photos have no result" in text and "4 photos could not be shown" in text


def test_a_model_file_that_ends_in_zeros_is_refused():
    ModelFile.read(SHIPPED_WEIGHTS).write(path := Path("m.safetensors"))
    assert ModelFile.read(path).tensors
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    with pytest.raises(InputError, match=r"m\.safetensors: is damaged"):
        Spotter(path)


def test_a_photo_whose_name_is_not_utf8_converts():
    name = os.fsdecode(b"caf\xe9")
    Image.new("RGB", (20, 20)).save(f"out/{name}.jpg")
    Path(f"out/gt_{name}.txt").write_bytes(USERS_FILES["icdar"])
    assert run_cli("data", "convert", "--from", "icdar2015", "out", "--out", "o.json") == 0
    assert load_dataset("o.json")[0]["file_name"] == f"out/{name}.jpg"


def test_labelme_converts_again_into_its_own_folder():
    Image.new("RGB", (20, 20)).save("out/a.jpg")
    Path("out/a.json").write_bytes(USERS_FILES["labelme"])
    for name in ("out/set.json", "out/set.json", "out/other.json"):
        assert run_cli("data", "convert", "--from", "labelme", "out", "--out", name) == 0
        assert len(load_dataset(name)) == 1


def test_a_photo_named_in_several_ways_is_read_once():
    Path("link").symlink_to("images")
    names = PHOTO, Path(PHOTO).absolute(), f"out/../{PHOTO}", "link/000000.jpg"
    assert run_cli("read", *names, "--out", "found.jsonl") == 0
    assert json.loads(Path("found.jsonl").read_text())["file_name"] == PHOTO
