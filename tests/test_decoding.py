"""From a reader's log-probabilities to words."""

import numpy as np
import pytest
import torch
from helpers import rectangle, turning, worded
from torch.nn import functional as F

from iats_d2.pipeline import ctc
from iats_d2.pipeline.confidence import FEATURES, are_sure, features
from iats_d2.pipeline.decoding import allowing, decode_ctc, readings_of
from iats_d2.pipeline.lines import read_in_lines
from iats_d2.pipeline.polygon_nms import polygon_nms
from iats_d2.pipeline.seams import with_numbers_joined
from iats_d2.pipeline.settings import LineLimits
from iats_d2.pipeline.spaces import split_at_spaces
from iats_d2.pipeline.spotting import keep_legible
from iats_d2.pipeline.unknown import without_other_scripts
from iats_d2.pipeline.words import STACKED, Words, objects
from iats_d2.structures import TextBoundaries


def boxes(*extents):
    return TextBoundaries.from_polygons([rectangle(*each) for each in extents], 16)


def seen(*steps):
    """The log-probabilities (1, T, 4) of steps that each give some characters their share."""
    return np.log([[[step.get(c, 1e-9) for c in "-ab "] for step in steps]])


@pytest.mark.parametrize(("steps", "classes"), [(1, 2), (5, 3), (60, 40)])
def test_ctc_likelihoods_are_pytorchs(steps, classes):
    scores = (3 * torch.randn(30, steps, classes)).log_softmax(-1)
    written, likelihoods = decode_ctc(scores.numpy())
    labels = torch.from_numpy(written)
    counts = torch.full((30,), steps), (labels != 0).sum(1)
    losses = F.ctc_loss(scores.transpose(0, 1), labels[labels != 0], *counts, reduction="none")
    np.testing.assert_allclose(likelihoods, -losses, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_a_span_of_a_strip_is_scored_as_if_it_were_cut_out(seed):
    rng = np.random.default_rng(seed)
    scores, labels = np.log(rng.dirichlet(np.ones(4), (2, 20))), rng.integers(4, size=(6, 3))
    rows, spans = rng.integers(2, size=6), rng.integers([0, 13], [7, 21], (6, 2))
    wanted = [
        ctc.log_likelihoods(scores[[row], start:end], label[None])[0]
        for row, (start, end), label in zip(rows, spans, labels, strict=True)
    ]
    np.testing.assert_allclose(ctc.log_likelihoods(scores, labels, rows, spans), wanted)


def test_each_word_of_a_line_bears_its_own_doubt_and_that_of_its_spaces():
    steps = {"a": 0.6, "b": 0.4}, {" ": 1}, {"b": 1}, {"-": 1}, {"b": 1}, {" ": 0.9, "-": 0.1}
    scores, poses = seen(*steps, {"a": 1}), np.zeros((1, 8))
    read = readings_of("ab ", *decode_ctc(scores), poses, poses[:, :2], 0, scores)
    assert read.texts.tolist() == ["a bb a"]
    np.testing.assert_allclose(np.exp(read.word_likelihoods[0]), [0.6, 0.9, 0.9], rtol=1e-5)
    np.testing.assert_allclose(read.places[0], np.array([0.5, 1.5, 2.5, 4.5, 5.5, 6.5]) / 7)


def test_allowed_characters_sway_the_choice_but_not_the_likelihood():
    classes, likelihoods = decode_ctc(seen({"a": 0.7, "b": 0.3}), allowing("ab ", "b"))
    assert classes.tolist() == [[2]] and np.exp(likelihoods) == pytest.approx([0.3])


def test_a_line_is_read_once_and_its_spaces_part_its_words():
    """The detector broke 12.50 in two, and gave TOTAL upside down."""
    found = boxes((0, 0, 100, 20), (120, 0, 160, 20), (170, 0, 220, 20), (0, 60, 80, 80))
    found = found.viewed(torch.tensor([3, 0, 0, 0])).numpy()

    def read(lines):
        assert len(lines) == 2
        lines.texts, lines.text_scores = objects(["TOTAL 12.50", "CASH"]), np.ones(2)
        places = objects([np.linspace(0.07, 0.93, 11), None])
        return split_at_spaces(lines, places, objects([np.zeros(2), None]))

    words = read_in_lines(Words.unread(found, np.array([0.9, 0.8, 0.7, 0.6])), read, LineLimits())
    assert words.texts.tolist() == ["TOTAL", "12.50", "CASH"]
    assert words.scores == pytest.approx([0.9, 0.8, 0.6])
    np.testing.assert_allclose(words.boundaries.corners()[0], rectangle(0, 0, 100, 20), atol=1e-3)
    np.testing.assert_allclose(words.boundaries.corners()[1], rectangle(120, 0, 220, 20), atol=4)


def test_a_thin_character_joins_its_line_and_an_illegible_word_is_read_again_alone():
    """The detector traced the last 1 along its height. The line's first word stands another way."""
    found = boxes((0, 0, 60, 20), (70, 0, 130, 20), (140, 0, 145, 20))
    found = found.viewed(torch.tensor([0, 0, 4])).numpy()
    widths = []

    def read(lines):
        widths.append(np.ptp(lines.boundaries.points[..., 0], axis=1).round().tolist())
        lines.texts, lines.text_scores = objects(["TEA"]), np.ones(1)
        if len(widths) > 1:
            return lines
        lines.texts = objects(["V3L 179.1"])
        places, likelihoods = objects([np.linspace(0.1, 0.9, 9)]), objects([np.log([0.01, 1])])
        return split_at_spaces(lines, places, likelihoods)

    words = keep_legible(read_in_lines(Words.unread(found), read, LineLimits(), 0.6), 0.6)
    assert widths == [[157], [60]] and words.texts.tolist() == ["179.1", "TEA"]


def test_a_short_word_that_stands_across_its_neighbour_is_read_again_as_it_was_found():
    slanted = rectangle(-17, -10, 17, 10) @ turning(60)[:, :2]
    found = TextBoundaries.from_polygons([slanted, rectangle(80, -10, 200, 10)], 16).numpy()

    def read(lines):
        as_found = np.isclose(lines.boundaries.points, found.points[0]).all((1, 2))
        long = lines.boundaries.aspects() > 5
        lines.texts = objects(np.select([as_found, long], ["OFF", "VOLUME"], ""))
        lines.text_scores = np.ones(len(lines))
        return lines

    words = keep_legible(read_in_lines(Words.unread(found), read, LineLimits(), 0.6), 0.6)
    assert sorted(words.texts) == ["OFF", "VOLUME"]


def test_a_detection_of_two_words_gives_each_once():
    """Its middle is the space between them, and so lies in no word of its line."""

    def read(lines):
        whole = lines.boundaries.aspects()[0] > 5
        text, start = ("open at 10", 0.09) if whole else ("at 10", 0.1)
        lines.texts, lines.text_scores = objects([text]), np.ones(1)
        places = objects([np.linspace(start, 1 - start, len(text))])
        return split_at_spaces(lines, places, objects([np.zeros(len(text.split()))]))

    found = boxes((0, 0, 70, 20), (80, 0, 160, 20)).numpy()
    words = read_in_lines(Words.unread(found), read, LineLimits())
    assert words.texts.tolist() == ["open", "at", "10"]


@pytest.mark.parametrize(
    ("column", "numbers"), [("12 7 4.50", "12 7 4.50"), ("1 7 4", ""), ("AB CD EF", "")]
)
def test_an_illegible_column_beside_lines_is_read_for_numbers_in_rows(column, numbers):
    """Rows lie at y = 10, 40 and 70. A strip that cuts one gives another number each time."""

    def read(lines):
        middles, texts = lines.boundaries.points.mean(1), []
        for (x, y), height in zip(middles, np.ptp(lines.boundaries.points[..., 1], 1), strict=True):
            row, offset = divmod(y + 5, 30)
            text = column.split()[int(row)] if abs(offset - 15) < 7 else f"{y:.0f}"
            texts.append("Tea" if x < 100 else text if height < 25 else "")
        lines.texts, lines.text_scores = objects(texts), np.ones(len(lines))
        return lines

    found = boxes((0, 0, 60, 20), (0, 30, 60, 50), (0, 60, 60, 80), (200, 0, 230, 80))
    found = found.viewed(torch.tensor([0, 0, 0, 4])).numpy()
    words = keep_legible(read_in_lines(Words.unread(found), read, LineLimits(), 0.6), 0.6)
    assert " ".join(words.texts[3:]) == numbers
    assert words.boundaries.points[3:, :, 1].mean(1) == pytest.approx(
        [10, 40, 70][: len(numbers.split())], abs=3
    )


def test_dot_leaders_are_no_word():
    def read(lines):
        lines.texts = objects(["Tea .. 1.20"])
        return split_at_spaces(lines, objects([np.linspace(0.1, 0.9, 11)]), objects([np.zeros(3)]))

    words = read_in_lines(Words.unread(boxes((0, 0, 200, 20)).numpy()), read, LineLimits())
    assert words.texts.tolist() == ["Tea", "1.20"]


def test_a_word_of_another_photo_does_not_stand_in_for_an_illegible_one():
    def read(lines):
        alone = lines.boundaries.aspects() < 5
        lines.texts, lines.text_scores = np.where(alone, "TEA", "").astype(object), 1.0 * alone
        return lines

    found = boxes((0, 0, 60, 20), (70, 0, 130, 20), (0, 0, 60, 20)).numpy()
    words = read_in_lines(Words.unread(found, None, np.array([0, 0, 1])), read, LineLimits(), 0.6)
    assert sorted(keep_legible(words, 0.6).image_index) == [0, 0, 1]


def test_a_word_of_another_photo_does_not_turn_short_words():
    def read(lines):
        assert lines.image_index.tolist() == [0, 1]
        return lines

    found = boxes((0, 0, 20, 20), (26, 0, 46, 20), (60, 0, 80, 200))
    found = found.viewed(torch.tensor([0, 0, 4])).numpy()
    read_in_lines(Words.unread(found, None, np.array([0, 0, 1])), read, LineLimits(), -1)


def test_a_number_beside_something_illegible_is_not_sure():
    found = boxes((9, 9, 50, 29), (55, 9, 65, 29), (70, 9, 120, 29), (9, 60, 50, 80))
    words = keep_legible(worded(found, ["179", "", "Sale", "250"]), 0.6)
    assert are_sure(words, (-2.4, 1.0), None).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("pieces", "lines", "together", "wanted"),
    [
        ("85 54", [0, 1], "85.54", "85.54"),
        ("- 42", [0, 1], "-42", "-42"),
        ("85 54", [0, 1], "85 54", "85 54"),
        ("85 54", [0, 1], "8554", "85 54"),
        ("85 54", [0, 1], "85.64", "85 54"),
        ("85 54", [0, 1], "", "85 54"),
        ("85 54", [0, 0], "85.54", "85 54"),
        ("ID 54", [0, 1], "ID54", "ID 54"),
    ],
)
def test_pieces_of_a_number_from_two_strips_are_read_as_one(pieces, lines, together, wanted):
    def read(strips):
        np.testing.assert_allclose(strips.boundaries.corners()[0], rectangle(0, 0, 60, 20), atol=7)
        strips.texts = objects([together])
        places = objects([np.linspace(0.1, 0.9, len(together))])
        return split_at_spaces(strips, places, objects([np.zeros(together.count(" ") + 1)]))

    found = boxes((0, 0, 24, 20), (36, 0, 60, 20), (200, 0, 224, 20))
    words = worded(found, [*pieces.split(), "7"], lines=np.array([*lines, 2]))
    joined = with_numbers_joined(words, read, LineLimits(), 0.6)
    assert sorted(joined.texts) == sorted([*wanted.split(), "7"])


def test_close_numbers_may_have_lost_the_point_between_them():
    found = boxes((0, 0, 30, 20), (40, 0, 64, 20), (74, 0, 98, 20), (200, 0, 224, 20))
    values = features(worded(found, ["RM", "64", "13", "7"]))
    assert values[:, FEATURES.index("half of a possible decimal")].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("texts", "halves"),
    [
        ("$64 13", 1),
        ("0 5mg", 1),
        ("1,234 56", 1),
        ("1 234.50", 1),
        ("2 4.50", 0),
        ("1.00 13", 0),
        ("4 kg", 0),
    ],
)
def test_only_numbers_that_a_mark_would_make_one_amount_are_halves(texts, halves):
    values = features(worded(boxes((0, 0, 30, 20), (40, 0, 64, 20)), texts.split()))
    assert values[:, FEATURES.index("half of a possible decimal")].tolist() == [halves] * 2


def test_stacked_digits_are_not_sure_as_they_may_be_a_column():
    layouts = np.array([STACKED, STACKED, 0])
    words = worded(boxes(*[(9, 9, 50, 20)] * 3), ["3H2", "OPEN", "312"], layouts=layouts)
    assert are_sure(words, (-2.4, 1.0), None).tolist() == [False, True, True]


def test_a_piece_gives_way_to_the_whole_word_from_another_scale():
    found = boxes((0, 0, 100, 20), (0, 0, 30, 20), (90, 0, 110, 20))
    words = worded(found, ["HARBOUR", "HA", "R"], groups=np.array([0, 1, 0]))
    assert polygon_nms(words).texts.tolist() == ["HARBOUR", "R"]


def test_unknown_characters_stay_only_beside_numbers():
    texts = ["\ufffdSale", "\ufffd250", "\ufffd\ufffda", "Sale"]
    words = without_other_scripts(worded(boxes(*[(9, 9, 50, 20)] * 4), texts))
    assert words.texts.tolist() == ["Sale", "\ufffd250", "", "Sale"]
    assert are_sure(words, (-2.4, 1.0), (99, 99)).tolist() == [True, False, False, True]


def test_a_number_at_the_photos_edge_is_not_sure():
    found = boxes((0, 0, 50, 20), (0, 30, 50, 50), (9, 60, 50, 80), (60, 30, 88, 50))
    words = worded(found, ["250", "Sale", "250", "25"])
    assert are_sure(words, (-2.4, 1.0), (99, 99)).tolist() == [False, True, False, True]
    assert are_sure(words, (-2.4, 1.0), None).all()
