"""The manual's `sh` and `python` blocks run as they stand, only shortened."""

import re
import runpy
import shlex
import shutil
import sys

import pytest
from helpers import ROOT, run_cli

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHORT = {
    "synth": ["--count", "2", "--size", "256"],
    "train": ["SOLVER.MAX_ITER", "1", "SOLVER.IMS_PER_BATCH", "1", "INPUT.MIN_SIZE_TEST", "256"],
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
