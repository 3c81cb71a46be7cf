"""The package, installed outside the checkout: in a bare environment, and beside Detectron2."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import httpx2
import pytest
from helpers import ROOT, SAMPLES, serving

pytestmark = pytest.mark.package

LIGHT_PYTHON = "python" + (ROOT / ".python-version").read_text().strip()
BUILD_SDIST = "import sys; from setuptools import build_meta; build_meta.build_sdist(sys.argv[1])"
USE_OCR = "from iats_d2 import OCR; print(OCR()('images/000000.jpg').text)"
USE_OPERATORS = """
import sys, torch, iats_d2.ops
assert iats_d2.__file__.startswith(sys.prefix), iats_d2.__file__
boxes = torch.tensor([[5.0, 5, 4, 2, 30]])
assert iats_d2.ops.rotated_iou(boxes, boxes).item() > 0.99
"""


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def source_of(route, folder):
    """The last commit, as a git URL or else as an sdist."""
    run("git", "clone", "--quiet", ROOT, "source", cwd=folder)
    if route == "git":
        return f"git+{(folder / 'source').as_uri()}"
    run(sys.executable, "-c", BUILD_SDIST, folder, cwd=folder / "source")
    (sdist,) = folder.glob("*.tar.gz")
    return sdist


def assert_serves(iats, folder):
    with serving(iats, cwd=folder) as address:
        assert "Let Me Read for You" in httpx2.get(address, timeout=60).text
        photo = (folder / "images/000000.jpg").read_bytes()
        assert httpx2.post(f"{address}read", content=photo, timeout=60).json()["instances"]


@pytest.mark.parametrize("route", ["wheel", "sdist", "git"])
def test_the_light_install_reads_and_serves_without_pytorch_or_a_compiler(
    tmp_path, route, monkeypatch
):
    # From the checkout, where pyenv finds that Python.
    run(LIGHT_PYTHON, "-m", "venv", tmp_path / "env", cwd=ROOT)
    python, iats = tmp_path / "env/bin/python", tmp_path / "env/bin/iats"
    pip = python, "-m", "pip", "--quiet"
    monkeypatch.delenv("PYTHONPATH", raising=False)
    for compiler in ("CC", "CXX"):
        monkeypatch.setenv(compiler, "false")
    package = source_of(route, tmp_path)
    if route == "wheel":
        run(*pip, "wheel", "--no-deps", package, cwd=tmp_path)
        (package,) = tmp_path.glob("*-none-any.whl")
    run(*pip, "install", package, cwd=tmp_path)
    shutil.rmtree(tmp_path / "source")

    shutil.copytree(SAMPLES.parent, tmp_path, dirs_exist_ok=True)
    assert "torch" not in run(*pip[:3], "list", cwd=tmp_path)
    assert run(python, "-c", USE_OCR, cwd=tmp_path).strip()
    assert '"text"' in run(iats, "read", "images", "--vis", "overlays", cwd=tmp_path)
    assert_serves(iats, tmp_path)
    refused = subprocess.run([iats, "train"], capture_output=True, text=True, check=False)
    assert "[train]" in refused.stderr and refused.stderr.count("\n") == 1


@pytest.mark.parametrize("route", ["wheel", "sdist", "git"])
def test_an_installed_package_reads_trains_and_serves(tmp_path, route):
    # Linked, as `python -m venv` does: conda's PyTorch finds MKL beside the real interpreter.
    venv.create(tmp_path / "env", symlinks=True)
    python, iats = tmp_path / "env/bin/python", tmp_path / "env/bin/iats"
    # As a plain path, this environment lends its libraries but not its editable iats_d2.
    (site,) = tmp_path.glob("env/lib/python*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    pip, offline = (python, "-m", "pip", "--quiet"), ("--no-build-isolation", "--no-deps")

    package = source_of(route, tmp_path)
    if route == "wheel":
        run(*pip, "wheel", *offline, package, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    run(*pip, "install", "--ignore-installed", *offline, package, cwd=tmp_path)
    shutil.rmtree(tmp_path / "source")

    shutil.copytree(SAMPLES.parent, tmp_path, dirs_exist_ok=True)
    run(python, "-c", USE_OPERATORS, cwd=tmp_path)
    quick = "SEED", "0", "SOLVER.MAX_ITER", "1", "SOLVER.IMS_PER_BATCH", "1"
    run(iats, "train", "--train", "labels.json", "--out", "mine", *quick, cwd=tmp_path)
    assert '"text"' in run(
        iats, "read", "images", "--weights", "mine/model_final.safetensors", cwd=tmp_path
    )
    run(iats, "data", "preview", "labels.json", cwd=tmp_path)
    assert_serves(iats, tmp_path)
