from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...errors import InputError
from ...files import StrPath
from ...structures import LATIN
from ..chance import Rng, log_uniform, pick, pick_weighted
from ..coco import Record, make_annotation
from .backgrounds import Backgrounds
from .finishes import OPAQUE_FINISHES, paint_words
from .fonts import CAP_HEIGHT, FontLibrary
from .kinds import KINDS, Finish
from .layout import Word, lay_out
from .paint import draw_clutter, draw_ornament
from .vocabulary import Vocabulary, WordSource
from .writer import Writer

# In pixels, the capitals of a scene's largest signs.
_MAX_CAP_HEIGHT = 64
# In capitals' heights: room round a sign for its plate and shadow.
_PADDING = 0.8


class _Sign(NamedTuple):
    kind: str
    words: list[Word]
    stacked: bool
    finish: Finish


class Generator:
    """
    Draws records that hold their own ``pixels``. The same ``rng`` state gives the same record.

    Each annotation also has its ``kind`` and ``char_boxes``: a quadrilateral of 8 numbers for each
    character.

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
        words: Sequence[WordSource] = (),
        backgrounds: Sequence[StrPath] = (),
        charset: str = LATIN,
        kinds: Sequence[str] = (),
    ) -> None:
        if unknown := set(kinds) - KINDS.keys():
            raise InputError(
                f"no such kind: {', '.join(sorted(unknown))}; choose from {', '.join(KINDS)}"
            )
        shares = {name: kind.share for name, kind in KINDS.items()}
        self.kinds = {name: float(kinds.count(name)) for name in kinds} or shares
        self.writer = Writer(FontLibrary(fonts), Vocabulary(words, charset), charset)
        self.backgrounds = Backgrounds(backgrounds)

    def scene(self, rng: Rng, shape: tuple[int, int] = (640, 640)) -> Record:
        """A picture of ``shape`` (height, width) with several signs, none over another."""
        picture = self.backgrounds.draw(rng, shape)
        draw_clutter(rng, picture, rng.poisson(2))
        taken = np.zeros(shape, np.uint8)
        annotations = []
        # The large signs first, while there is room.
        for size in sorted(rng.random(rng.integers(4, 10)), reverse=True):
            sign = self._sign(rng, max_lines=10, max_words=3)
            smallest = KINDS[sign.kind].min_cap_height
            extent = _move_to_origin(sign.words, 1)
            scale = min(
                smallest * (_MAX_CAP_HEIGHT / smallest) ** size / CAP_HEIGHT,
                rng.uniform(0.6, 0.98) * (shape[::-1] / extent).min(),
            )
            if scale * CAP_HEIGHT < smallest:
                continue
            width, height = _move_to_origin(sign.words, scale)
            corner = _claim_room(rng, taken, sign, (height, width), scale)
            if corner is not None:
                left, top = corner
                window = picture[top : top + height, left : left + width]
                paint_words(rng, window, sign.words, scale, sign.finish)
                annotations += _annotations(sign, corner)
        return _record(picture, annotations)

    def sign(self, rng: Rng, max_lines: int = 3, max_words: int = 3, small: bool = False) -> Record:
        """A picture just large enough for one sign. If ``small``, its letters may be few pixels."""
        sign = self._sign(rng, max_lines, max_words)
        smallest = KINDS[sign.kind].min_cap_height / CAP_HEIGHT
        scale = min(log_uniform(rng, smallest, 1.6), 1) if small else 1
        width, height = _move_to_origin(sign.words, scale)
        if sign.finish in OPAQUE_FINISHES:
            picture = np.empty((height, width, 3), np.uint8)
        else:
            picture = self.backgrounds.draw(rng, (height, width))
        paint_words(rng, picture, sign.words, scale, sign.finish)
        draw_clutter(rng, picture, rng.poisson(0.15 * (scale > 0.6)))
        return _record(picture, _annotations(sign, np.zeros(2)))

    def strip(self, rng: Rng) -> Record:
        """A picture of one word, or of two that cross."""
        return self.sign(rng, max_lines=1, max_words=1)

    def blank(self, rng: Rng, shape: tuple[int, int], margin: int) -> np.ndarray:
        """The pixels of what might be taken for a word that lies ``margin`` inside its edges."""
        picture = self.backgrounds.draw(rng, shape)
        if rng.random() < 0.6:
            draw_ornament(rng, picture, margin)
        return picture

    def _sign(self, rng: Rng, max_lines: int, max_words: int) -> _Sign:
        name = pick_weighted(rng, self.kinds)
        kind = KINDS[name]
        stacked = rng.random() < kind.stacked_share
        copy = self.writer.write(rng, kind, stacked, max_lines, max_words)
        return _Sign(name, lay_out(rng, copy, kind, stacked), stacked, pick(rng, kind.finishes))


def _move_to_origin(words: Sequence[Word], scale: float) -> np.ndarray:
    """Scale the words into a padded box at the origin, and return its (width, height)."""
    points = np.concatenate([word.points for word in words])
    low, padding = points.min(0), _PADDING * CAP_HEIGHT
    for word in words:
        word.points = (word.points - low + padding) * scale
    return ((np.ptp(points, axis=0) + 2 * padding) * scale).astype(int)


def _claim_room(
    rng: Rng, taken: np.ndarray, sign: _Sign, shape: tuple[int, int], scale: float
) -> np.ndarray | None:
    """A free (left, top) for a sign of ``shape``, which is then marked in ``taken``."""
    points = np.concatenate([word.boundary for word in sign.words]).astype(np.int32)
    outline = cv2.boxPoints(cv2.minAreaRect(points)).astype(np.int32)
    footprint = np.full(shape, sign.finish in OPAQUE_FINISHES, np.uint8)
    cv2.fillConvexPoly(footprint, outline, (1,))
    cv2.polylines(footprint, [outline], True, (1,), int(_PADDING * CAP_HEIGHT * scale) + 1)
    for top, left in rng.integers(np.subtract(taken.shape, shape) + 1, size=(20, 2)):
        window = taken[top : top + shape[0], left : left + shape[1]]
        if not (window & footprint).any():
            window |= footprint
            return np.array([left, top])
    return None


def _annotations(sign: _Sign, corner: np.ndarray) -> list[dict]:
    return [
        make_annotation(
            (word.boundary + corner).round(2),
            word.text,
            "stacked" if sign.stacked else "line",
            kind=sign.kind,
            char_boxes=(word.character_boxes + corner).round(2).reshape(-1, 8).tolist(),
        )
        for word in sign.words
        if word.text
    ]


def _record(picture: np.ndarray, annotations: list[dict]) -> Record:
    height, width = picture.shape[:2]
    return {"pixels": picture, "height": height, "width": width, "annotations": annotations}
