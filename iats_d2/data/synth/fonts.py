"""Fonts as cached glyph masks, scaled so that their capitals are equally high."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from fontTools.ttLib import TTFont, TTLibError
from PIL import Image, ImageDraw, ImageFont

from ...errors import InputError
from ...files import StrPath, find_files
from ..chance import Rng, pick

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

    def boxed(self, stroke: int, filled: bool) -> "Glyph":
        """In a frame or on a patch, as a container's check digit is."""
        margin = 2 * stroke + 1
        side = margin + max(CAP_HEIGHT // 2 - self.mask.shape[1], 0) // 2
        mask = np.pad(self.mask, ((margin, margin), (side, side)))
        if filled:
            mask = 255 - mask
        else:
            cv2.rectangle(mask, (0, 0), (mask.shape[1] - 1, len(mask) - 1), (255,), 2 * stroke - 1)
        return Glyph(mask, 0, self.top - margin, mask.shape[1])


class Face(ABC):
    """Gives each character's glyph. ``space`` is the width of a space."""

    space: float
    capitals_only: bool

    def __init__(self) -> None:
        self._glyphs: dict[str, Glyph | None] = {}

    def glyph(self, character: str) -> Glyph | None:
        """None where it draws nothing for the character."""
        if character not in self._glyphs:
            self._glyphs[character] = self._render(character)
        return self._glyphs[character]

    @abstractmethod
    def _render(self, character: str) -> Glyph | None: ...


class Font(Face):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path

    @cached_property
    def space(self) -> float:  # type: ignore[override]
        return max(self._face.getlength(" "), 0.3 * CAP_HEIGHT)

    @cached_property
    def capitals_only(self) -> bool:  # type: ignore[override]
        """Whether its small letters are capitals too, which an ``h`` no taller than ``n`` shows."""
        tall, short = self.glyph("h"), self.glyph("n")
        return tall is not None and short is not None and tall.top > 1.1 * short.top

    @cached_property
    def monospaced(self) -> bool:
        narrow, wide = self.glyph("i"), self.glyph("W")
        return narrow is not None and wide is not None and narrow.advance == wide.advance

    @cached_property
    def code_points(self) -> frozenset[int]:
        try:
            with TTFont(self.path, fontNumber=0, lazy=True) as font:
                return frozenset(font.getBestCmap() or ())
        except (TTLibError, OSError) as error:
            raise InputError(f"{self.path}: not a font that can be read") from error

    def bitmaps(self, rows: int, hinted: bool) -> Callable[[str], Glyph | None]:
        """Gives glyphs of 0s and 1s whose capitals are ``rows`` high."""
        face = self._face.font_variant(size=self._face.size * rows / CAP_HEIGHT)

        def bitmap(character: str) -> Glyph | None:
            glyph = self._drawn(face, character, "1" if hinted else "L")
            return glyph and glyph._replace(mask=glyph.mask > 100)

        return bitmap

    @cached_property
    def _face(self) -> ImageFont.FreeTypeFont:
        latin = ord("H") in self.code_points
        face = ImageFont.truetype(self.path, 100, layout_engine=ImageFont.Layout.BASIC)
        cap_height = -face.getbbox("H", anchor="ls")[1] if latin else 72
        return face.font_variant(size=100 * CAP_HEIGHT / float(np.clip(cap_height, 40, 100)))

    def _render(self, character: str) -> Glyph | None:
        return self._drawn(self._face, character, "L")

    def _drawn(self, face: ImageFont.FreeTypeFont, character: str, mode: str) -> Glyph | None:
        if ord(character) not in self.code_points:
            return None
        left, top, right, bottom = map(int, face.getbbox(character, mode, anchor="ls"))
        image = Image.new("L", (right - left, bottom - top))
        draw = ImageDraw.Draw(image)
        draw.fontmode = mode
        draw.text((-left, -top), character, 255, face, anchor="ls")
        ink = image.getbbox()
        if ink is None:
            return None
        mask = np.asarray(image.crop(ink))
        mask = (mask * (255 / mask.max())).astype(np.uint8)  # A hairline would be faint.
        return Glyph(mask, left + ink[0], top + ink[1], face.getlength(character, mode))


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
        # Faces for running text come in several weights and slants; ornamental ones seldom do.
        self._text_families = [each for each in self._families if len(each) > 3] or self._families
        self._having: dict[str, list[Font]] = {}

    def any(self, rng: Rng) -> Font:
        return pick(rng, pick(rng, self._families))

    def text(self, rng: Rng) -> Font:
        """A font for running text, and mostly an upright one."""
        family = pick(rng, self._text_families)
        return min(pick(rng, family), pick(rng, family), key=_is_slanted)

    def monospaced(self, rng: Rng) -> Font:
        return min(map(partial(pick, rng), [self._monospaced] * 3), key=_is_slanted)

    def having(self, rng: Rng, character: str) -> Font | None:
        """A font that has ``character``, or None if there is none."""
        if character not in self._having:
            fonts = (family[0] for family in self._families)
            self._having[character] = [f for f in fonts if ord(character) in f.code_points]
        return pick(rng, self._having[character] or [None])

    @cached_property
    def _monospaced(self) -> list[Font]:
        likely = (f for family in self._families for f in family[:4])
        return [font for font in likely if font.monospaced] or self._text_families[0]


def _is_slanted(font: Font) -> bool:
    return any(style in font.path.name.lower() for style in ("italic", "oblique"))
