"""
The Ray Data recipe. Ray may probe other addresses as it starts, so it only runs here in a network
namespace that has nothing but loopback, and in a process namespace that ends with it.
"""

import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path

import pytest
from documents import save_pages, save_video
from helpers import ROOT, run_cli, sign
from PIL import Image

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs ray[data]")

SCRIPT = ROOT / "projects/Ray/read_with_ray.py"
ISOLATED = [
    *("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"),
    *("sh", "-c", 'ip link set lo up && "$@"', "sh"),
]


@pytest.fixture(autouse=True)
def needs_namespaces():
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("needs a network namespace of its own")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    signs = [sign(f"GATE {number}", (256, 96)) for number in range(40, 70)]
    Image.fromarray(sign("")).save(folder / "a.png")
    for name in "bcdefg":
        save_pages(folder / f"{name}.pdf", signs, resolution=200)
    save_video(folder / "h.mp4", signs, 10)
    for name in ("bad.jpg", "notes.txt", ".hidden.jpg"):
        (folder / name).write_text("words")
    return folder


@pytest.fixture(scope="module")
def expected(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("out") / "a.jsonl"
    assert run_cli("read", folder, "--out", out) == 1
    return out.read_text()


def start(*arguments, log):
    command = [*ISOLATED, sys.executable, SCRIPT, *arguments, "--workers", "2"]
    # Importing OpenCV set this here, and a user's shell does not have it.
    env = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    return subprocess.Popen(command, stderr=log, env=env)


def finish(run):
    try:
        return run.wait(300)
    finally:
        run.kill()


def busy_worker(run):
    """The process id of one of this run's workers, once it has opened a PDF."""
    deadline, outside = time.monotonic() + 300, os.readlink("/proc/self/ns/net")
    while run.poll() is None and time.monotonic() < deadline:
        time.sleep(0.2)
        namespace = os.readlink(f"/proc/{run.pid}/ns/net")
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_ours = os.readlink(process / "ns/net") == namespace != outside
                if is_ours and b"libpdfium" in (process / "maps").read_bytes():
                    return int(process.name)
    run.kill()
    pytest.fail("no worker began to read")


def listening_addresses(pid):
    for table in Path(f"/proc/{pid}/net").glob("tcp*"):
        for _, local, _, state, *_ in map(str.split, table.read_text().splitlines()[1:]):
            if state == "0A":
                raw = bytes.fromhex(local.partition(":")[0])
                address = ip_address(b"".join(raw[n : n + 4][::-1] for n in range(0, len(raw), 4)))
                yield getattr(address, "ipv4_mapped", None) or address


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def test_two_workers_on_loopback_match_iats_read_though_one_is_killed(folder, expected, tmp_path):
    with (tmp_path / "log").open("w") as log:
        run = start(folder, tmp_path / "found.jsonl", log=log)
        addresses = set(listening_addresses(worker := busy_worker(run)))
        os.kill(worker, signal.SIGKILL)
        assert finish(run) == 1
    assert "Files: 8 read, 1 failed, 1 passed over." in (tmp_path / "log").read_text()
    assert (tmp_path / "found.jsonl").read_text() == expected
    assert addresses and all(address.is_loopback for address in addresses)


def test_parquet_holds_every_field_of_the_json(folder, expected, tmp_path):
    from pyarrow.parquet import read_table

    assert finish(start(folder.as_uri(), tmp_path / "found.parquet", log=None)) == 1
    rows = read_table(tmp_path / "found.parquet").to_pylist()
    assert without_nulls(rows) == list(map(json.loads, expected.splitlines()))


def test_a_folders_links_and_odd_names_come_once_each(tmp_path):
    for name in ("a.jpg", os.fsdecode(b"caf\xe9.jpg"), "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "gone.jpg").symlink_to("nowhere.jpg")
    (tmp_path / "loop").symlink_to(".")
    _, files, passed_over = runpy.run_path(str(SCRIPT))["list_files"](str(tmp_path))
    assert [Path(file).name for file in files] == ["a.jpg", "caf\\udce9.jpg", "gone.jpg"]
    assert passed_over == [str(tmp_path / "notes.txt")]


@pytest.mark.parametrize("flags", [("--weights", "missing.onnx"), ("--every", "-1")])
def test_a_bad_option_gets_one_line_before_ray_starts(flags, tmp_path):
    (tmp_path / "a.jpg").touch()
    with (tmp_path / "log").open("w") as log:
        assert finish(start(tmp_path, tmp_path / "found.jsonl", *flags, log=log)) == 1
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert line.startswith("error: ")
