import json

import numpy as np
import pytest
import shapely
from helpers import run_cli
from pycocotools.coco import COCO

from iats_d2 import InputError
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import polygon_of
from iats_d2.data.synth import KINDS, Generator
from iats_d2.data.synth.finishes import paint_words
from iats_d2.data.synth.layout import Word
from iats_d2.data.synth.paint import ink_mask
from iats_d2.data.targets import word_instances
from iats_d2.structures import PRINTABLE_ASCII

ANGLES = {
    "upside-down": 180,
    "mirrored": 180,
    "top-to-bottom": -90,
    "bottom-to-top": 90,
    "stacked": -90,
}


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("crossing", "container")])
def test_each_kind_runs_as_its_name_says(kind):
    generator, rng = Generator(kinds=[kind]), np.random.default_rng(0)
    annotations = [generator.strip(rng)["annotations"][0] for _ in range(30)]
    words = word_instances(annotations, (0, 0), 16)
    errors = (words.gt_boundaries.angles() - ANGLES.get(kind, 0) + 180) % 360 - 180
    assert errors.abs().max() < 55 and errors.mean().abs() < 10
    assert words.gt_boundaries.mirrored().tolist() == [kind == "mirrored"] * 30
    assert words.gt_layouts.tolist() == [kind == "stacked"] * 30
    if kind == "curved":
        assert not any(
            shapely.Polygon(polygon_of(a)).convex_hull.equals(shapely.Polygon(polygon_of(a)))
            for a in annotations
        )


def test_container_codes_run_across_or_stand_in_a_column():
    generator, rng = Generator(kinds=["container"]), np.random.default_rng(0)
    words = word_instances([generator.strip(rng)["annotations"][0] for _ in range(30)], (0, 0), 16)
    assert 5 < words.gt_layouts.sum() < 25
    assert (words.gt_boundaries.angles() + 90 * words.gt_layouts).abs().max() < 25


@pytest.mark.parametrize("seed", range(8))
def test_crossing_words_cross_and_lone_ones_use_one_character(seed):
    rng = np.random.default_rng(seed)
    words = Generator(kinds=["crossing"]).sign(rng)["annotations"]
    first, second = word_instances(words, (0, 0), 16).gt_boundaries.centre_lines().numpy()
    assert shapely.LineString(first).crosses(shapely.LineString(second))
    (word,) = Generator(kinds=["lone"]).sign(rng)["annotations"]
    assert len(set(word["text"])) == 1


@pytest.mark.parametrize("charset", [PRINTABLE_ASCII, "кофечай"])
def test_prose_is_full_of_short_words(charset):
    generator, rng = Generator(charset=charset, kinds=["prose"]), np.random.default_rng(0)
    texts = [word["text"] for _ in range(5) for word in generator.scene(rng)["annotations"]]
    assert set("".join(texts)) <= set(charset)
    assert np.mean([len(text) < 3 for text in texts]) > 0.35


@pytest.mark.parametrize("seed", range(8))
def test_scene_labels_hold_their_characters_in_order(seed):
    record = Generator().scene(np.random.default_rng(seed), (384, 512))
    assert record["pixels"].shape == (384, 512, 3) and record["annotations"]
    for word in record["annotations"]:
        polygon = polygon_of(word)
        outline = shapely.Polygon(polygon)
        assert outline.is_valid and shapely.box(0, 0, 512, 384).contains(outline)
        centres = shapely.points(np.reshape(word["char_boxes"], (-1, 4, 2)).mean(1))
        assert len(centres) == len(word["text"]) and outline.contains(centres).all()
        half = len(polygon) // 2
        along = shapely.LineString((polygon[:half] + polygon[: half - 1 : -1]) / 2).project(centres)
        assert along[0] <= along[-1]


def test_ink_lands_in_its_character_box():
    box = np.array([[30, 10], [30, 40], [10, 40], [10, 10]], float)
    glyph = np.zeros((20, 30), np.uint8)
    glyph[:10, :15] = 255
    wanted = np.zeros((50, 50), np.uint8)
    wanted[10:25, 20:30] = 255
    np.testing.assert_array_equal(
        ink_mask([Word("a", [glyph], np.vstack([box, box]))], (50, 50), 1), wanted
    )


def test_the_users_words_and_charset_are_used(tmp_path):
    (tmp_path / "words.txt").write_text("кофе\nчай\ntea\n", encoding="utf-8")
    charset = "кофечайКОФЕЧАЙ"
    generator, rng = (
        Generator(words=[tmp_path / "words.txt"], charset=charset),
        np.random.default_rng(0),
    )
    texts = [generator.strip(rng)["annotations"][0]["text"] for _ in range(40)]
    assert set("".join(texts)) <= set(charset)
    assert sum(text.lower() in ("кофе", "чай") for text in texts) > 25


def test_what_cannot_be_drawn_is_refused(tmp_path):
    with pytest.raises(InputError, match="fonts cannot draw"):
        Generator(charset="漢字").strip(np.random.default_rng(0))
    (tmp_path / "broken.ttf").write_text("no font")
    with pytest.raises(InputError, match=r"broken\.ttf: not a font"):
        Generator(fonts=[tmp_path]).strip(np.random.default_rng(0))


@pytest.mark.parametrize("options", [["--size", 256], ["--strips"]])
def test_the_command_is_seeded_and_writes_valid_coco(tmp_path, options):
    def generate(name, seed):
        assert (
            run_cli("synth", "--out", tmp_path / name, "--count", 3, "--seed", seed, *options) == 0
        )
        return [path.read_bytes() for path in sorted((tmp_path / name).rglob("*.*"))]

    assert generate("a", 4) == generate("b", 4) != generate("c", 5)
    labels = tmp_path / "a" / "labels.json"
    assert len(load_dataset(str(labels))) == 3
    coco = COCO(labels)
    for annotation in json.loads(labels.read_text())["annotations"]:
        assert coco.annToMask(annotation).sum() == pytest.approx(annotation["area"], rel=0.2)
    assert run_cli("synth", "--out", tmp_path / "a") == 1


@pytest.mark.parametrize("finish", ["layered", "carved", "neon"])
def test_an_ornate_finish_shows_the_letters_that_it_is_given(finish):
    rng = np.random.default_rng(0)
    box = np.array([[20.0, 20], [100, 20], [100, 50], [20, 50]])
    bars = np.tile(np.repeat(np.uint8([255, 0]), 8), (30, 5))
    ink = ink_mask([word := Word("I", [bars], np.vstack([box, box]))], (70, 120), 1)
    strengths = []
    for _ in range(12):
        paint_words(rng, picture := np.full((*ink.shape, 3), 128, np.uint8), [word], 1, finish)
        spectrum = abs(np.fft.rfft(picture[25:45, 20:100].mean(0), axis=0)).max(1)
        strengths.append(spectrum[5::5].max() / np.delete(spectrum, np.s_[::5]).max())
    assert np.median(strengths) > 2  # The five bars, and their harmonics.
