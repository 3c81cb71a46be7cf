"""`iats read` on many files: its account of them, its formats, and resuming."""

import csv
import io
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from textwrap import indent

import numpy as np
import pytest
import shapely
from documents import save_pages, save_video
from helpers import SAMPLES, rectangle, run_cli, sign
from PIL import Image

from iats_d2 import OCR, InputError, __version__
from iats_d2.batch.formats import FORMATS
from iats_d2.batch.journal import journal_for
from iats_d2.evaluation.prediction_file import pair_with_truth

WORDS = ["MARKET", "GARDEN", "STATION"]
SIGNS = [sign(word, (256, 96)) for word in WORDS]
EXPECTED = [
    ("in/a.png", None, None, "MARKET"),
    *(("in/b.pdf", page, None, word) for page, word in enumerate(WORDS, 1)),
    *(("in/c.tif", page, None, word) for page, word in enumerate(WORDS, 1)),
    *(("in/d.mp4", None, second, word) for second, word in enumerate(WORDS)),
]


@pytest.fixture(autouse=True)
def beside_a_mixed_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Image.fromarray(SIGNS[0]).save("in/a.png")
    save_pages("in/b.pdf", SIGNS, resolution=200)
    save_pages("in/c.tif", SIGNS)
    save_video("in/d.mp4", np.repeat(SIGNS, 5, axis=0), 5)


@pytest.fixture
def pictures_read(monkeypatch):
    """Grows by one for each picture that the model gets."""
    sizes, result = [], OCR._result
    monkeypatch.setattr(OCR, "_result", lambda *given: sizes.append(given[2]) or result(*given))
    return sizes


def found_in(lines):
    return [
        (r["file_name"], r.get("page"), r.get("time"), " ".join(w["text"] for w in r["instances"]))
        for r in map(json.loads, lines.splitlines())
    ]


def interrupt(*arguments, after):
    """Runs `iats read` until Ctrl-C, which comes after that many results."""
    form, results = FORMATS["jsonl"], iter(range(after - 1))

    def lines(result):
        if next(results, None) is None:
            raise KeyboardInterrupt
        return form.lines(result)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(FORMATS, "jsonl", form._replace(lines=lines))
        assert run_cli("read", *arguments)


def test_every_file_of_a_folder_is_read_or_named(capsys):
    for name in ("notes.txt", "todo.txt", "letter.docx", "bad.pdf"):
        Path("in", name).write_text("words")
    Path("in/gone.jpg").symlink_to("nowhere.jpg")
    os.mkfifo("in/pipe.jpg")
    assert run_cli("read", "in", "--vis", "vis") == 1
    printed = capsys.readouterr()
    assert found_in(printed.out) == EXPECTED
    bad, *lines = printed.err.splitlines()
    assert bad.startswith("error: in/bad.pdf: ") and lines == [
        "error: in/gone.jpg: No such file or directory",
        "passed over: in/letter.docx",
        "passed over: in/notes.txt and 1 more like it",
        "passed over: in/pipe.jpg",
        "Files: 4 read, 2 failed, 4 passed over. Results: 10.",
    ]
    assert len(list(Path("vis").iterdir())) == len(EXPECTED)


def test_a_folder_that_cannot_be_searched_is_an_error(monkeypatch, capsys):
    def scandir(path, scan=os.scandir):  # Permissions would not stop root.
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scan(path)

    Path("in/locked").mkdir()
    monkeypatch.setattr(os, "scandir", scandir)
    assert run_cli("read", "in", "--every", "9") == 1
    assert capsys.readouterr().err.splitlines() == [
        "error: in/locked: Permission denied",
        "Files: 4 read, 1 failed, 0 passed over. Results: 8.",
    ]


def test_a_pages_overlay_replaces_no_users_file(capsys):
    Path("vis").mkdir()
    shutil.copy("in/a.png", "vis/b.pdf.page-0002.overlay.jpg")
    assert run_cli("read", "in/b.pdf", "--vis", "vis") == 1
    assert "is not an earlier overlay" in capsys.readouterr().err


def test_a_file_from_python(ocr):
    assert [(page.time, page.text) for page in ocr.read_file("in/d.mp4", every=2)] == [
        (0, "MARKET"),
        (2, "STATION"),
    ]
    with pytest.raises(InputError, match="No such file"):
        list(ocr.read_file("missing.pdf"))


def test_a_pipe_is_read_and_never_resumed():
    os.mkfifo("pipe")

    def send(name):
        content = Path(name).read_bytes()
        threading.Thread(target=Path("pipe").write_bytes, args=[content], daemon=True).start()

    send("in/c.tif")
    interrupt("pipe", "--out", "found.jsonl", after=2)
    send(save_pages("other.tif", SIGNS[::-1]))
    assert run_cli("read", "pipe", "--out", "found.jsonl", "--resume") == 0
    assert [text for *_, text in found_in(Path("found.jsonl").read_text())] == WORDS[::-1]


def test_plain_text_is_that_of_the_page(ocr):
    page = ocr(SAMPLES.parent / "images/000000.jpg")
    words = [replace(word, line=n // 2, block=n // 4) for n, word in enumerate(page.words)]
    page = replace(page, words=words)
    assert "\n\n" in page.text
    assert (
        FORMATS["text"].lines(page.to_dict()) == f"{page.file_name}:\n{indent(page.text, '  ')}\n"
    )


def test_a_dataset_names_the_photos_and_only_their_first_pictures_are_scored(capsys):
    names = ["c.tif", "d.mp4", "missing.jpg"]
    Path("in/set.json").write_text(json.dumps({"images": [{"file_name": n} for n in names]}))
    assert run_cli("read", "in/set.json", "--out", "found.jsonl") == 1
    assert "Files: 2 read, 1 failed" in capsys.readouterr().err
    records = [{"file_name": f"in/{name}"} for name in names]
    photos, unmatched, missing = pair_with_truth(records, "in/set.json", "found.jsonl")
    assert [[word.text for word in words] for _, words in photos] == [["MARKET"], ["MARKET"], []]
    assert (unmatched, missing) == (4, 1)


def test_text_and_csv_name_each_page_and_replace_only_their_own_kind():
    for name in 2 * ["text", "csv"]:
        assert run_cli("read", "in/c.tif", "--format", name, "--out", name) == 0
    assert Path("text").read_text().startswith("in/c.tif page 1:\n  MARKET\nin/c.tif page 2:\n")
    rows = list(csv.DictReader(Path("csv").read_text("utf-8-sig").splitlines()))
    assert [(int(row["page"]), row["text"]) for row in rows] == list(enumerate(WORDS, 1))
    assert float(rows[0]["left"]) == min(x for x, _ in json.loads(rows[0]["polygon"]))
    Path("config").write_text("SOLVER:\n  BASE_LR: 1\n")
    for name, out in [("text", "csv"), ("text", "config"), ("csv", "text"), ("jsonl", "csv")]:
        assert run_cli("read", "in/a.png", "--format", name, "--out", out) == 1


def test_a_csv_cell_is_never_a_formula_and_gives_its_text_back():
    generator, form = random.Random(0), FORMATS["csv"]
    texts = ["".join(generator.choices("=+-@'\", \t\r\n1é", k=3)) for _ in range(300)]
    words = [{"text": t, "angle": -90.0, "polygon": rectangle(0, 0, 9, 9).tolist()} for t in texts]
    pages = [{"file_name": "=a.jpg", "instances": each} for each in (words, [])]
    *rows, empty = csv.DictReader(io.StringIO(form.header + "".join(map(form.lines, pages)), ""))
    assert [row["text"].removeprefix("'") for row in rows] == texts
    assert not any(row["text"].lstrip().startswith(tuple("=+-@")) for row in rows)
    assert (empty["file_name"], empty["text"], rows[0]["angle"]) == ("'=a.jpg", "", "-90.0")


def test_min_score_leaves_out_only_weaker_words(ocr, capsys):
    words = ocr(photo := SAMPLES.parent / "images/000000.jpg").to_dict()["instances"]
    middle = sorted(word["score"] for word in words)[len(words) // 2]
    assert run_cli("read", photo, "--min-score", middle) == 0
    kept = json.loads(capsys.readouterr().out)["instances"]
    assert kept == [word for word in words if word["score"] >= middle] != words


@pytest.mark.parametrize("weights", [(), ("--weights", "iats://lite")])
def test_detect_only_outlines_text_in_any_script_and_gives_none_away(weights, capsys):
    Image.fromarray(photo := sign("ЖДЁШЬ ЩЮЯ\n40718", (400, 200))).save("sign.png")
    assert run_cli("read", "sign.png", "--detect-only", "--vis", "vis", *weights) == 0
    words = json.loads(capsys.readouterr().out)["instances"]
    assert not any(word.keys() & {"text", "raw_text", "alternatives"} for word in words)
    outlined = shapely.union_all(
        shapely.make_valid(shapely.polygons([w["polygon"] for w in words]))
    )
    rows, columns = np.nonzero(photo[..., 0] < 100)
    assert shapely.contains_xy(outlined, columns, rows).mean() > 0.9


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--resume", "needs --out"),
        ("--resume --out /dev/null", "must be a file"),
        ("--detect-only --text", "reads nothing"),
        ("--detect-only --allow 123", "needs the reader"),
        ("--text --format csv", "add --out"),
        ("--every inf", "finite"),
        ("other.json", "other.json: not a dataset"),
    ],
)
def test_options_that_cannot_work_are_refused(flags, message, capsys):
    Path("other.json").write_text("{}")
    assert run_cli("read", "in", *flags.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize("score", ["nan", "1.5"])
def test_a_score_outside_its_range_is_a_usage_error(score, capsys):
    assert run_cli("read", "in", "--min-score", score) == 2
    assert "Invalid value for '--min-score'" in capsys.readouterr().err


def test_version(capsys):
    assert run_cli("--version") == 0
    assert capsys.readouterr().out == f"iats {__version__}\n"


def test_runs_killed_at_random_moments_end_as_an_unbroken_one():
    for copy in "123":
        shutil.copytree("in", f"many/{copy}")
    assert run_cli("read", "many", "--out", "unbroken.jsonl") == 0
    Path("found.jsonl").write_text(earlier := '{"file_name": "a.jpg", "instances": []}\n')
    command = [sys.executable, "-c", "from iats_d2.cli import main; main()", "read", "many"]
    command += ["--out", "found.jsonl", "--resume", "--text"]
    generator = random.Random(0)
    for results in (1, 3, 6, 9):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
            for _ in range(2 * results):
                assert run.stdout.readline()
            time.sleep(generator.uniform(0, 0.02))
            run.kill()
        assert run.returncode == -signal.SIGKILL and Path("found.jsonl").read_text() == earlier
    last = subprocess.run(command, capture_output=True, text=True, check=True)
    assert int(last.stderr.split()[2]) >= 9
    assert Path("found.jsonl").read_text() == Path("unbroken.jsonl").read_text()
    assert not list(Path().glob(".*"))


def test_a_journal_cut_at_any_byte_keeps_its_whole_results():
    results = [{"file_name": "in/b.pdf", "page": page, "instances": []} for page in (1, 2, 3)]
    with pytest.raises(KeyboardInterrupt), journal_for(Path("out"), {"a": 1}, False) as journal:
        for result in results:
            journal.add(result)
        raise KeyboardInterrupt
    (path,) = Path().glob(".*.resume")
    content = path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600
    for length in range(len(content) + 1):
        path.write_bytes(content[:length])
        with journal_for(Path("out"), {"a": 1}, True) as journal:
            assert len(journal) == max(content[:length].count(b"\n") - 1, 0)
            for result in results[len(journal) :]:
                journal.add(result)
            assert path.read_bytes() == content


def test_resuming_reads_only_what_is_left_or_has_changed(pictures_read):
    interrupt("in", "--out", "found.jsonl", "--vis", "vis", after=8)
    Image.fromarray(SIGNS[1]).save("in/a.png")
    Image.fromarray(SIGNS[2]).save("in/0.png")
    Path("in/c.tif").unlink()
    pictures_read.clear()
    assert run_cli("read", "in", "--out", "found.jsonl", "--vis", "vis", "--resume") == 0
    assert found_in(Path("found.jsonl").read_text()) == [
        ("in/0.png", None, None, "STATION"),
        ("in/a.png", None, None, "GARDEN"),
        *EXPECTED[1:4],
        *EXPECTED[7:],
    ]
    assert len(pictures_read) == 4 and len(list(Path("vis").glob("d.mp4.time-*"))) == 3


def test_resuming_with_other_options_is_refused_and_loses_nothing(pictures_read, capsys):
    interrupt("in/b.pdf", "--out", "found.jsonl", after=2)
    assert run_cli("read", "in/b.pdf", "--out", "found.jsonl", "--resume", "--allow", "ABC") == 1
    assert "differed in --allow" in capsys.readouterr().err
    assert run_cli("read", "in/a.png", "--out", "other.jsonl") == 0
    pictures_read.clear()
    assert run_cli("read", "in/b.pdf", "--out", "found.jsonl", "--resume") == 0
    assert len(pictures_read) == 1


def test_a_run_without_resume_starts_again(pictures_read):
    interrupt("in/b.pdf", "--out", "found.jsonl", after=2)
    pictures_read.clear()
    assert run_cli("read", "in/b.pdf", "--out", "found.jsonl") == 0
    assert len(pictures_read) == 3 and not list(Path().glob(".*"))


def test_two_runs_do_not_share_an_output(capsys):
    with journal_for(Path("found.jsonl"), {}, False):
        assert run_cli("read", "in", "--out", "found.jsonl", "--resume") == 1
        assert list(Path().glob(".*.resume"))
    assert "another run" in capsys.readouterr().err
