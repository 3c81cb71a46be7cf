"""Colours, clutter and masks of ink, from which the finishes are painted."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..chance import Rng, pick
from .layout import Word

_LUMINANCE = np.array([0.3, 0.59, 0.11])


def random_colour(rng: Rng, against: np.ndarray | None = None) -> np.ndarray:
    """An RGB colour, mostly muted, that can be told from the colour ``against``."""
    contrast = rng.uniform(30, 110)
    while True:
        vivid = rng.uniform(0, 255, 3)
        colour = vivid + (255 * rng.beta(0.6, 0.6) - vivid) * min(rng.uniform(0, 1.4), 1)
        if against is None or abs((colour - against) @ _LUMINANCE) > contrast:
            return colour


def mottled(rng: Rng, colour: np.ndarray, shape: Sequence[int], spread: float) -> np.ndarray:
    """A picture of one colour under uneven light."""
    knots = rng.integers(2, 7, 2)
    coarse = colour + rng.normal(0, spread, (*knots, 1)) + rng.normal(0, spread / 3, (*knots, 3))
    return cv2.resize(coarse.clip(0, 255).astype(np.uint8), (shape[1], shape[0]))


def draw_clutter(rng: Rng, picture: np.ndarray, count: int) -> None:
    """Lines, rings and railings, which have text's strokes and are not text."""
    extent = picture.shape[1::-1]
    for _ in range(count):
        start, end = (rng.random((2, 2)) * extent).astype(int)
        colour, thickness = random_colour(rng).tolist(), int(rng.integers(1, 4))
        shape, step = rng.integers(3), rng.integers(-18, 19, 2)
        if shape == 0:
            cv2.line(picture, start, end, colour, thickness, cv2.LINE_AA)
        for repeat in range(rng.integers(1, 9) if shape else 0):
            at = start + repeat * step
            if shape == 1:
                cv2.circle(
                    picture, at, int(abs(step).max()) // 3 + 2, colour, thickness, cv2.LINE_AA
                )
            else:
                cv2.line(picture, at, at + step[::-1] * [2, -2], colour, thickness, cv2.LINE_AA)


def draw_ornament(rng: Rng, picture: np.ndarray, margin: int) -> None:
    """A row of rings, bars or teeth where a word would stand, if there is room for five."""
    height, width = np.subtract(picture.shape[:2], 2 * margin)
    size = height * rng.uniform(0.6, 1) * np.array([rng.uniform(0.8, 1.2), 1])
    angles = np.linspace(0, 2 * np.pi, pick(rng, (2, 3, 4, 16, 16)), endpoint=False)
    angles += pick(rng, (np.pi / 2, np.pi / 2, rng.uniform(0, np.pi)))
    motif = np.column_stack([np.cos(angles), np.sin(angles)]) * size / 2
    pitch = np.ptp(motif[:, 0]) * rng.uniform(0.6, 1.3) + height * rng.uniform(0.15, 0.6)
    if (count := int(width / pitch)) < 5:
        return
    centres = np.linspace((0, height / 2), (width, height / 2), 2 * count + 1)[1::2] + margin
    colour = random_colour(rng, against=picture.mean((0, 1))).tolist()
    outlines = (centres[:, None] + motif).round().astype(np.int32)
    cv2.polylines(picture, list(outlines), True, colour, int(rng.integers(1, 8)), cv2.LINE_AA)


def ink_mask(words: Sequence[Word], shape: Sequence[int], scale: float) -> np.ndarray:
    """The words' ink in a picture of ``shape``; their glyphs stand at ``scale`` times full size."""
    # Small text is drawn at its glyphs' own size and then reduced, or its strokes would break up.
    zoom = max(round(1 / scale), 1)
    ink = np.zeros((shape[0] * zoom, shape[1] * zoom), np.uint8)
    masks = [mask for word in words for mask in word.masks]
    boxes = np.concatenate([word.character_boxes for word in words]) * zoom
    firsts = np.floor(boxes.min(1)).astype(int).clip(0)
    lasts = np.ceil(boxes.max(1)).astype(int) + 1
    sizes = np.array([mask.shape[::-1] for mask in masks])
    linear = (boxes[:, 1::2] - boxes[:, :1]).transpose(0, 2, 1) / sizes[:, None]
    shifts = boxes[:, 0] - firsts + linear.sum(2) / 2 - 0.5
    matrices = np.concatenate([linear, shifts[..., None]], axis=2)
    windows = np.hstack([firsts, lasts]).tolist()
    for mask, matrix, (left, top, right, bottom) in zip(masks, matrices, windows, strict=True):
        if (window := ink[top:bottom, left:right]).size:
            np.maximum(window, cv2.warpAffine(mask, matrix, window.shape[::-1]), out=window)
    return cv2.resize(ink, (shape[1], shape[0]), interpolation=cv2.INTER_AREA)


def grown(mask: np.ndarray, radius: float) -> np.ndarray:
    return cv2.dilate(
        mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)
    )


def blend(picture: np.ndarray, paint: np.ndarray, mask: np.ndarray, opacity: float = 1) -> None:
    weights = mask * np.float32(opacity / 255)
    picture[:] = cv2.blendLinear(paint, picture, weights, 1 - weights)


def shifted(mask: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(mask, np.column_stack([np.eye(2), offset]), mask.shape[::-1])


def worn(rng: Rng, ink: np.ndarray, grain: Sequence[float], faintest: int) -> np.ndarray:
    """``ink``, faded down to ``faintest`` of 255 in patches of ``grain`` (height, width) pixels."""
    knots = (np.divide(ink.shape, grain) + 1).astype(int)
    wear = rng.integers(faintest, 400, knots).clip(max=255).astype(np.uint8)
    return cv2.multiply(ink, cv2.resize(wear, ink.shape[::-1]), scale=1 / 255)


def emboss(rng: Rng, picture: np.ndarray, ink: np.ndarray, unit: float) -> None:
    """Light the letters' edges from one side, and shade them on the other."""
    heading = np.exp(2j * np.pi * rng.random()) * max(unit * rng.uniform(0.03, 0.07), 0.7)
    moved = shifted(ink, np.array([heading.real, heading.imag]))
    blend(picture, np.full_like(picture, 255), cv2.subtract(ink, moved), rng.uniform(0.3, 0.8))
    blend(picture, np.zeros_like(picture), cv2.subtract(moved, ink), rng.uniform(0.4, 0.8))


def paint_ground(rng: Rng, picture: np.ndarray, words: Sequence[Word], unit: float) -> np.ndarray:
    """Put a plate behind the words, or calm the picture there. Returns the ground's colour."""
    shape = picture.shape[:2]
    outline = cv2.convexHull(np.concatenate([word.boundary for word in words]).astype(np.int32))
    if rng.random() < 0.6:
        outline = cv2.boxPoints(cv2.minAreaRect(outline)).astype(np.int32)
    plate = np.zeros(shape, np.uint8)
    cv2.fillConvexPoly(plate, outline, (255,))
    ground = np.array(cv2.mean(picture, plate)[:3])
    border = int(unit * rng.uniform(0.1, 1.2)) + 1
    cv2.polylines(plate, [outline], True, (255,), border, cv2.LINE_AA)
    if rng.random() < 0.5:
        ground = random_colour(rng)
        if rng.random() < 0.3:
            rim = random_colour(rng).tolist()
            cv2.polylines(picture, [outline], True, rim, border + int(unit / 5) + 1, cv2.LINE_AA)
        opacity = rng.uniform(0.8, 1)
    else:
        cv2.blur(plate, (border, border), dst=plate)
        busyness = float(cv2.meanStdDev(picture, mask=plate)[1].max())
        opacity = max(1 - rng.uniform(8, 30) / (busyness + 1), 0)
    blend(picture, mottled(rng, ground, shape, rng.uniform(2, 16)), plate, opacity)
    return ground


def cast_shadow(
    rng: Rng, picture: np.ndarray, ink: np.ndarray, unit: float, colour: np.ndarray
) -> None:
    """A soft shadow, or the sides of raised letters."""
    offset, raised = rng.normal(0, 0.07 * unit, 2), rng.random() < 0.5
    shadow = np.zeros_like(ink)
    for step in (0.33, 0.67, 1) if raised else (1,):
        np.maximum(shadow, shifted(ink, offset * step), out=shadow)
    if not raised:
        shadow, colour = (
            cv2.GaussianBlur(shadow, (0, 0), unit * rng.uniform(0.02, 0.08)),
            colour / 4,
        )
    blend(picture, mottled(rng, colour, ink.shape, 8), shadow, rng.uniform(0.5, 1))
