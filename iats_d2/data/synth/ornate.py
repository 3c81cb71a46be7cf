"""The finishes of shop fronts and logos: letters that are layered, carved or lit."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..chance import Rng, log_uniform, pick
from .layout import Word
from .paint import blend, cast_shadow, emboss, grown, mottled, paint_ground, random_colour, worn


def layered(
    rng: Rng, picture: np.ndarray, words: Sequence[Word], ink: np.ndarray, unit: float
) -> None:
    """A patterned face on up to two outlines, often with raised sides or an inner line."""
    ground = paint_ground(rng, picture, words, unit)
    radii = np.cumsum(unit * rng.uniform(0.03, 0.09, rng.integers(3)) + 0.5)
    outlines = [grown(ink, radius) for radius in radii[::-1]]
    if rng.random() < 0.5:
        depth = unit * rng.uniform(1, 1.8)
        cast_shadow(rng, picture, [*outlines, ink][0], depth, random_colour(rng))
    for outline in outlines:
        ground = random_colour(rng, against=ground)
        blend(picture, mottled(rng, ground, ink.shape, 10), outline)
    blend(picture, _face(rng, words, ink.shape, ground, unit), ink)
    if rng.random() < 0.25:
        inner = 255 - grown(255 - ink, max(unit * rng.uniform(0.03, 0.08), 1))
        blend(picture, mottled(rng, random_colour(rng), ink.shape, 10), inner, rng.uniform(0.4, 1))
    if rng.random() < 0.25:
        emboss(rng, picture, ink, unit)


def carved(
    rng: Rng, picture: np.ndarray, words: Sequence[Word], ink: np.ndarray, unit: float
) -> None:
    """Stone, wood, rubber or cast metal, whose letters show by light and shade more than colour."""
    ground = paint_ground(rng, picture, words, unit)
    blend(picture, mottled(rng, ground, ink.shape, 8), np.full_like(ink, 255), rng.uniform(0.4, 1))
    paint = mottled(rng, random_colour(rng, against=ground), ink.shape, 15)
    blend(picture, paint, worn(rng, ink, (unit / 4, unit / 4), 80), rng.uniform(0, 0.7) ** 2)
    relief = cv2.GaussianBlur(ink / np.float32(255), (0, 0), unit * rng.uniform(0.02, 0.05) + 0.3)
    light = np.exp(2j * np.pi * rng.random())
    shade = light.real * cv2.Sobel(relief, -1, 1, 0) + light.imag * cv2.Sobel(relief, -1, 0, 1)
    shade /= abs(shade).max() + 1e-6
    knots = (np.divide(ink.shape, [log_uniform(rng, 1, unit / 2) for _ in "yx"]) + 1).astype(int)
    grain = cv2.resize(rng.standard_normal(knots, np.float32), ink.shape[::-1])
    shade = (shade + rng.uniform(0, 0.16) * grain) * rng.uniform(45, 130)
    picture[:] = (picture + shade[..., None]).clip(0, 255)


def neon(
    rng: Rng, picture: np.ndarray, words: Sequence[Word], ink: np.ndarray, unit: float
) -> None:
    """Tubes along the strokes or round them, or lit letters, whose glow spreads in the dark."""
    paint_ground(rng, picture, words, unit)
    wall = cv2.blur(grown(ink, unit / 3), (int(unit / 2) + 1,) * 2)
    blend(picture, np.zeros_like(picture), wall, rng.uniform(0.6, 1))
    colour = rng.permutation([255, rng.uniform(0, 255), rng.uniform(0, 90)])
    paint = mottled(rng, colour, ink.shape, 12)
    if rng.random() < 0.4:
        blend(picture, paint, ink, rng.uniform(0, 0.6))
        ink = cv2.subtract(grown(ink, max(unit * rng.uniform(0.03, 0.06), 1)), ink)
    for spread in (rng.uniform(0.1, 0.25), rng.uniform(0.02, 0.07)):
        glow = cv2.GaussianBlur(ink, (0, 0), unit * spread)
        blend(picture, paint, cv2.convertScaleAbs(glow, alpha=rng.uniform(0.6, 1.8)), 0.8)
    core = colour + (255 - colour) * rng.uniform(0.3, 1)
    blend(picture, mottled(rng, core, ink.shape, 8), ink)


def _face(
    rng: Rng, words: Sequence[Word], shape: Sequence[int], ground: np.ndarray, unit: float
) -> np.ndarray:
    """The letters' paint: a colour for each of them, or two in bands or blotches."""
    face = mottled(rng, random_colour(rng, against=ground), shape, rng.uniform(5, 35))
    if rng.random() < 0.3:
        for box in np.concatenate([word.character_boxes for word in words]):
            colour = random_colour(rng, against=ground).tolist()
            cv2.fillConvexPoly(face, box.round().astype(np.int32), colour)
    elif rng.random() < 0.6:
        grain = pick(rng, ((0.4, 50), (0.1, 50), (50, 0.15), (0.12, 0.12), (0.5, 0.5)))
        pattern = worn(rng, np.full(shape, 255, np.uint8), np.multiply(grain, unit).tolist(), 0)
        blend(face, mottled(rng, random_colour(rng, against=ground), shape, 10), 255 - pattern)
    return face
