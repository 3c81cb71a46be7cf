"""Typefaces that are built from segments or dots, as displays and date stamps are."""

from collections.abc import Callable

import cv2
import numpy as np

from ..chance import Rng, pick
from .fonts import CAP_HEIGHT, Face, Font, Glyph

# Shapes are drawn this many times as large, and then reduced.
_ZOOM = 3


def _table(entries: str) -> dict[str, str]:
    return {entry[0]: entry[2:] for entry in entries.split()}


# The lit segments: a is the top, b to f go round clockwise, and g is the middle.
_SEGMENTS = _table(
    "0=abcdef 1=bc 2=abdeg 3=abcdg 4=bcfg 5=acdfg 6=acdefg 7=abc 8=abcdefg 9=abcdfg "
    "-=g °=abfg C=adef F=aefg"
)
_OTHER_FORMS = {"6": ("cdefg", 0.15), "7": ("abcf", 0.4), "9": ("abcfg", 0.2)}
# Each segment's ends, in the digit's widths and heights.
_SEGMENT_ENDS = {
    "a": (0, 0, 1, 0),
    "b": (1, 0, 1, 0.5),
    "c": (1, 0.5, 1, 1),
    "d": (0, 1, 1, 1),
    "e": (0, 0.5, 0, 1),
    "f": (0, 0, 0, 0.5),
    "g": (0, 0.5, 1, 0.5),
}

# Five by seven dots: each row is a digit in base 32.
_DOT_ROWS = _table(
    "0=ehjlphe 1=4c4444e 2=eh1248v 3=v2421he 4=26aiv22 5=vgu11he 6=68guhhe 7=v124888 "
    "8=ehhehhe 9=ehhf12c A=ehhvhhh B=uhhuhhu C=ehggghe D=sihhhis E=vgguggv F=vgguggg "
    "G=ehgnhhf H=hhhvhhh I=e44444e J=72222ic K=hikokih L=ggggggv M=hrllhhh N=hhpljhh "
    "O=ehhhhhe P=uhhuggg Q=ehhhlid R=uhhukih S=fgge11u T=v444444 U=hhhhhhe V=hhhhha4 "
    "W=hhhllla X=hha4ahh Y=hhha444 Z=v1248gv .=00000cc ,=0000c48 :=0cc0cc0 -=000v000 "
    "/=01248g0 %=op248j3 $=4fke5u4 (=2488842 )=8422248 #=aavavaa *=04lel40 +=044v440"
)


def _reduced(canvas: np.ndarray, baseline: float, advance: float, left: float = 0) -> Glyph | None:
    """The glyph that was drawn at ``_ZOOM`` times its size. The lengths are the canvas's."""
    mask = cv2.resize(canvas, None, fx=1 / _ZOOM, fy=1 / _ZOOM, interpolation=cv2.INTER_AREA)
    x, y, width, height = cv2.boundingRect(mask)
    if not width:
        return None
    mask = mask[y : y + height, x : x + width]
    return Glyph(mask, x + left / _ZOOM, y - baseline / _ZOOM, advance / _ZOOM)


class SegmentFace(Face):
    """Seven segments of a random shape. The unlit ones may show faintly."""

    capitals_only = True

    def __init__(self, rng: Rng) -> None:
        super().__init__()
        self._height = CAP_HEIGHT * _ZOOM
        self._stroke = self._height * rng.uniform(0.05, 0.17)
        self._width = self._height * rng.uniform(0.45, 0.65)
        self._spacing = self._stroke + self._height * rng.uniform(0.08, 0.24)
        self._joint = self._height * rng.uniform(0, 0.035)
        self._tip = pick(rng, (0.5, 0.5, 0.3, 1.0)) * self._stroke
        self._slant = pick(rng, (0, rng.uniform(0.04, 0.2)))
        self._unlit = int(rng.uniform(5, 45)) * (rng.random() < 0.3)
        self._point_has_room = rng.random() < 0.3
        self._lit = _SEGMENTS | {c: lit for c, (lit, p) in _OTHER_FORMS.items() if rng.random() < p}
        self.space = (self._width + self._spacing) / _ZOOM

    def _render(self, character: str) -> Glyph | None:
        height, stroke = self._height, self._stroke
        canvas = np.zeros((height + _ZOOM, 2 * height), np.uint8)
        advance, left = self._width + self._spacing, 0.0
        if character in ".:":
            radius = max(0.55 * stroke, 0.045 * height)
            for y in (height - radius,) if character == "." else (0.3 * height, 0.7 * height):
                centre = round(radius + self._slant * (height - y)), round(y)
                cv2.circle(canvas, centre, round(radius), (255,), -1)
            advance = 3 * radius * (character == ":" or self._point_has_room)
            left = (advance - self._spacing) / 2 - radius
        elif character in self._lit:
            for name, ends in _SEGMENT_ENDS.items():
                shade = 255 if name in self._lit[character] else self._unlit
                if shade:
                    cv2.fillConvexPoly(canvas, self._segment(ends), (shade,))
        return _reduced(canvas, height, advance, left)

    def _segment(self, ends: tuple[float, ...]) -> np.ndarray:
        stroke = self._stroke
        size = np.array([self._width, self._height]) - stroke
        start, end = (np.reshape(ends, (2, 2)) * size + stroke / 2) @ [1, 1j]
        along = (end - start) / abs(end - start)
        start, end = start + self._joint * along, end - self._joint * along
        tip, side = self._tip * along, 0.5j * stroke * along
        points = np.array(
            [start, start + tip + side, end - tip + side, end, end - tip - side, start + tip - side]
        )
        x = points.real + self._slant * (self._height - points.imag)
        return np.column_stack([x, points.imag]).round().astype(np.int32)


class DotFace(Face):
    """Dots on a grid: the classic five by seven, or a ``font`` at a few rows of dots."""

    def __init__(self, rng: Rng, font: Font) -> None:
        super().__init__()
        classic = rng.random() < 0.4
        rows = 7 if classic else int(rng.integers(7, 14))
        self._dots: Callable[[str], Glyph | None] = (
            _five_by_seven if classic else font.bitmaps(rows, hinted=rng.random() < 0.6)
        )
        self.capitals_only = classic or font.capitals_only
        self._pitch = round(CAP_HEIGHT * _ZOOM / rows)
        self._dot = np.zeros((2 * self._pitch,) * 2, np.uint8)
        radius = round(self._pitch * rng.uniform(0.28, 0.62))
        if rng.random() < 0.7:
            cv2.circle(self._dot, (self._pitch,) * 2, radius, (255,), -1)
        else:
            square = slice(self._pitch - radius, self._pitch + radius)
            self._dot[square, square] = 255
        self.space = 6 / 7 * CAP_HEIGHT if classic else font.space

    def _render(self, character: str) -> Glyph | None:
        if (dots := self._dots(character)) is None:
            return None
        pitch = self._pitch
        canvas = np.zeros(pitch * (np.array(dots.mask.shape) + 1), np.uint8)
        for y, x in (pitch * np.argwhere(dots.mask)).tolist():
            canvas[y : y + 2 * pitch, x : x + 2 * pitch] |= self._dot
        baseline, left = pitch * (0.5 - dots.top), pitch * (dots.left - 0.5)
        return _reduced(canvas, baseline, pitch * dots.advance, left)


def _five_by_seven(character: str) -> Glyph | None:
    if character not in _DOT_ROWS:
        return None
    rows = np.array([int(row, 32) for row in _DOT_ROWS[character]])
    return Glyph(rows[:, None] >> np.arange(4, -1, -1) & 1, 0, -7, 6)
