"""The manual's `sh` and `python` blocks run as they stand, only shortened."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from detectron2.config import instantiate
from detectron2.modeling import build_model
from helpers import FROM_SCRATCH, ROOT, SHALLOW, SMALL, flat, run_cli

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHORT = {
    "synth": ["--count", "2", "--size", "256"],
    "train": [
        "SEED",
        "0",
        "SOLVER.MAX_ITER",
        "1",
        "SOLVER.IMS_PER_BATCH",
        "1",
        "INPUT.MIN_SIZE_TEST",
        "256",
    ],
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def beside_the_samples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["README", "reading", "own-data", "training", "evaluation"])
def test_the_documented_commands_run(name, monkeypatch):
    (page,) = (page for page in PAGES if page.stem == name)
    variables, commands = {}, 0
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = [variables.get(w, w) for w in shlex.split(line, comments=True)] or [
            ""
        ]
        if "=" in program:
            variables["$" + program.partition("=")[0]] = program.partition("=")[2]
        elif program == "python":
            monkeypatch.setattr(sys, "argv", arguments)
            runpy.run_path(ROOT / arguments[0], run_name="__main__")
        elif program == "iats" and arguments[0] != "serve":
            assert run_cli(*arguments, *SHORT.get(arguments[0], ())) == 0, line
            commands += 1
    assert commands


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "docs/reading.md"], ids=lambda p: p.stem
)
def test_the_documented_snippets_run(page, capsys):
    exec("\n".join(blocks(page, "python")), {})
    assert capsys.readouterr().out.strip()


def test_the_plug_in_snippets_run(capsys):
    (reading,) = blocks(page := ROOT / "docs/plug-in.md", "yaml")
    Path("reading.yaml").write_text(reading)
    predict, train, plug_in, lazy, backbone = blocks(page, "python")
    exec(predict + train + plug_in + lazy, names := {})
    before, after = re.findall(r"^\['.*", capsys.readouterr().out, re.MULTILINE)
    assert before and after and Path("words.jpg").is_file()
    names["cfg"].MODEL.DEVICE = "cpu"
    assert build_model(names["cfg"]).reader.reads_pixels
    assert instantiate(names["model"]).reader.reads_pixels
    exec(backbone, names)
    assert capsys.readouterr().out.strip().endswith(backbone.split("# ")[-1].strip())


def test_the_plug_in_commands_run(monkeypatch, capsys):
    for folder in ("projects", "configs"):
        Path(folder).symlink_to(ROOT / folder)
    lines = "".join(blocks(ROOT / "docs/plug-in.md", "sh")).splitlines()
    script, export, train, read = (shlex.split(line)[1:] for line in lines)
    monkeypatch.setattr(sys, "argv", [*script, *map(str, flat(SMALL | SHALLOW | FROM_SCRATCH))])
    runpy.run_path(script[0], run_name="__main__")
    assert Path("output/model_final.safetensors").is_file()
    variables = dict(each.split("=") for each in export)
    monkeypatch.syspath_prepend(variables.pop("PYTHONPATH"))
    monkeypatch.setenv(*variables.popitem())
    assert run_cli(*train, *SHORT["train"]) == 0
    capsys.readouterr()
    assert run_cli(*read) == 0 and "(no text)" not in capsys.readouterr().out


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_config_reference_is_current(capsys):
    runpy.run_path(ROOT / "tools/config_reference.py", run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs/config.md").read_text("utf-8")
