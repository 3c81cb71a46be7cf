"""Draws each word's outline, reading direction and text on its photo."""

from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .photos import resize

ORDINARY, MIRRORED, UNSURE = "#00e676", "#ff4dff", "#ffb300"
# Small photos are enlarged to this long side, so that the labels can be read.
_MIN_SIDE = 900
_DEJAVU = Path(__file__).with_name("fonts") / "DejaVuSans-Bold.ttf"


def draw_overlay(photo: np.ndarray, words: list[dict[str, Any]]) -> Image.Image:
    """
    ``words`` are the ``instances`` of ``Page.to_dict``. An arrow runs along the top of the
    letters from a dot at the first. Mirrored words are magenta. The label of a word that is not
    ``sure`` is black on amber, and ends in a question mark in brackets.
    """
    zoom = max(_MIN_SIDE / max(photo.shape[:2]), 1)
    image = Image.fromarray(resize(photo, zoom))
    draw = ImageDraw.Draw(image, "RGBA")
    unit = max(image.size) / _MIN_SIDE
    font_in = cache(partial(ImageFont.truetype, size=13 * unit))
    outlines = [np.array(word["polygon"]) @ [zoom, zoom * 1j] for word in words]
    colours = [MIRRORED if word["mirrored"] else ORDINARY for word in words]
    for outline, colour in zip(outlines, colours, strict=True):
        top = outline[: len(outline) // 2]
        draw.line(_points(np.append(outline, outline[0])), colour, round(unit), "curve")
        draw.line(_points(top), colour, round(2.5 * unit), "curve")
        draw.circle(_points(top)[0], 4 * unit, colour)
        heading = unit * np.exp(1j * np.angle(top[-1] - top[-2]))
        draw.polygon(_points(top[-1] + heading * np.array([4, -8 + 6j, -8 - 6j])), colour)
    # Labels last, so that no outline crosses one.
    for word, outline, colour in zip(words, outlines, colours, strict=True):
        if text := word.get("text"):
            sure = word.get("sure", True)
            text += "" if sure else " (?)"
            font = font_in(_font_file(text))
            above = outline[np.argsort(outline.imag)[: len(outline) // 4]].mean()
            half_width = font.getlength(text) / 2
            x = np.clip(above.real, half_width, max(image.width - half_width, half_width))
            position = x, max(above.imag - 5 * unit, 16 * unit)
            draw.rectangle(
                draw.textbbox(position, text, font, "md"), "#000000c0" if sure else UNSURE
            )
            draw.text(position, text, colour if sure else "black", font, "md")
    return image


def _font_file(text: str) -> Path:
    """DejaVu, unless it lacks characters of ``text`` and matplotlib is there to find them."""
    if text.isascii() or find_spec("matplotlib") is None:
        return _DEJAVU
    from matplotlib.font_manager import fontManager  # Slow to import.

    if _code_points(_DEJAVU).issuperset(map(ord, text)):
        return _DEJAVU
    fonts = [_DEJAVU, *sorted({Path(entry.fname) for entry in fontManager.ttflist})]
    return max(fonts, key=lambda font: len(_code_points(font).intersection(map(ord, text))))


@cache
def _code_points(font: Path) -> frozenset[int]:
    from matplotlib.font_manager import get_font

    return frozenset(get_font(font).get_charmap())


def _points(points: np.ndarray) -> list[tuple[float, float]]:
    return list(zip(points.real.tolist(), points.imag.tolist(), strict=True))
