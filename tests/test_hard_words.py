"""Words whose shape, length or neighbours tempt the shipped model into a wrong reading."""

import numpy as np
import pytest
from helpers import font, sign, turned, words_in
from PIL import Image, ImageDraw
from rapidfuzz.distance import Levenshtein

known_failure = pytest.mark.xfail(
    reason="listed in the model card", raises=AssertionError, strict=True
)


def texts(spotter, photo):
    return spotter(photo).pred_transcripts.tolist()


def with_arc(photo, text, radius, font_size=40):
    """Adds ``text`` on a circle round the centre, its middle at the top."""
    size, along = photo.shape[1::-1], -font(font_size).getlength(text) / 2
    for character in text:
        advance = 1.08 * font(font_size).getlength(character)
        letter = sign(character, size, (size[0] / 2, size[1] / 2 - radius), font_size)
        photo = np.minimum(photo, turned(letter, -np.degrees((along + advance / 2) / radius)))
        along += advance
    return photo


@pytest.mark.parametrize("text", "17IJ")
def test_a_tall_lone_character_is_neither_turned_nor_stacked(spotter, text):
    words = words_in(spotter, sign(text, font_size=70))
    assert [(w["text"], w["layout"], w["mirrored"]) for w in words] == [(text, "line", False)]
    assert abs(words[0]["angle"]) < 15


@pytest.mark.parametrize("code", ["TRHU4738", "MSKU4738"])
def test_a_code_reads_the_same_across_sideways_and_stacked(spotter, code):
    across = sign(code, (320, 480), font_size=36)
    sideways = [np.rot90(sign(code, (480, 160), font_size=36), turns) for turns in (1, 3)]
    stacked = Image.fromarray(sign("", (160, 480)))
    for index, character in enumerate(code):
        ImageDraw.Draw(stacked).text((80, 100 + 38 * index), character, "navy", font(36), "mm")
    words = words_in(spotter, np.concatenate([across, *sideways, stacked], axis=1))
    words.sort(key=lambda word: word["polygon"][0][0])
    assert [word["text"] for word in words] == [code] * 4
    assert [word["layout"] for word in words] == ["line", "line", "line", "stacked"]
    assert [word["angle"] for word in words] == pytest.approx([0, 90, -90, -90], abs=6)


@pytest.mark.parametrize(
    "text",
    [
        "AB1111100007",
        "info@theatre.com",
        "www.theatre.com",
        "https://www.example.org/museum/tickets/summer-2031/page.html",
    ],
)
def test_a_long_string_is_read_whole_and_exactly(spotter, text):
    assert texts(spotter, sign(text, (1200, 300), font_size=28)) == [text]


@pytest.mark.parametrize("text", ["0000", "000000", "1111", "III", "OOO"])
def test_a_run_of_one_character_is_not_taken_for_an_ornament(spotter, text):
    assert texts(spotter, sign(text)) == [text]


@pytest.mark.parametrize("code", ["M1LK", "SA1E", "P1ZZA"])
def test_a_code_that_looks_like_a_word_keeps_its_digit(spotter, code):
    assert texts(spotter, sign(code)) == [code]


@pytest.mark.parametrize(
    "line",
    [
        "0.8 mg",
        "€33.44",
        "-42.10",
        "4-6 hours",
        "50 µg",
        "£7,250",
        "-5°C",
        "Straße",
        "Café",
        "Niño",
    ],
)
def test_signs_points_and_accents_are_kept(spotter, line):
    assert texts(spotter, sign(line)) == line.split()


@pytest.mark.parametrize("line", ["Выход", "Ζωή", "Библиотека", "→", "★ ♥"])
def test_other_scripts_and_icons_give_no_sure_word(spotter, line):
    assert not spotter(sign(line)).sure.any()


def test_a_clear_number_is_sure_unless_the_photo_cuts_it(spotter):
    photo = sign("Total 1250.75")
    assert spotter(photo).sure.tolist() == [True, True]
    cut = spotter(photo[:, :335])
    assert cut.pred_transcripts.tolist()[0] == "Total" and not cut.sure[1:].any()


@pytest.mark.parametrize("width", range(285, 380, 5))
def test_a_number_is_not_sure_wherever_the_photo_cuts_it(spotter, width):
    assert not spotter(sign("Total 1250.75")[:, :width]).sure[1:].any()


def test_an_arc_of_over_half_a_circle(spotter):
    assert texts(spotter, with_arc(sign(""), "INTERNATIONAL", 110)) == ["INTERNATIONAL"]


def test_concentric_arcs(spotter):
    photo = with_arc(with_arc(sign(""), "HARBOURSIDE", 180), "MARKET", 120)
    assert sorted(texts(spotter, photo)) == ["HARBOURSIDE", "MARKET"]


def crossing(first, second):
    return np.minimum(turned(sign(first), 35), turned(sign(second), -35))


@pytest.mark.parametrize("pair", [("STATION", "MUSEUM"), ("Restaurant", "Bookshop")])
def test_crossing_words_are_both_kept_whole(spotter, pair):
    words = sorted(words_in(spotter, crossing(*pair)), key=lambda word: -word["angle"])
    assert [word["angle"] for word in words] == pytest.approx([35, -35], abs=5)
    for word, text in zip(words, pair, strict=True):
        assert Levenshtein.distance(word["text"], text) <= 1


@known_failure
def test_a_letter_under_a_crossing_is_read_too(spotter):
    assert sorted(texts(spotter, crossing("STATION", "MUSEUM"))) == ["MUSEUM", "STATION"]
