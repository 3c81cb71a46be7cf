"""`OCR` and `Page`, and what works without PyTorch."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import SAMPLES, rectangle, run_cli, sign, words_in

from iats_d2.pipeline.confidence import FEATURES, page_features

PHOTO = SAMPLES.parent / "images/000000.jpg"
# As in the light install, where none of these can be imported.
LIGHT = """
import sys
absent = "detectron2 fontTools matplotlib onnx pycocotools rapidfuzz safetensors scipy timm torch"
sys.modules.update(dict.fromkeys([*absent.split(), "yaml"]))
from iats_d2.cli import main
main(sys.argv[1:])
"""


def in_the_light_install(*arguments):
    command = [sys.executable, "-c", LIGHT, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_page_has_text_lines_words_and_a_drawing(ocr):
    page = ocr(photo := sign("FRESH BREAD\nDAILY"))
    assert page.text == "FRESH BREAD\nDAILY" and (page.width, page.height) == (480, 480)
    assert [len(line.words) for line in page.lines] == [2, 1]
    assert [word.line for word in page.words] == [0, 0, 1]
    drawn = np.array(page.draw(photo)).astype(int)
    assert (drawn[..., 1] - drawn[..., 0] > 150).any()


def test_a_blank_line_parts_blocks(ocr):
    page = ocr(sign("FRESH BREAD\nDAILY"))
    words = [replace(word, block=word.line) for word in page.words]
    assert replace(page, words=words).text == "FRESH BREAD\n\nDAILY"


def test_the_page_the_command_and_spotter_agree(ocr, spotter, capsys):
    page = ocr(PHOTO)
    assert run_cli("read", PHOTO, "--threads", "1") == 0
    assert json.loads(capsys.readouterr().out) == page.to_dict()
    assert page.words and words_in(spotter, PHOTO) == page.to_dict()["instances"]
    assert page.to_dict()["instances"][0].keys() <= vars(page.words[0]).keys()


def test_an_empty_page(ocr):
    page = ocr(sign(""))
    assert (page.text, page.words, page.lines, page.to_dict()["instances"]) == ("", [], [], [])
    assert page_features(page).shape == (0, len(FEATURES))


def test_crops_and_polygons_give_pages(ocr):
    assert ocr.read_crop(np.rot90(sign("Station", (200, 50)))).text == "Station"
    assert ocr.read_polygons(sign("MUSEUM"), [rectangle(130, 215, 350, 265)]).text == "MUSEUM"


def test_a_pages_features_are_those_that_decided_sure(ocr):
    page, weights = ocr(sign("GATE 47\nOPEN")), ocr.settings.calibration
    features = page_features(page)
    assert features[:, FEATURES.index("holds a digit")].tolist() == [0, 1, 0]
    probabilities = 1 / (1 + np.exp(-features[:, : len(weights)] @ weights))
    assert (probabilities >= 0.9).tolist() == [word.sure for word in page.words]


def test_reading_and_drawing_need_no_pytorch(tmp_path):
    done = in_the_light_install("read", PHOTO, "--vis", tmp_path, "--allow", "ABC")
    assert done.returncode == 0 and json.loads(done.stdout)["instances"], done.stderr
    assert list(tmp_path.glob("*.overlay.jpg"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["read", PHOTO, "--weights", "iats://lite"],
        ["read", PHOTO, "--device", "cuda"],
        ["train"],
        ["export", "--out", "a.onnx"],
        ["eval", "--truth", SAMPLES],
        ["data", "check", SAMPLES],
        ["synth", "--out", "new"],
    ],
    ids=lambda arguments: str(arguments[0]),
)
def test_what_needs_more_says_in_one_line_what_to_install(arguments):
    done = in_the_light_install(*arguments)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "[train]" in line
