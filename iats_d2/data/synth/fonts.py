"""Fonts as cached glyph masks, scaled so that their capitals are equally high."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fontTools.ttLib import TTFont, TTLibError
from PIL import Image, ImageDraw, ImageFont

from ...errors import InputError
from ...files import StrPath, find_files
from .chance import Rng, pick

CAP_HEIGHT = 30
FONT_SUFFIXES = frozenset({".otf", ".ttc", ".ttf", ".woff"})


def dejavu_folder() -> Path:
    """Fonts that are always there, since Detectron2 needs matplotlib."""
    import matplotlib

    return Path(matplotlib.get_data_path()) / "fonts" / "ttf"


class Glyph(NamedTuple):
    """A mask whose top left lies at (``left``, ``top``) from the pen on the baseline."""

    mask: np.ndarray
    left: float
    top: float
    advance: float

    def on_its_side(self) -> "Glyph":
        """Turned to the left and centred, so that a row of such glyphs turned right is a column."""
        mask = np.ascontiguousarray(np.rot90(self.mask))
        advance = max(mask.shape[1], 0.7 * CAP_HEIGHT) + 0.15 * CAP_HEIGHT
        return Glyph(
            mask, (advance - mask.shape[1]) / 2, -(mask.shape[0] + CAP_HEIGHT) / 2, advance
        )


class Font:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._glyphs: dict[str, Glyph | None] = {}

    def glyph(self, character: str) -> Glyph | None:
        """None where the font draws nothing for the character."""
        if character not in self._glyphs:
            self._glyphs[character] = self._render(character)
        return self._glyphs[character]

    @cached_property
    def capitals_only(self) -> bool:
        """Whether its small letters are capitals too, which an ``h`` no taller than ``n`` shows."""
        tall, short = self.glyph("h"), self.glyph("n")
        return tall is not None and short is not None and tall.top > 1.1 * short.top

    @cached_property
    def code_points(self) -> frozenset[int]:
        try:
            with TTFont(self.path, fontNumber=0, lazy=True) as font:
                return frozenset(font.getBestCmap() or ())
        except (TTLibError, OSError) as error:
            raise InputError(f"{self.path}: not a font that can be read") from error

    @cached_property
    def _face(self) -> ImageFont.FreeTypeFont:
        face = ImageFont.truetype(self.path, 100, layout_engine=ImageFont.Layout.BASIC)
        cap_height = np.clip(-face.getbbox("H", anchor="ls")[1], 40, 100)
        return face.font_variant(size=100 * CAP_HEIGHT / float(cap_height))

    def _render(self, character: str) -> Glyph | None:
        if ord(character) not in self.code_points:
            return None
        left, top, right, bottom = map(int, self._face.getbbox(character, anchor="ls"))
        image = Image.new("L", (right - left, bottom - top))
        ImageDraw.Draw(image).text((-left, -top), character, 255, self._face, anchor="ls")
        ink = image.getbbox()
        if ink is None:
            return None
        mask = np.asarray(image.crop(ink))
        mask = (mask * (255 / mask.max())).astype(np.uint8)  # A hairline would be faint.
        return Glyph(mask, left + ink[0], top + ink[1], self._face.getlength(character))


class FontLibrary:
    """Draws a folder first and then one of its fonts, so that large families do not dominate."""

    def __init__(self, paths: Sequence[StrPath]) -> None:
        files = find_files(paths, FONT_SUFFIXES)
        if not files:
            files = sorted(
                f for f in dejavu_folder().glob("DejaVu*.ttf") if "Display" not in f.name
            )
        families = defaultdict(list)
        for file in files:
            families[file.parent].append(Font(file))
        self._families = list(families.values())

    def pick(self, rng: Rng) -> Font:
        return pick(rng, pick(rng, self._families))
