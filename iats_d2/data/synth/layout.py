"""Sets lines of words along curves, and poses the resulting sign in the plane."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from .chance import Rng, log_uniform
from .fonts import CAP_HEIGHT, Glyph


class Kind(NamedTuple):
    """How text of one kind runs. ``share`` is its default part of a mix."""

    share: float
    degrees: float = 0
    wobble: float = 4
    curved_share: float = 0
    perspective: float = 0.03
    mirrored: bool = False
    stacked: bool = False
    crossing: bool = False
    lone: bool = False
    prose: bool = False
    lengths: range = range(sys.maxsize)
    # Between words, in capitals' heights.
    gaps: tuple[float, float] = (0.35, 0.9)
    # How often a close-up's first line is labelled as one phrase.
    phrase_share: float = 0.06


KINDS = {
    "straight": Kind(0.30),
    "perspective": Kind(0.18, wobble=15, perspective=0.22),
    "curved": Kind(0.27, wobble=15, curved_share=1),
    "upside-down": Kind(0.04, degrees=180, wobble=10, curved_share=0.3),
    "mirrored": Kind(0.03, wobble=10, curved_share=0.3, mirrored=True),
    "top-to-bottom": Kind(0.04, degrees=-90),
    "bottom-to-top": Kind(0.04, degrees=90),
    # One letter is no column, and nobody stacks a URL.
    "stacked": Kind(0.10, degrees=-90, stacked=True, lengths=range(2, 14)),
    "crossing": Kind(0, wobble=10, crossing=True, lengths=range(5, 14), phrase_share=0),
    "lone": Kind(0, lone=True, phrase_share=0),
    "prose": Kind(0, prose=True, lengths=range(13), gaps=(0.28, 0.55), phrase_share=0.6),
}
_CURVED_SIDE_POINTS = 8
_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])

# A word's text and its glyphs; None stands for a space.
Spelling = tuple[str, Sequence[Glyph | None]]


@dataclass
class Word:
    text: str
    masks: list[np.ndarray]
    # The boundary, then the four corners of each mask, so that one call moves them all.
    points: np.ndarray

    @property
    def boundary(self) -> np.ndarray:
        return self.points[: -4 * len(self.masks)]

    @property
    def character_boxes(self) -> np.ndarray:
        return self.points[-4 * len(self.masks) :].reshape(-1, 4, 2)


class _Line(NamedTuple):
    """Words centred on the origin, and the y at which their middle belongs."""

    words: list[Word]
    length: float
    height: float
    middle: float


def lay_out(rng: Rng, lines: Sequence[Sequence[Spelling]], kind: Kind) -> list[Word]:
    """The words of one sign, near the origin, with capitals about ``CAP_HEIGHT`` high."""
    curved = rng.random() < kind.curved_share
    tracking = CAP_HEIGHT * (
        rng.uniform(0.15, 0.8) if rng.random() < 0.13 else rng.normal(0.03, 0.04)
    )
    if kind.stacked:
        tracking += CAP_HEIGHT * rng.uniform(0, 0.45)
    gap = CAP_HEIGHT * rng.uniform(*kind.gaps) + 2 * max(tracking, 0)
    shuffle = CAP_HEIGHT * (rng.uniform(0.02, 0.1) if rng.random() < 0.1 else 0)
    set_lines, bottom = [], 0.0
    for number, line in enumerate(lines):
        scale = log_uniform(rng, 0.6, 1.3) if number and rng.random() < 0.5 else 1.0
        words = _set_line(rng, line, tracking, gap, shuffle, kind.stacked)
        points = np.concatenate([word.points for word in words])
        low, high = points.min(0), points.max(0)
        for word in words:
            word.points = (word.points - (low + high) / 2) * scale
        length, height = (high - low) * scale
        set_lines.append(_Line(words, length, height, bottom + height / 2))
        bottom += height + CAP_HEIGHT * rng.uniform(-0.05, 0.5)

    curvature = _curvature(rng, set_lines) if curved else 0
    wave = curved and len(lines) == 1 and rng.random() < 0.2
    for words, length, _, middle in set_lines:
        for word in words:
            if curved:
                _bend(word, curvature / (1 - curvature * middle), length, wave)
            word.points += [0, 0 if kind.crossing else middle]
    if kind.crossing:
        _cross(rng, set_lines)
    words = [word for line in set_lines for word in line.words]
    _pose(rng, words, kind)
    return words


def _cross(rng: Rng, lines: Sequence[_Line]) -> None:
    """Turn two lines that lie on the origin against each other, each about a point inside it."""
    angle = rng.choice([-1, 1]) * rng.uniform(55, 100)
    first = -angle * rng.uniform(0, 0.5)
    for (words, length, *_), degrees in zip(lines, (first, first + angle), strict=True):
        pivot = length * rng.uniform(-0.18, 0.18), 0
        for word in words:
            word.points = (word.points - pivot) @ _rotation(degrees).T


def _rotation(degrees: float) -> np.ndarray:
    return cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]


def _curvature(rng: Rng, lines: Sequence[_Line]) -> float:
    """At y = 0, for concentric arcs of which none closes up or crowds the centre."""
    side = rng.choice([-1, 1], p=[0.35, 0.65])
    radii = [max(line.length / 5, 2 * line.height) + side * line.middle for line in lines]
    return side / max(lines[0].length / log_uniform(rng, 0.4, 4.5), *radii)


def _set_line(
    rng: Rng, line: Sequence[Spelling], tracking: float, gap: float, shuffle: float, stacked: bool
) -> list[Word]:
    words, pen = [], 0.0
    for text, glyphs in line:
        masks, rectangles = [], []
        # Some signs open each word with a larger letter.
        size = rng.uniform(1.15, 1.5) if rng.random() < 0.05 and not stacked else 1.0
        for glyph in glyphs:
            if glyph is None:
                pen += gap - tracking
                continue
            mask, left, top, advance = glyph.on_its_side() if stacked else glyph
            masks.append(mask)
            rectangles.append(
                (pen + left * size, top * size, *(size * n for n in mask.shape[::-1]))
            )
            pen, size = pen + advance * size + tracking, 1.0
        pen += gap - tracking
        origins, extents = np.hsplit(np.array(rectangles), 2)
        origins[:, 1] += rng.normal(0, shuffle, len(masks))
        boxes = (origins[:, None] + extents[:, None] * _UNIT_SQUARE).reshape(-1, 2)
        # People label a little outside the ink.
        low, high = CAP_HEIGHT * rng.uniform(0.03, 0.16, (2, 2)) * [[-1], [1]] + [
            boxes.min(0),
            boxes.max(0),
        ]
        words.append(Word(text, masks, np.concatenate([low + (high - low) * _UNIT_SQUARE, boxes])))
    return words


def _bend(word: Word, curvature: float, length: float, wave: bool) -> None:
    """Lay a word that lies along the x axis on an arc or an S, turning each glyph whole."""
    steps = np.linspace(-length / 2, length / 2, 65)
    headings = curvature * (length / 6 * np.cos(2 * np.pi * steps / length) if wave else steps)
    directions = np.exp(1j * headings)
    path = np.append(0, np.cumsum(directions[1:] + directions[:-1])) * length / 128
    path -= path[32]

    def place(points: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        """Points, as complex numbers, each in the frame of the path at its anchor."""
        turn = np.interp(anchors, steps, directions)
        return (np.interp(anchors, steps, path) + (points - anchors) * turn).ravel()

    corners = word.boundary @ [1, 1j]
    boundary = np.linspace(corners[[0, 2]], corners[[1, 3]], _CURVED_SIDE_POINTS, axis=1)
    boxes = word.character_boxes @ [1, 1j]
    placed = np.concatenate(
        [place(boundary, boundary.real), place(boxes, boxes.real.mean(1, keepdims=True))]
    )
    word.points = np.column_stack([placed.real, placed.imag])


def _pose(rng: Rng, words: list[Word], kind: Kind) -> None:
    points = np.concatenate([word.points for word in words])
    low, extent = points.min(0), np.ptp(points, axis=0)
    frame = extent * _UNIT_SQUARE
    # One end, and the top or the bottom, come nearer.
    taper = np.clip(rng.normal(0, kind.perspective, 2), -0.35, 0.35) * [
        0.5 * min(extent[1] / extent[0], 1),
        1,
    ]
    centred = 2 * _UNIT_SQUARE - 1
    posed = centred * (1 + taper * centred[:, ::-1]) * extent / 2
    shear = rng.normal(0, 0.04 + kind.perspective)
    stretch = log_uniform(rng, 0.75, 1.3) * (-1 if kind.mirrored else 1)
    rotation = _rotation(rng.normal(kind.degrees, kind.wobble))
    posed = posed @ (rotation @ [[stretch, shear], [0, 1]]).T
    homography = cv2.getPerspectiveTransform(frame.astype(np.float32), posed.astype(np.float32))
    for word in words:
        word.points = cv2.perspectiveTransform((word.points - low)[None], homography)[0]
