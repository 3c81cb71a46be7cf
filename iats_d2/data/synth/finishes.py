"""Paints laid-out words onto a picture as a sign, print, a plate, a container or a display."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..chance import Rng, log_uniform, pick
from .fonts import CAP_HEIGHT
from .kinds import Finish
from .layout import Word
from .ornate import carved, layered, neon
from .paint import (
    blend,
    cast_shadow,
    emboss,
    grown,
    ink_mask,
    mottled,
    paint_ground,
    random_colour,
    shifted,
    worn,
)


def paint_words(
    rng: Rng, picture: np.ndarray, words: Sequence[Word], scale: float, finish: Finish
) -> None:
    """Paint in place. ``picture`` is all blended, so it should be little more than the sign."""
    ink = ink_mask(words, picture.shape[:2], scale)
    _FINISHES[finish](rng, picture, words, ink, CAP_HEIGHT * scale)


def _sign(
    rng: Rng, picture: np.ndarray, words: Sequence[Word], ink: np.ndarray, unit: float
) -> None:
    shape = picture.shape[:2]
    ground = paint_ground(rng, picture, words, unit)
    if rng.random() < 0.15:
        ink = grown(ink, unit * rng.uniform(0.01, 0.04))
    colour = random_colour(rng, against=ground)

    finish = rng.random()
    outer = grown(ink, max(unit * rng.uniform(0.03, 0.1), 1)) if finish < 0.25 else ink
    if rng.random() < 0.25:
        cast_shadow(rng, picture, outer, unit, random_colour(rng, against=colour))
    if finish < 0.03:  # Hollow letters.
        ink = cv2.subtract(outer, ink)
    elif finish < 0.07:  # Neon.
        blend(
            picture, mottled(rng, colour, shape, 10), cv2.GaussianBlur(outer, (0, 0), unit / 6), 0.6
        )
    elif finish < 0.25:  # Outlined.
        blend(picture, mottled(rng, random_colour(rng, against=colour), shape, 10), outer)
    if rng.random() < 0.1:  # Worn paint.
        ink = worn(rng, ink, (3, 3), 110)
    spread = rng.uniform(0, 22) if rng.random() < 0.85 else rng.uniform(20, 50)
    relief = rng.random()
    # Carved and cast letters show by their edges more than by their colour.
    opacity = rng.uniform(0.1, 0.5) if relief < 0.04 else rng.uniform(0.85, 1)
    blend(picture, mottled(rng, colour, shape, spread), ink, opacity)
    if relief < 0.12:
        emboss(rng, picture, ink, unit)


def _flat(
    rng: Rng, picture: np.ndarray, words: Sequence[Word], ink: np.ndarray, unit: float
) -> None:
    """Two even colours, as on a screen."""
    ground = pick(rng, (random_colour(rng), random_colour(rng), _grey(rng, 225, 255)))
    picture[:] = mottled(rng, ground, ink.shape, 0)
    blend(picture, mottled(rng, random_colour(rng, against=ground), ink.shape, 0), ink)


def _paper(
    rng: Rng, picture: np.ndarray, words: Sequence[Word], ink: np.ndarray, unit: float
) -> None:
    """Print, as a press, a till, a copier or a scanner leaves it."""
    if rng.random() < 0.3:
        _rule_lines(rng, ink, words, unit)
    if rng.random() < 0.5:  # Ink spreads or starves.
        soft = cv2.GaussianBlur(ink, (0, 0), max(unit * rng.uniform(0.02, 0.05), 0.4))
        level, gain = rng.uniform(0.2, 0.5) * int(soft.max()), log_uniform(rng, 1.5, 6)
        grain = rng.standard_normal(ink.shape, np.float32) * rng.uniform(0, 0.1) * level
        ink = ((soft - level + grain * (soft > 8)) * gain + min(128, level * gain)).clip(0, 255)
        ink = ink.astype(np.uint8)
    if rng.random() < 0.35:  # A thermal head fades in streaks.
        patches = [(1.5, 1.5), (2.0, 2.0), (10 * unit, 1.5), (1.5, 10 * unit), (unit, unit)]
        ink = worn(rng, ink, pick(rng, patches), int(rng.integers(30, 200)))
    if rng.random() < 0.2:
        specks = rng.integers(ink.shape, size=(rng.integers(ink.size // 400 + 1), 2))
        ink[tuple(specks.T)] = rng.integers(60, 256, len(specks))
    paper = _grey(rng, 170, 280)
    picture[:] = mottled(rng, paper, ink.shape, rng.uniform(0, 10))
    if rng.random() < 0.1:  # The other side shows through.
        blend(picture, np.zeros_like(picture), cv2.blur(ink[::-1, ::-1], (3, 3)), 0.1)
    colour = _grey(rng, -40, paper.mean() - 90)
    blend(picture, mottled(rng, colour, ink.shape, rng.uniform(0, 15)), ink)


def _plate(
    rng: Rng, picture: np.ndarray, words: Sequence[Word], ink: np.ndarray, unit: float
) -> None:
    """A number plate: a rim, often a band at one end, bolts, and raised characters."""
    ground = pick(rng, (*[_grey(rng, 130, 260)] * 3, np.array([230, 195, 40]), random_colour(rng)))
    start, end, below_end, below_start = np.concatenate(
        [words[0].boundary[:1], words[-1].boundary[1:3], words[0].boundary[3:]]
    )
    along = (end - start) * unit / np.linalg.norm(end - start)
    down = (below_start - start) * rng.uniform(0.08, 0.5)
    left, right = start - along * rng.uniform(0.1, 0.3), end + along * rng.uniform(0.1, 0.5)
    top = np.array([left - along * pick(rng, (0, 0.5)), right]) - down
    height = below_end - end + 2 * down
    outline = np.vstack([top, top[::-1] + height]).astype(np.int32)
    cv2.fillConvexPoly(picture, outline, ground.tolist(), cv2.LINE_AA)
    band = np.array([top[0], left - down, left - down + height, top[0] + height])
    cv2.fillConvexPoly(picture, band.astype(np.int32), (20, 60, 170), cv2.LINE_AA)
    colour = _grey(rng, -20, 70) if ground.mean() > 130 else _grey(rng, 200, 255)
    cv2.polylines(picture, [outline], True, colour.tolist(), int(unit / 15) + 1, cv2.LINE_AA)
    for share in rng.random(rng.integers(3)):
        bolt = top[0] + share * (top[1] - top[0]) + height * pick(rng, (0.08, 0.92))
        cv2.circle(picture, bolt.astype(int), int(unit / 12) + 1, _grey(rng, 0, 200).tolist(), -1)
    ink = grown(ink, unit * rng.uniform(0, 0.035))
    blend(picture, mottled(rng, colour, ink.shape, 12), ink, rng.uniform(0.7, 1))
    if rng.random() < 0.5:
        emboss(rng, picture, ink, unit)


def _container(
    rng: Rng, picture: np.ndarray, words: Sequence[Word], ink: np.ndarray, unit: float
) -> None:
    """Worn paint on ribbed steel."""
    ground = random_colour(rng) * rng.uniform(0.5, 1)
    picture[:] = mottled(rng, ground, ink.shape, rng.uniform(3, 18))
    colour = _grey(rng, 190, 270) if ground.mean() < 140 else _grey(rng, 0, 60)
    ink = worn(rng, grown(ink, unit * rng.uniform(0, 0.03)), (3, 3), int(rng.integers(90, 400)))
    blend(picture, mottled(rng, colour, ink.shape, 12), ink, rng.uniform(0.6, 1))
    ribs = np.sin(np.arange(ink.shape[1]) / (unit * rng.uniform(0.2, 0.8)) + 6 * rng.random())
    shade = np.broadcast_to((ribs * 400).clip(0, 255).astype(np.uint8), ink.shape)
    blend(picture, np.zeros_like(picture), shade, rng.uniform(0, 0.4))


def _display(
    rng: Rng, picture: np.ndarray, words: Sequence[Word], ink: np.ndarray, unit: float
) -> None:
    """Lights that glow in the dark, or liquid crystal that casts a faint shadow."""
    if rng.random() < 0.5:
        colour = rng.permutation([255, rng.uniform(0, 255), rng.uniform(30, 255)])
        picture[:] = mottled(rng, _grey(rng, 0, 50), ink.shape, 6)
        glow = cv2.GaussianBlur(ink, (0, 0), unit * rng.uniform(0.03, 0.15))
        blend(picture, mottled(rng, colour, ink.shape, 5), glow, rng.uniform(0, 0.9))
    else:
        colour, ground = _grey(rng, 0, 60), _grey(rng, 110, 210) + rng.normal(0, 14, 3)
        picture[:] = mottled(rng, ground, ink.shape, 10)
        shadow = shifted(ink, rng.normal(0, 0.03 * unit, 2))
        blend(picture, np.zeros_like(picture), shadow, rng.uniform(0, 0.25))
    blend(picture, mottled(rng, colour, ink.shape, 10), ink, rng.uniform(0.7, 1))


_FINISHES = {
    "sign": _sign,
    "flat": _flat,
    "paper": _paper,
    "plate": _plate,
    "container": _container,
    "display": _display,
    "layered": layered,
    "carved": carved,
    "neon": neon,
}
# These paint over all of their picture.
OPAQUE_FINISHES = ("flat", "paper", "container", "display")


def _grey(rng: Rng, low: float, high: float) -> np.ndarray:
    return (rng.uniform(low, high) + rng.normal(0, 5, 3)).clip(0, 255)


def _rule_lines(rng: Rng, ink: np.ndarray, words: Sequence[Word], unit: float) -> None:
    """Add a form's lines under some words and beside others."""
    thickness, drop = int(unit / 14) + 1, rng.uniform(-0.15, 0.25)
    for word in words:
        start, _, end, below = word.boundary[[0, 1, len(word.boundary) // 2, -1]]
        along, down = end - below, below - start
        if rng.random() < 0.3:
            ends = below + drop * down + along * rng.uniform([[-1], [1]], [[0], [3]])
            cv2.polylines(ink, [ends.astype(np.int32)], False, (255,), thickness, cv2.LINE_AA)
    if rng.random() < 0.4:
        points = np.concatenate([word.boundary for word in words]).astype(np.float32)
        centre, size, angle = cv2.minAreaRect(points)
        frame = cv2.boxPoints((centre, np.add(size, unit * rng.uniform(0.2, 1)).tolist(), angle))
        cv2.polylines(ink, [frame.astype(np.int32)], True, (255,), thickness, cv2.LINE_AA)
