"""Sets lines of words along curves, and poses the resulting sign in the plane."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from ..chance import Rng, log_uniform, pick
from .fonts import CAP_HEIGHT
from .kinds import Kind
from .writer import Copy, Spelling

_CURVED_SIDE_POINTS = 8
_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
# In capitals' heights. Even a dash or a full stop is labelled this high.
_MIN_WORD_HEIGHT = 0.7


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


class _Spacing(NamedTuple):
    """Between letters and between words, and the spread of the letters about their baseline."""

    tracking: float
    gap: float
    shuffle: float


def lay_out(rng: Rng, copy: Copy, kind: Kind, stacked: bool) -> list[Word]:
    """The words of one sign, near the origin, with capitals about ``CAP_HEIGHT`` high."""
    spacing = _spacing(rng, copy, kind, stacked)
    rows = [[_set_words(rng, cell, spacing, stacked) for cell in line] for line in copy.lines]
    if kind.playful_share and rng.random() < kind.playful_share:
        _shake_letters(rng, [word for row in rows for cell in row for word in cell])
    if kind.gaps is None:
        words = _as_page(rng, rows)
    else:
        words = _as_sign(rng, [cell for row in rows for cell in row], kind)
    _pose(rng, words, kind, stacked)
    return words


def _spacing(rng: Rng, copy: Copy, kind: Kind, stacked: bool) -> _Spacing:
    if kind.gaps is None:
        tracking = CAP_HEIGHT * pick(rng, (0, rng.normal(0.01, 0.03)))
        return _Spacing(tracking, copy.space * pick(rng, (1, rng.uniform(0.9, 1.6))) + tracking, 0)
    spaced = rng.random() < kind.spaced_share
    # At their own spacing, a script's letters join.
    usual = pick(rng, (0, *rng.normal(0.035, 0.05, 2)))
    tracking = CAP_HEIGHT * (log_uniform(rng, 0.15, 1.2) if spaced else usual)
    if stacked:
        tracking = min(tracking, 0.6 * CAP_HEIGHT) + CAP_HEIGHT * rng.uniform(0, 0.45)
    gap = max(CAP_HEIGHT * rng.uniform(*kind.gaps), 0.8 * copy.space) + 2 * max(tracking, 0)
    shuffle = CAP_HEIGHT * (rng.uniform(0.02, 0.1) if rng.random() < 0.07 else 0)
    return _Spacing(tracking, gap, shuffle)


def _as_page(rng: Rng, rows: Sequence[Sequence[list[Word]]]) -> list[Word]:
    """Evenly spaced rows. A row's first cell starts at the left, and its others end flush."""
    widths = [[cell[-1].boundary[1, 0] for cell in row] for row in rows]
    gutter = CAP_HEIGHT * log_uniform(rng, 0.8, 8)
    # Columns are counted from the right.
    columns = [max(each) for each in zip_longest(*(row[:0:-1] for row in widths), fillvalue=0)]
    ends = np.cumsum([0, *(width + gutter for width in columns)])
    page = max(row[0] + ends[len(row) - 1] for row in widths)
    leading, centred = CAP_HEIGHT * rng.uniform(1.35, 2.3), rng.random() < 0.25
    words = []
    for number, (row, row_widths) in enumerate(zip(rows, widths, strict=True)):
        for index, (cell, width) in enumerate(zip(row, row_widths, strict=True)):
            left = (page - width) / 2 * (centred and len(row) == 1)
            left = page - ends[len(row) - 1 - index] - width if index else left
            for word in cell:
                word.points += [left, number * leading]
            words += cell
    return words


def _as_sign(rng: Rng, lines: Sequence[list[Word]], kind: Kind) -> list[Word]:
    """Centred lines of several sizes, which may bend or cross."""
    curved = rng.random() < kind.curved_share
    set_lines, bottom = [], 0.0
    for number, words in enumerate(lines):
        scale = log_uniform(rng, 0.6, 1.3) if number and rng.random() < 0.5 else 1.0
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
    return [word for line in set_lines for word in line.words]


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


def _set_words(rng: Rng, line: Sequence[Spelling], spacing: _Spacing, stacked: bool) -> list[Word]:
    """From the origin along the baseline."""
    words, pen = [], 0.0
    # People label a little outside the ink.
    paddings = CAP_HEIGHT * rng.uniform(0.03, 0.16, (len(line), 2, 2))
    for (text, glyphs), (before, after) in zip(line, paddings, strict=True):
        masks, rectangles = [], []
        # Some signs open a word with a larger letter.
        larger = rng.random() < 0.04 and text[:1].isupper() and not stacked
        size = rng.uniform(1.15, 1.5) if larger else 1.0
        for glyph in glyphs:
            mask, left, top, advance = glyph.on_its_side() if stacked else glyph
            masks.append(mask)
            height, width = mask.shape
            rectangles.append((pen + left * size, top * size, width * size, height * size))
            pen, size = pen + advance * size + spacing.tracking, 1.0
        pen += spacing.gap - spacing.tracking
        array = np.array(rectangles)
        if spacing.shuffle:
            array[:, 1] += rng.normal(0, spacing.shuffle, len(masks))
        boxes = (array[:, None, :2] + array[:, None, 2:] * _UNIT_SQUARE).reshape(-1, 2)
        low, high = boxes.min(0), boxes.max(0)
        if not stacked:
            low[1], high[1] = min(low[1], -_MIN_WORD_HEIGHT * CAP_HEIGHT), max(high[1], 0)
        boundary = low - before + (high + after - low + before) * _UNIT_SQUARE
        words.append(Word(text, masks, np.concatenate([boundary, boxes])))
    return words


def _shake_letters(rng: Rng, words: Sequence[Word]) -> None:
    """Turn and shrink each letter about its middle."""
    tilt, shrink = rng.uniform(0, 0.2), rng.uniform(0, 0.25)
    for word in words:
        boxes = word.character_boxes @ [1, 1j]
        middles = boxes.mean(1, keepdims=True)
        sizes = 1 - shrink * rng.random(middles.shape)
        boxes = middles + (boxes - middles) * sizes * np.exp(1j * rng.normal(0, tilt, sizes.shape))
        word.character_boxes[:] = np.stack([boxes.real, boxes.imag], axis=-1)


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


def _pose(rng: Rng, words: list[Word], kind: Kind, stacked: bool) -> None:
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
    shear = rng.normal(0, kind.wobble / 200 + kind.perspective)
    stretch = log_uniform(rng, *kind.stretch)
    if stacked:  # Narrow letters make a column thinner, and not shorter.
        posed, stretch = posed * [1, stretch], 1
    stretch *= -1 if kind.mirrored else 1
    rotation = _rotation(rng.normal(kind.degrees - 90 * stacked, kind.wobble))
    posed = posed @ (rotation @ [[stretch, shear], [0, 1]]).T
    homography = cv2.getPerspectiveTransform(frame.astype(np.float32), posed.astype(np.float32))
    for word in words:
        word.points = cv2.perspectiveTransform((word.points - low)[None], homography)[0]
