"""Reading order, on pages that are typed here and then seen in random poses."""

import re
from textwrap import dedent

import cv2
import numpy as np
import pytest
from helpers import rectangle, sign, turned

from iats_d2.geometry.boundaries import Boundaries
from iats_d2.pipeline.layout import in_reading_order
from iats_d2.pipeline.words import STACKED, Words, objects

# Each page, and its blocks with / between their lines. None stands for its rows, as one block.
PAGES = {
    "columns under a heading": (
        """
                       Public notice
        The pool will close     open again in June.
        for repairs to the      Season tickets stay
        roof on 12 May and      valid for a year.
        we expect that it will

        By order
        """,
        "Public notice",
        "The pool will close/for repairs to the/roof on 12 May and/we expect that it will",
        "open again in June./Season tickets stay/valid for a year.",
        "By order",
    ),
    "a heading over the middle column": (
        """
                                News
        Trains leave from     the ticket hall is    please use the side
        platform two until    closed for painting   entrance instead of
        further notice and    during the summer     the main doors
        """,
        "News",
        "Trains leave from/platform two until/further notice and",
        "the ticket hall is/closed for painting/during the summer",
        "please use the side/entrance instead of/the main doors",
    ),
    "paragraphs that break on one level": (
        """
        Keep this door shut     Report any fault to
        at all times please     the porter at once

        Do not leave parcels    Thank you for taking
        on the front steps      care of the building
        """,
        "Keep this door shut/at all times please",
        "Do not leave parcels/on the front steps",
        "Report any fault to/the porter at once",
        "Thank you for taking/care of the building",
    ),
    "a river in justified text": (
        """
        Members can renew their loans
        online    before    they   end
        though    charges   may    apply
        """,
        None,
    ),
    "a price list": (
        """
        Drinks
        Tea                                      1.20
        Hot chocolate with cream                 2.75
        Coffee                                  12.10
        Cakes
        Carrot                                      3
        Lemon                                   £3.40
        """,
        None,
    ),
    "a table of long cells": (
        """
        Baked potato and beans    served with a salad     6
        Soup of the day, large    with bread and butter   5
        Fish pie from the oven    ask about allergens     9
        """,
        None,
    ),
    "a table of words": (
        """
        Monday and Tuesday    Closed     Nobody    None
        Wednesday evenings    Open       Robert    Upstairs
        Saturday mornings     Members    Anna      Hall
        """,
        None,
    ),
    "two price lists": (
        """
        Tea          1.20      Scone         2.10
        Coffee       2.40      Apple pie     3.60
        Lemonade     1.90      Toast         1.00
        """,
        "Tea 1.20/Coffee 2.40/Lemonade 1.90",
        "Scone 2.10/Apple pie 3.60/Toast 1.00",
    ),
    "two price lists that are closer than an item and its price": (
        """
        Tea            1.20   Scone           2.10
        Coffee         2.40   Apple pie       3.60
        Lemonade       1.90   Toast           1.00
        """,
        "Tea 1.20/Coffee 2.40/Lemonade 1.90",
        "Scone 2.10/Apple pie 3.60/Toast 1.00",
    ),
    "a centred table": (
        """
         Monday          Closed
        Thursday      Members only
         Friday           Open
        Saturday        Children
        """,
        None,
    ),
    "two prices for each item": (
        """
        Tea         small 1.20      large 2.10
        Coffee      small 2.40      large 3.60
        Lemonade    small 1.90      large 2.50
        """,
        None,
    ),
    "prices under columns": (
        """
        Our kitchen is open     and all our bread is
        from noon until late    baked here each day
        on every weekday        from local flour
        Soup of the day         4.50
        Bread and butter        1.20
        """,
        "Our kitchen is open/from noon until late/on every weekday",
        "and all our bread is/baked here each day/from local flour",
        "Soup of the day 4.50/Bread and butter 1.20",
    ),
    "two signs": (
        """
           NO           FIRE EXIT
        STOPPING     Keep this clear
          HERE           always.
        """,
        "NO/STOPPING/HERE",
        "FIRE EXIT/Keep this clear/always.",
    ),
}


def typed(page):
    """Each word's text, and its box, which is 20 high."""
    lines = enumerate(dedent(page).splitlines())
    found = [(row, word) for row, line in lines for word in re.finditer(r"\S+", line)]
    boxes = [rectangle(11 * w.start(), 28 * row, 11 * w.end(), 28 * row + 20) for row, w in found]
    return [word[0] for _, word in found], np.array(boxes, float)


def posed(outlines, rng, perspective=0.25):
    """Jittered, seen at an angle, turned, scaled, and mirrored half of the time."""
    outlines = outlines - outlines.mean((0, 1)) + rng.normal(0, 0.4, outlines.shape)
    view = np.eye(3)
    view[2, :2] = rng.uniform(-perspective, perspective, 2) / np.ptp(outlines)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), rng.uniform(0.5, 4))[:, :2]
    return cv2.perspectiveTransform(outlines, view) * [rng.choice([-1, 1]), 1] @ turn.T


def blocks_of(texts, outlines, rng, layouts=None):
    words = Words.unread(Boundaries.from_polygons(list(outlines), 16))
    words.texts = objects(texts)
    words.layouts[:] = layouts or 0
    words = in_reading_order(words[rng.permutation(len(words))])
    return [
        "/".join(
            " ".join(words.texts[words.lines == line])
            for line in np.unique(words.lines[words.blocks == block])
        )
        for block in np.unique(words.blocks)
    ]


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_read_in_one_order_in_any_pose(name):
    page, *blocks = PAGES[name]
    if blocks == [None]:
        blocks = ["/".join(" ".join(line.split()) for line in page.strip().splitlines())]
    texts, boxes = typed(page)
    rng = np.random.default_rng(0)
    for _ in range(20):
        assert blocks_of(texts, posed(boxes, rng), rng) == blocks


def test_prices_keep_their_items_when_no_word_shows_the_perspective():
    """A detector may draw level boxes round words that lie a little aslant."""
    rng = np.random.default_rng(0)
    rows = [f"Item{'s' * rng.integers(5)} {index}.50" for index in range(10, 18)]
    texts, boxes = typed("\n".join("{:40}{}".format(*row.split()) for row in rows))
    for fan in (-0.14, 0.14):
        x, y = (boxes - boxes.mean((0, 1))).mean(1).T
        moved = boxes + np.column_stack([0 * x, fan * x * y / np.ptp(x)])[:, None]
        assert blocks_of(texts, moved, rng) == ["/".join(rows)]


def test_signs_whose_lines_are_out_of_step_are_read_in_turn():
    left, left_boxes = typed("Staff\nonly\nhere")
    right, right_boxes = typed("Way\nout")
    boxes = np.concatenate([left_boxes, 1.7 * right_boxes + [150, 5]])
    rng = np.random.default_rng(0)
    for _ in range(20):
        assert blocks_of(left + right, posed(boxes, rng), rng) == ["Staff/only/here", "Way/out"]


@pytest.mark.parametrize("sweep", [120, 270, 335])
def test_a_ring_is_one_line_from_its_first_word(sweep):
    texts, boxes = typed(motto := "ROYAL  HARBOUR  SAILING  AND  ROWING  CLUB")
    points = Boundaries.from_polygons(list(boxes), 16).points
    angles = np.deg2rad(sweep) * (points[..., 0] / points[..., 0].max() - 0.5)
    radii = points[..., 0].max() / np.deg2rad(sweep) + 10 - points[..., 1]
    ring = np.stack([radii * np.sin(angles), -radii * np.cos(angles)], -1)
    middle = Boundaries.from_polygons([rectangle(-25, -10, 25, 10)], 16).points
    rng = np.random.default_rng(0)
    for _ in range(10):
        outlines = posed(np.concatenate([ring, middle]).astype(float), rng, 0)
        blocks = blocks_of([*texts, "1921"], outlines, rng)
        assert "/".join(blocks) == " ".join(motto.split()) + "/1921"


def test_a_number_found_upside_down_stays_in_its_row_and_a_sideways_note_does_not():
    texts, boxes = typed("Subtotal      4.50\nRounding      0.00\nTotal due     4.50")
    boxes[3] = np.roll(boxes[3], 2, 0)
    note = np.roll(rectangle(260, -10, 280, 90), -1, 0)
    rng = np.random.default_rng(0)
    assert blocks_of([*texts, "Duplicate"], posed(np.array([*boxes, note]), rng), rng) == [
        "Subtotal 4.50/Rounding 0.00/Total due 4.50",
        "Duplicate",
    ]


def test_stacked_words_are_read_from_the_left():
    boxes = [np.roll(rectangle(x, 0, x + 20, end), -1, 0) for x, end in ((0, 200), (60, 80))]
    rng = np.random.default_rng(0)
    (block,) = blocks_of(["GRAND", "INN"], posed(np.array(boxes, float), rng, 0), rng, STACKED)
    assert block == "GRAND INN"


@pytest.mark.filterwarnings("error")
def test_any_words_come_out_once_each_in_numbered_lines_and_blocks():
    rng = np.random.default_rng(0)
    for count in rng.integers(1, 60, 150):
        sizes = rng.choice([0, 1, 20, 20, 20, 90], (count, 1, 2)) * [3, 1]
        boxes = rectangle(0, 0, 1, 1) * sizes + rng.integers(0, 12, (count, 1, 2)) * [70, 25]
        boxes = np.array([np.roll(box, rng.choice([0, 0, 0, 1, 2]), 0) for box in boxes], float)
        words = Words.unread(Boundaries.from_polygons(list(boxes), 16), np.arange(count))
        words.texts = objects(rng.choice(["", "4.50", "a long run of text", "Tea"], count).tolist())
        words.layouts = (rng.random(count) < 0.1) * STACKED
        words = in_reading_order(words)
        assert sorted(words.scores) == list(range(count))
        steps = {*zip(np.diff(words.lines), np.diff(words.blocks), strict=True)}
        assert words.lines[0] == words.blocks[0] == 0 and steps <= {(0, 0), (1, 0), (1, 1)}


def test_the_model_reads_columns_in_turn(ocr):
    columns = ["Please keep the\ngarden gate shut", "Thank you for\nyour kind help"]
    photo = np.hstack([sign(text, (340, 680), font_size=28) for text in columns])
    assert ocr(photo).text == ocr(turned(photo, 180)[:, ::-1]).text == "\n\n".join(columns)


def test_the_model_gives_each_item_its_price_in_whole_numbers(ocr):
    """The detector is apt to outline such a column as one stacked word."""
    columns = ["Coffee\nSalad\nPancakes\nToast", "12\n35\n48\n27"]
    photo = np.hstack([sign(text, (240, 480), font_size=28) for text in columns])
    rows = ["Coffee 12", "Salad 35", "Pancakes 48", "Toast 27"]
    assert [line.text for line in ocr(photo).lines] == rows
