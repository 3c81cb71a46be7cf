"""The kinds of text that the generator makes: what each says, how it is set and how it runs."""

import sys
from typing import Literal, NamedTuple

Typeface = Literal["any", "text", "monospaced", "segments", "dots"]
Finish = Literal[
    "sign", "flat", "paper", "plate", "container", "display", "layered", "carved", "neon"
]


class Kind(NamedTuple):
    """
    Lengths are in capitals' heights, and pairs are ranges to draw from.

    Args:
        share: its part of the default mix.
        rule: the rule of ``grammar.RULES`` that writes a line. Without one, lines are loose words.
        same_rows: all lines follow one of the rule's templates, so that a column holds one thing.
        lengths: how many characters a loose word may have.
        gaps: between words. Without them, words are a space of their font apart, as in print.
        spaced_share: how often letters are set far apart.
        stacked_share: how often letters stand upright in a column.
        playful_share: how often each letter has a size and a tilt of its own.
        min_cap_height: in pixels, the smallest at which it is drawn.
    """

    share: float = 0
    rule: str = ""
    same_rows: bool = False
    max_lines: int = 3
    lengths: range = range(sys.maxsize)
    typefaces: tuple[Typeface, ...] = ("any", "any", "text")
    finishes: tuple[Finish, ...] = (*("sign",) * 7, "flat")
    gaps: tuple[float, float] | None = (0.35, 0.9)
    spaced_share: float = 0.11
    stretch: tuple[float, float] = (0.7, 1.3)
    degrees: float = 0
    wobble: float = 4
    curved_share: float = 0
    perspective: float = 0.03
    mirrored: bool = False
    stacked_share: float = 0
    playful_share: float = 0
    crossing: bool = False
    min_cap_height: float = 10


_PRINT = Kind(
    typefaces=("text",),
    finishes=("paper", "paper", "flat"),
    gaps=None,
    spaced_share=0,
    stretch=(0.85, 1.1),
    wobble=1,
    perspective=0.015,
    min_cap_height=7,
)

KINDS = {
    "straight": Kind(0.30),
    "perspective": Kind(0.18, wobble=15, perspective=0.22),
    "curved": Kind(0.27, wobble=15, curved_share=1),
    "upside-down": Kind(0.04, degrees=180, wobble=10, curved_share=0.3),
    "mirrored": Kind(0.03, wobble=10, curved_share=0.3, mirrored=True),
    "top-to-bottom": Kind(0.04, degrees=-90),
    "bottom-to-top": Kind(0.04, degrees=90),
    # One letter is no column, and nobody stacks a URL.
    "stacked": Kind(0.10, max_lines=1, lengths=range(2, 14), stacked_share=1),
    "crossing": Kind(lengths=range(5, 14), wobble=10, crossing=True),
    "lone": Kind(rule="lone", max_lines=1),
    "spaced": Kind(max_lines=2, lengths=range(3, 10), spaced_share=1, finishes=("sign", "flat")),
    "ornate": Kind(
        typefaces=("any", "any", "any", "text"),
        finishes=("layered", "layered", "carved", "neon"),
        gaps=(0.25, 0.7),
        stretch=(0.6, 1.35),
        wobble=12,
        curved_share=0.45,
        perspective=0.12,
        playful_share=0.25,
        min_cap_height=14,
    ),
    "prose": _PRINT._replace(rule="prose", max_lines=8, finishes=("paper", "flat", "flat", "sign")),
    "label": _PRINT._replace(
        rule="label",
        max_lines=4,
        typefaces=("text", "text", "text", "any", "monospaced"),
        finishes=("paper", "flat", "flat", "sign", "sign"),
        wobble=3,
        perspective=0.05,
    ),
    "table": _PRINT._replace(
        rule="row",
        same_rows=True,
        max_lines=8,
        typefaces=("text", "text", "monospaced"),
        perspective=0.04,
    ),
    # A price list's numbers, far from their names. They look much like a stacked word.
    "column": _PRINT._replace(rule="column", same_rows=True, max_lines=10, perspective=0.04),
    # Keypads, calendars and scores, where nothing but the spacing tells rows from stacked words.
    "grid": _PRINT._replace(rule="grid", same_rows=True, max_lines=7, perspective=0.05),
    "receipt": _PRINT._replace(
        rule="receipt",
        max_lines=10,
        typefaces=("monospaced", "monospaced", "monospaced", "text", "text", "dots"),
        finishes=("paper",),
        stretch=(0.6, 1.15),
        min_cap_height=9,
    ),
    "plate": Kind(
        rule="plate",
        max_lines=1,
        typefaces=("text", "text", "monospaced"),
        finishes=("plate",),
        gaps=(0.25, 0.7),
        spaced_share=0,
        stretch=(0.45, 1),
        perspective=0.1,
    ),
    "container": Kind(
        rule="container",
        max_lines=2,
        typefaces=("text", "text", "text", "monospaced"),
        finishes=("container",),
        gaps=(0.3, 1.3),
        spaced_share=0,
        stretch=(0.55, 1.05),
        perspective=0.08,
        stacked_share=0.5,
    ),
    "seven-segment": _PRINT._replace(
        rule="display",
        max_lines=2,
        typefaces=("segments",),
        finishes=("display", "display", "flat"),
        perspective=0.06,
        min_cap_height=14,
    ),
    "dot-matrix": _PRINT._replace(
        rule="stamp",
        typefaces=("dots",),
        finishes=("display", "flat", "paper", "sign"),
        stretch=(0.7, 1.2),
        perspective=0.05,
        min_cap_height=14,
    ),
    "other-script": Kind(rule="other_script", max_lines=2, spaced_share=0, curved_share=0.1),
}

# A little of all that the shipped model reads.
GENERAL_KINDS = (
    *("straight", "perspective", "curved") * 4,
    *("stacked", "prose", "label", "receipt") * 2,
    *("lone", "spaced", "table", "plate", "container", "seven-segment", "dot-matrix"),
)
