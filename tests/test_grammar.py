"""What the generator writes, and the faces that it builds."""

import re

import numpy as np
import pytest

from iats_d2.data.synth import Generator
from iats_d2.data.synth.displays import DotFace, SegmentFace
from iats_d2.data.synth.fonts import CAP_HEIGHT, FontLibrary
from iats_d2.data.synth.grammar import RULES, expand
from iats_d2.structures import LATIN, UNKNOWN_CHARACTER

WORD_NAMES = ("word", "short", "Word", "cased", "characters", "misspelt", "run", "foreign")


def lines_of(rule, count):
    rng, words = np.random.default_rng(0), dict.fromkeys(WORD_NAMES, lambda: "word")
    return [expand(rng, f"{{{rule}}}", words) for _ in range(count)]


def texts_of(kind, count, **options):
    generator, rng = Generator(kinds=[kind], **options), np.random.default_rng(0)
    return [word["text"] for _ in range(count) for word in generator.sign(rng)["annotations"]]


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_is_filled_in_wholly(rule):
    assert not [line for line in lines_of(rule, 300) if re.search(r"[][{}<>|~]", line)]


@pytest.mark.parametrize(
    "pattern",
    [r"0\.\d mg", r"-\d+\.\d\d", r"\d-\d hours", r"€\d+[.,]\d\d", r"½ \w+", r"\d+ µg", r"\d+°C"],
)
def test_figures_include_the_marks_that_change_a_number(pattern):
    assert any(re.fullmatch(pattern, line) for line in lines_of("figure", 20_000))


def test_the_latin_charset_has_each_promised_character_once():
    assert set("ßéñøœłžőșț€£¥¢°µ½¼¾×§„“”«»") < set(LATIN) and len(set(LATIN)) == len(LATIN)


def test_other_scripts_are_drawn_only_for_a_charset_that_can_call_them_unknown():
    marked = texts_of("other-script", 30, charset=LATIN + UNKNOWN_CHARACTER)
    assert sum(set(text) == {UNKNOWN_CHARACTER} for text in marked) > len(marked) / 2
    assert set("".join(texts_of("other-script", 10))) <= set(LATIN)


@pytest.mark.parametrize("seed", range(10))
def test_built_faces_draw_each_digit_differently_and_as_high_as_a_capital(seed):
    rng = np.random.default_rng(seed)
    for face in (SegmentFace(rng), DotFace(rng, FontLibrary(()).monospaced(rng))):
        glyphs = [face.glyph(digit) for digit in "0123456789"]
        assert len({glyph.mask.tobytes() for glyph in glyphs}) == 10
        assert -glyphs[8].top == pytest.approx(CAP_HEIGHT, rel=0.2)
        assert face.glyph(".").top > -CAP_HEIGHT / 2 and face.glyph("漢") is None
