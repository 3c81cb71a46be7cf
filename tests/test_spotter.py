"""The shipped model, through `Spotter` and `iats read`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import shapely
import torch
from helpers import SAMPLES, rectangle, run_cli, sign, turned, words_in
from PIL import Image
from torch.testing import assert_close

from iats_d2 import InputError, Spotter
from iats_d2.files import find_files
from iats_d2.modeling.loading import load_model
from iats_d2.pipeline.drawing import draw_overlay
from iats_d2.pipeline.layout import in_reading_order
from iats_d2.pipeline.words import Words
from iats_d2.structures import TextBoundaries

PHOTO = SAMPLES.parent / "images/000000.jpg"


@pytest.mark.parametrize("degrees", range(0, 360, 30))
def test_the_angle_follows_a_word_round_the_circle(spotter, degrees):
    (word,) = words_in(spotter, turned(sign("Garden"), degrees))
    assert (word["text"], word["mirrored"], word["layout"]) == ("Garden", False, "line")
    assert abs((word["angle"] - degrees + 180) % 360 - 180) < 6


@pytest.mark.parametrize(("axis", "degrees"), [(1, 180), (0, 0)])
def test_only_the_reflection_is_mirrored(spotter, axis, degrees):
    photo = sign("Bakery", (360, 240))
    words = words_in(spotter, np.concatenate([photo, np.flip(photo, axis)], axis))
    plain, reflection = sorted(words, key=lambda word: word["polygon"][0][1 - axis])
    assert plain["text"] == reflection["text"] == "Bakery"
    assert (plain["mirrored"], reflection["mirrored"]) == (False, True)
    assert abs(abs(reflection["angle"]) - degrees) < 6


def test_a_stacked_word_runs_down(spotter):
    (word,) = words_in(spotter, sign("\n".join("HOTEL")))
    assert (word["text"], word["layout"], word["mirrored"]) == ("HOTEL", "stacked", False)
    assert word["angle"] == pytest.approx(-90, abs=6)


@pytest.mark.parametrize("text", ["689", "MOM", "SOS"])
def test_an_ambiguous_word_stands_upright_alone_and_follows_its_neighbours(spotter, text):
    (alone,) = words_in(spotter, sign(text))
    assert alone["text"] == text and abs(alone["angle"]) < 6
    assert abs(alone["alternatives"][0]["angle"]) > 174
    among = words_in(spotter, turned(sign(f"PLEASE\n{text}\nRESCUE\nTEAM"), 180))
    assert [word["text"] for word in among] == ["PLEASE", text, "RESCUE", "TEAM"]
    assert abs(among[1]["angle"]) > 174


@pytest.mark.parametrize("size", [(1200, 400), (300, 120), (700, 1500)])
def test_polygons_are_in_the_original_photos_coordinates(spotter, size):
    photo = sign("MARKET", size, (size[0] - 130, size[1] - 50))
    x, y, width, height = cv2.boundingRect(np.uint8(photo[..., 0] < 128))
    words = spotter(photo)
    assert words.image_size == size[::-1] and words.pred_transcripts.tolist() == ["MARKET"]
    found, ink = (
        shapely.Polygon(words.pred_boundaries.tensor[0]),
        shapely.box(x, y, x + width, y + height),
    )
    assert found.intersection(ink).area / found.union(ink).area > 0.65
    assert_close(words.pred_boxes.tensor[0], torch.tensor(found.bounds))


def test_a_photos_result_is_the_same_alone_and_in_a_batch():
    model, _ = load_model("iats://lite")
    photos = [sign("FRESH BREAD"), turned(sign("open\ntoday"), 170)]
    inputs = [{"image": torch.from_numpy(photo).permute(2, 0, 1)} for photo in photos]
    with torch.no_grad():
        for each, output in zip(inputs, model(inputs), strict=True):
            alone, together = model([each])[0]["instances"], output["instances"]
            assert len(alone) == 2
            assert alone.pred_transcripts.tolist() == together.pred_transcripts.tolist()
            assert_close(
                alone.pred_boundaries.tensor, together.pred_boundaries.tensor, atol=0.05, rtol=0
            )


@pytest.mark.parametrize("shape", [(1, 1, 3), (200, 300), (3, 2000, 4)])
def test_no_text_gives_an_empty_result_with_every_field(spotter, shape):
    words = spotter(np.full(shape, 200, np.uint8))
    assert len(words) == 0 and words.image_size == shape[:2]
    assert words.get_fields().keys() == spotter(PHOTO).get_fields().keys()


def test_the_callers_polygons_and_crops_are_read(spotter):
    box = rectangle(130, 215, 350, 265)
    words = spotter.read_polygons(
        sign("MUSEUM"), [box, np.roll(box, 2, axis=0), box[::-1], box - 200]
    )
    assert words.pred_transcripts.tolist()[:3] == ["MUSEUM"] * 3 and len(words) == 4
    assert words.pred_boundaries.angles()[:3].tolist() == [0, 0, 0]
    assert len(spotter.read_polygons(PHOTO, [])) == 0
    for quarter_turns in range(4):
        crop = np.rot90(sign("Station", (200, 50)), quarter_turns)
        assert spotter.read_crop(crop).pred_transcripts.tolist() == ["Station"]


def test_bad_arguments_are_refused(spotter):
    with pytest.raises(InputError, match=r"float64 of shape \(9, 9, 3\)"):
        spotter(np.zeros((9, 9, 3)))
    with pytest.raises(InputError, match="polygon 0"):
        spotter.read_polygons(PHOTO, [[1, 2, 3, 4]])


@pytest.mark.parametrize("degrees", [0, 70, 180])
@pytest.mark.parametrize("mirror", [1, -1])
def test_words_come_in_the_order_a_person_reads(degrees, mirror):
    page = [
        (0, 0, 60, 20),
        (70, 2, 150, 22),
        (400, -2, 480, 18),
        (0, 30, 90, 50),
        (100, 30, 130, 50),
    ]
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] * [mirror, 1]
    order = torch.randperm(len(page))
    boundaries = TextBoundaries.from_polygons([rectangle(*page[i]) @ matrix.T for i in order], 16)
    words = in_reading_order(Words.unread(boundaries.numpy(), scores=order.numpy()))
    assert words.scores.tolist() == [0, 1, 2, 3, 4]
    assert words.lines.tolist() == [0, 0, 0, 1, 1]  # A row is one line, however wide its gaps.


def test_read_goes_on_past_a_broken_photo_and_keeps_namesakes_apart(tmp_path, capsys):
    for folder in ("a", "b"):
        (tmp_path / "in" / folder).mkdir(parents=True)
        Image.fromarray(sign("FRESH BREAD")).save(tmp_path / "in" / folder / "é 1.PNG")
    (tmp_path / "in/a/cut.jpg").write_bytes(PHOTO.read_bytes()[:3000])
    assert run_cli("read", tmp_path / "in", "--vis", tmp_path / "vis") == 1
    printed = capsys.readouterr()
    error, summary = printed.err.splitlines()
    assert summary == "Files: 2 read, 1 failed, 0 passed over. Results: 2."
    assert "cut.jpg" in error and "truncated" in error
    first, second = map(json.loads, printed.out.splitlines())
    assert first["file_name"] == str(tmp_path / "in/a/é 1.PNG") != second["file_name"]
    assert list(first) == ["file_name", "width", "height", "instances"]
    assert [(word["text"], word["line"]) for word in first["instances"]] == [
        ("FRESH", 0),
        ("BREAD", 0),
    ]
    fields = {
        "text",
        "score",
        "text_score",
        "sure",
        "polygon",
        "angle",
        "mirrored",
        "layout",
        "line",
        "block",
        "alternatives",
    }
    assert first["instances"][0].keys() == fields
    overlays = [
        np.array(Image.open(path)).astype(int) for path in (tmp_path / "vis").rglob("*.jpg")
    ]
    assert [(each[..., 1] - each[..., 0] > 150).any() for each in overlays] == [True, True]


@pytest.mark.parametrize(("here", "root"), [(".", "photos"), ("photos", "."), ("photos/a", "..")])
def test_links_in_a_folder_are_followed_but_not_back_up(tmp_path, monkeypatch, here, root):
    for folder in ("photos/.hidden", "photos/a", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
        Image.new("RGB", (8, 8)).save(tmp_path / folder / "1.png")
    (tmp_path / "photos/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "photos")
    (tmp_path / "photos/up").symlink_to(tmp_path)
    monkeypatch.chdir(tmp_path / here)
    assert find_files([root], [".png"]) == [Path(root, "a/1.png"), Path(root, "link/1.png")]


@pytest.mark.parametrize("weights", [None, "iats://lite"])
def test_a_callers_autocast_changes_nothing(weights):
    spotter = Spotter(weights, "cpu")
    wanted = words_in(spotter, photo := sign("Harbour Road"))
    with torch.autocast("cpu", torch.bfloat16):
        assert words_in(spotter, photo) == wanted


def test_read_prints_plain_lines_and_reads_crops(tmp_path, capsys):
    Image.fromarray(sign("FRESH BREAD\nDAILY")).save(tmp_path / "sign.png")
    Image.fromarray(sign("Station", (200, 50))).save(tmp_path / "crop.png")
    assert run_cli("read", tmp_path / "sign.png", "--text") == 0
    assert capsys.readouterr().out.splitlines()[1:] == ["  FRESH BREAD", "  DAILY"]
    assert run_cli("read", tmp_path / "crop.png", "--cropped") == 0
    assert json.loads(capsys.readouterr().out)["instances"][0]["text"] == "Station"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.jpg"], "missing.jpg: no such file or folder"),
        (["empty"], "empty: holds no"),
        (
            ["a.jpg", "--weights", "missing.safetensors"],
            "missing.safetensors: no such weights file",
        ),
        (["a.jpg", "--weights", "a.jpg"], "a.jpg: not a whole iats_d2 model file"),
        (["a.jpg", "--device", "abacus"], "'abacus'"),
        (["a.jpg", "--out", "a.jpg"], "a.jpg: is an input"),
        (["a.jpg", "--out", "empty"], "empty: Is a directory"),
    ],
)
def test_bad_input_gets_one_line_that_names_it(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PHOTO, "a.jpg")
    (tmp_path / "empty").mkdir()
    assert run_cli("read", *arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert (tmp_path / "a.jpg").read_bytes() == PHOTO.read_bytes()


def test_help_does_not_import_pytorch():
    code = "import sys, iats_d2.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_many_photos_come_in_order_with_their_errors(spotter):
    photos = [sign("FIRST"), b"no photo", sign("SECOND", (300, 200))]
    first, error, second = spotter.read_many(iter(photos), return_errors=True)
    assert (*first.pred_transcripts, *second.pred_transcripts) == ("FIRST", "SECOND")
    assert isinstance(error, InputError)
    with pytest.raises(InputError, match="not a photo"):
        list(spotter.read_many(photos))


def test_a_lexicon_keeps_the_raw_reading_and_may_find_no_match(tmp_path, capsys):
    Image.fromarray(sign("FRESH BREAD")).save(tmp_path / "sign.png")
    (tmp_path / "words.txt").write_text("Broad\nstale\n")
    assert run_cli("read", tmp_path / "sign.png", "--lexicon", tmp_path / "words.txt") == 0
    words = json.loads(capsys.readouterr().out)["instances"]
    assert [(w["text"], w["raw_text"]) for w in words] == [(None, "FRESH"), ("Broad", "BREAD")]


def test_allowed_characters_mend_look_alikes_but_force_no_match():
    words = words_in(Spotter("iats://lite", allow="0123456789"), sign("ROOM\n4071\nSO"))
    assert [(w["text"], w["raw_text"]) for w in words[:2]] == [(None, "ROOM"), ("4071", "4071")]
    assert (words[2]["text"], words[2]["raw_text"]) == ("50", "SO")
    with pytest.raises(InputError, match="cannot read the allowed characters 'Ω'"):
        Spotter(allow="aΩ")


def test_an_overlay_draws_other_alphabets():
    def drawn(text):
        word = {"polygon": rectangle(50, 50, 200, 80).tolist(), "mirrored": False, "text": text}
        return draw_overlay(sign(""), [word]).tobytes()

    # A font without them would draw the same box for each.
    assert len({drawn("Ωμ"), drawn("Жя"), drawn("\U0010fff0\U0010fff1")}) == 3
