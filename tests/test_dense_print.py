"""Close rows, lone digits and columns of them, as on receipts and forms."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import font, rectangle, turning, worded
from PIL import Image, ImageDraw

from iats_d2 import OCR
from iats_d2.geometry.boundaries import Boundaries
from iats_d2.geometry.regions import mask_of_words, trace_regions
from iats_d2.pipeline.alignment import with_neighbours_axes
from iats_d2.pipeline.digit_columns import with_digits_in_rows
from iats_d2.pipeline.symmetry import with_sixes_and_nines_righted
from iats_d2.pipeline.words import STACKED, objects
from iats_d2.structures import TextBoundaries

ITEMS = ["Coffee", "Salad", "Bread", "Water", "Noodles", "Juice"]


def count_of_regions(cores, degrees):
    """In a field whose ``cores`` (left, top, right, bottom) are joined at a lower level."""
    field = np.zeros((120, 120), np.float32)
    for margin, level in ((3, 0.4), (0, 0.9)):
        for left, top, right, bottom in cores:
            field[top - margin : bottom + margin, left - margin : right + margin] = level
    field = cv2.warpAffine(field, turning(degrees, (60, 60)), field.shape)
    assert len(trace_regions(field > 0.3, field)[0]) == 1
    return len(trace_regions(mask_of_words(field, 0.3), field)[0])


@pytest.mark.parametrize("seed", range(20))
def test_rows_that_run_together_are_parted_but_pieces_of_a_word_are_not(seed):
    rng = np.random.default_rng(seed)
    degrees, rows = rng.uniform(0, 360), rng.integers(2, 5)
    cores = [
        (rng.integers(25, 45), top, rng.integers(70, 95), top + 4)
        for top in 40 + 9 * np.arange(rows)
    ]
    assert count_of_regions(cores, degrees) == rows
    cut = rng.integers(40, 75)
    assert count_of_regions([(25, 58, cut, 62), (cut + 5, 58, 95, 62)], degrees) == 1


def parted(rows, pose=((1, 0), (0, 1)), stacked="312", across=("", "", "")):
    """A ``stacked`` word with an item beside each of ``rows``, whose cells read as ``across``."""

    def read(strips):
        return replace(strips, texts=objects(across))

    column = rectangle(0, 0, 12, 90)[[1, 2, 3, 0]]
    items = [rectangle(40, 5 + 30 * row, 140, 25 + 30 * row) for row in rows]
    found = TextBoundaries.from_polygons([each @ pose for each in (column, *items)], 16)
    layouts = np.array([STACKED] + [0] * len(rows))
    words = worded(found, [stacked, *ITEMS[: len(rows)]], layouts=layouts)
    return with_digits_in_rows(words, read, 0.6)


@pytest.mark.parametrize("seed", range(10))
def test_a_stacked_number_with_a_row_beside_each_digit_is_a_column_of_digits(seed):
    rng = np.random.default_rng(seed)
    pose = turning(rng.uniform(0, 360))[:, :2] * [rng.choice([-1, 1]), 1]
    words = parted([0, 1, 2], pose)
    assert words.texts.tolist() == [*ITEMS[:3], "3", "1", "2"] and not words.layouts.any()
    wanted = [rectangle(0, top, 12, top + 20) @ pose for top in (5, 35, 65)]
    np.testing.assert_allclose(words.boundaries.corners()[3:], wanted, atol=0.01)


@pytest.mark.parametrize("rows", [[], [0, 1], [0.5, 1.5, 2.5], [3, 4, 5]])
def test_any_other_stacked_number_stays_whole(rows):
    assert parted(rows).texts[0] == "312"


def test_each_row_is_read_for_a_second_digit_and_is_sure_only_if_both_readings_agree():
    words = parted([0, 1, 2], stacked="3H2", across=("30", "11", ""))
    assert words.texts[3:].tolist() == ["30", "11", "2"]
    assert words.sure[3:].tolist() == [True, False, False]


def test_a_stacked_code_stays_whole_beside_rows():
    assert parted([0, 1, 2], stacked="U12", across=("U", "1", "2")).texts[0] == "U12"


def test_a_lone_character_is_set_level_with_print_of_its_size():
    leaning = rectangle(-4, -10, 4, 10) @ turning(20)[:, :2]
    giant = rectangle(-30, -200, 50, 200)[[1, 2, 3, 0]]
    found = Boundaries.from_polygons([leaning, giant, rectangle(60, -10, 160, 10)], 16)
    corners = with_neighbours_axes(found, np.zeros(3)).corners()[0]
    np.testing.assert_allclose(abs(corners), [[4, 10]] * 4, atol=0.01)


@pytest.mark.parametrize(
    ("length", "group", "turned"),
    [(90, 0, True), (40, 0, False), (90, 1, False)],
    ids=["a thin character", "small print", "found at another scale"],
)
def test_what_stands_across_a_words_end_is_turned_only_if_it_may_be_a_character(
    length, group, turned
):
    across = rectangle(420, 5, 435, 5 + length)[[1, 2, 3, 0]]
    found = Boundaries.from_polygons([across, rectangle(0, 0, 400, 100)], 16)
    aligned = with_neighbours_axes(found, np.array([group, 0]))
    assert (aligned.aspects()[0] < 1) == turned


@pytest.mark.parametrize(("size", "page"), [(22, (500, 260)), (30, (700, 340)), (40, (900, 2000))])
def test_each_quantity_of_a_bill_is_read_in_its_row(size, page):
    photo, rows = Image.new("RGB", page, "white"), list(zip("312114", ITEMS, strict=True))
    for row, cells in enumerate(rows):
        for x, text in zip((2, 4.5), cells, strict=True):
            position = x * size, (2 + 1.2 * row) * size
            ImageDraw.Draw(photo).text(position, text, "black", font(size))
    assert [tuple(line.split()) for line in OCR()(photo).text.splitlines()] == rows


@pytest.mark.parametrize("degrees", [0, 90, 180])
def test_lone_sixes_and_nines_stand_as_their_page_does(degrees):
    photo, digits = Image.new("RGB", (480, 480), "white"), "966996"
    for row, cells in enumerate(zip(ITEMS, digits, strict=True)):
        for x, text in zip((60, 300), cells, strict=True):
            ImageDraw.Draw(photo).text((x, 60 + 60 * row), text, "black", font(26))
    assert OCR()(photo.rotate(degrees)).text.split()[1::2] == list(digits)


@pytest.mark.parametrize(
    ("count", "order", "wanted"),
    [(3, [2, 3, 0, 1], "89"), (2, [2, 3, 0, 1], "68"), (3, [1, 0, 3, 2], "68")],
    ids=["upside down", "too few others", "mirrored"],
)
def test_a_number_that_is_upside_down_to_the_rest_is_turned_and_doubted(count, order, wanted):
    polygons = [rectangle(60, 0, 90, 20)[order], *[rectangle(0, 0, 50, 20)] * count]
    found = TextBoundaries.from_polygons(polygons, 16)
    words = with_sixes_and_nines_righted(worded(found, ["68", *ITEMS[:count]]))
    assert (words.texts[0], words.sure[0]) == (wanted, wanted == "68")
    assert abs(words.boundaries.angles()[0]) == (0 if wanted == "89" else 180)
