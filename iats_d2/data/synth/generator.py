from collections.abc import Sequence

import cv2
import numpy as np

from ...errors import InputError
from ...files import StrPath
from ...structures import PRINTABLE_ASCII
from ..coco import Record, make_annotation
from .backgrounds import Backgrounds
from .chance import Rng, log_uniform, pick_weighted
from .fonts import CAP_HEIGHT, FontLibrary
from .layout import KINDS, Spelling, Word, lay_out
from .paint import draw_clutter, draw_ornament, paint_sign
from .texts import CASES, Texts

# In pixels, the capitals of a scene's signs.
_CAP_HEIGHTS = (11, 64)
# In capitals' heights: room round a sign for its plate and shadow.
_PADDING = 0.8
_MAX_SPELLING_TRIES = 1000
_MAX_PHRASE_WORDS = 4


class Generator:
    """
    Draws records that hold their own ``pixels``. The same ``rng`` state gives the same record.

    Each annotation also has its ``kind`` and ``char_boxes``: a quadrilateral of 8 numbers for each
    character but the space.

    Args:
        fonts: font files or folders.
        words: word lists or datasets.
        backgrounds: photos, folders or datasets.
        kinds: names in ``KINDS``, each drawn as often as it is listed. By default, each
            has its own ``share``.
    """

    def __init__(
        self,
        fonts: Sequence[StrPath] = (),
        words: Sequence[StrPath] = (),
        backgrounds: Sequence[StrPath] = (),
        charset: str = PRINTABLE_ASCII,
        kinds: Sequence[str] = (),
    ) -> None:
        if unknown := set(kinds) - KINDS.keys():
            raise InputError(
                f"no such kind: {', '.join(sorted(unknown))}; choose from {', '.join(KINDS)}"
            )
        shares = {name: kind.share for name, kind in KINDS.items()}
        self.kinds = {name: float(kinds.count(name)) for name in kinds} or shares
        self.fonts = FontLibrary(fonts)
        self.texts = Texts(words, charset)
        self.backgrounds = Backgrounds(backgrounds)
        self._has_space = " " in charset

    def scene(self, rng: Rng, shape: tuple[int, int] = (640, 640)) -> Record:
        """A picture of ``shape`` (height, width) with several signs, none over another."""
        picture = self.backgrounds.draw(rng, shape)
        draw_clutter(rng, picture, rng.poisson(2))
        taken = np.zeros(shape, np.uint8)
        annotations = []
        # The large signs first, while there is room.
        heights = sorted(
            (log_uniform(rng, *_CAP_HEIGHTS) for _ in range(rng.integers(4, 10))), reverse=True
        )
        for height in heights:
            kind = pick_weighted(rng, self.kinds)
            words = lay_out(rng, self._write(rng, kind, max_lines=3, max_words=3), KINDS[kind])
            extent = _move_to_origin(words, 1)
            scale = min(height / CAP_HEIGHT, rng.uniform(0.55, 0.98) * (shape[::-1] / extent).min())
            if scale * CAP_HEIGHT < _CAP_HEIGHTS[0]:
                continue
            width, height = _move_to_origin(words, scale)
            corner = _claim_room(rng, taken, words, (height, width), scale)
            if corner is not None:
                left, top = corner
                paint_sign(rng, picture[top : top + height, left : left + width], words, scale)
                annotations += [_annotate(word, kind, corner) for word in words]
        return _record(picture, annotations)

    def sign(self, rng: Rng, max_lines: int = 2, max_words: int = 2) -> Record:
        """A picture just large enough for one sign, on which an annotation may be a phrase."""
        kind = pick_weighted(rng, self.kinds)
        lines = self._write(rng, kind, max_lines, max_words)
        if self._has_space and max_words > 1 and rng.random() < KINDS[kind].phrase_share:
            words = lines[0] + self._write(rng, kind, 1, 4)[0]
            lines[0] = [_joined(words[:_MAX_PHRASE_WORDS])]
        return self._close_up(rng, lines, kind)

    def strip(self, rng: Rng) -> Record:
        """A picture of one word, or of two that cross."""
        return self.sign(rng, max_lines=1, max_words=1)

    def run(self, rng: Rng) -> Record:
        """A picture of a lone or repeated character, of which signs have too few to teach."""
        return self._close_up(rng, self._write(rng, "lone", 1, 1), "lone")

    def blank(self, rng: Rng, shape: tuple[int, int], margin: int) -> np.ndarray:
        """The pixels of what might be taken for a word that lies ``margin`` inside its edges."""
        picture = self.backgrounds.draw(rng, shape)
        if rng.random() < 0.6:
            draw_ornament(rng, picture, margin)
        return picture

    def _close_up(self, rng: Rng, lines: Sequence[Sequence[Spelling]], kind: str) -> Record:
        words = lay_out(rng, lines, KINDS[kind])
        width, height = _move_to_origin(words, 1)
        picture = self.backgrounds.draw(rng, (height, width))
        paint_sign(rng, picture, words, 1)
        draw_clutter(rng, picture, rng.poisson(0.15))
        return _record(picture, [_annotate(word, kind, np.zeros(2)) for word in words])

    def _write(self, rng: Rng, name: str, max_lines: int, max_words: int) -> list[list[Spelling]]:
        kind, font, case = KINDS[name], self.fonts.pick(rng), pick_weighted(rng, CASES)
        if kind.stacked and rng.random() < 0.7:
            case = str.upper
        if kind.prose and rng.random() < 0.6:
            case = str

        def spell() -> Spelling:
            nonlocal font
            draw = self.texts.short if kind.prose and rng.random() < 0.5 else self.texts.draw
            for _ in range(_MAX_SPELLING_TRIES):
                text = self.texts.run(rng) if kind.lone else draw(rng, case)
                if font.capitals_only and self.texts.allows(text.upper()):
                    text = text.upper()
                glyphs = [font.glyph(character) for character in text]
                if not all(glyphs):
                    font = self.fonts.pick(rng)
                elif len(text) in kind.lengths:
                    return text, glyphs
            raise InputError("the fonts cannot draw the words: they lack the charset's characters")

        if kind.crossing:
            return [[spell()], [spell()]]
        if kind.stacked or kind.lone:
            return [[spell()]]
        fewest = 3 if kind.prose and max_words > 1 else 1
        return [
            [spell() for _ in range(rng.integers(max_words) + fewest)]
            for _ in range(rng.integers(max_lines) + 1)
        ]


def _joined(spellings: Sequence[Spelling]) -> Spelling:
    glyphs = [glyph for _, word in spellings for glyph in (*word, None)]
    return " ".join(text for text, _ in spellings), glyphs[:-1]


def _move_to_origin(words: Sequence[Word], scale: float) -> np.ndarray:
    """Scale the words into a padded box at the origin, and return its (width, height)."""
    points = np.concatenate([word.points for word in words])
    low, padding = points.min(0), _PADDING * CAP_HEIGHT
    for word in words:
        word.points = (word.points - low + padding) * scale
    return ((np.ptp(points, axis=0) + 2 * padding) * scale).astype(int)


def _claim_room(
    rng: Rng, taken: np.ndarray, words: Sequence[Word], shape: tuple[int, int], scale: float
) -> np.ndarray | None:
    """A free (left, top) for a sign of ``shape``, which is then marked in ``taken``."""
    points = np.concatenate([word.boundary for word in words]).astype(np.int32)
    outline = cv2.boxPoints(cv2.minAreaRect(points)).astype(np.int32)
    footprint = np.zeros(shape, np.uint8)
    cv2.fillConvexPoly(footprint, outline, (1,))
    cv2.polylines(footprint, [outline], True, (1,), int(_PADDING * CAP_HEIGHT * scale) + 1)
    for top, left in rng.integers(np.subtract(taken.shape, shape) + 1, size=(20, 2)):
        window = taken[top : top + shape[0], left : left + shape[1]]
        if not (window & footprint).any():
            window |= footprint
            return np.array([left, top])
    return None


def _annotate(word: Word, kind: str, corner: np.ndarray) -> dict:
    return make_annotation(
        (word.boundary + corner).round(2),
        word.text,
        "stacked" if KINDS[kind].stacked else "line",
        kind=kind,
        char_boxes=(word.character_boxes + corner).round(2).reshape(-1, 8).tolist(),
    )


def _record(picture: np.ndarray, annotations: list[dict]) -> Record:
    height, width = picture.shape[:2]
    return {"pixels": picture, "height": height, "width": width, "annotations": annotations}
