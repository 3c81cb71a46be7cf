"""Writes the lines of one sign, and chooses the glyphs that spell them."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ...characters import LOOK_ALIKES
from ...errors import InputError
from ...structures import UNKNOWN_CHARACTER
from ..chance import Rng, pick, pick_weighted
from .displays import DotFace, SegmentFace
from .fonts import Face, FontLibrary, Glyph
from .grammar import RULES, expand
from .kinds import Kind
from .vocabulary import Vocabulary

_CASES: dict[Callable[[str], str], float] = {str.upper: 0.5, str.capitalize: 0.3, str: 0.2}
_PRINT_CASES: dict[Callable[[str], str], float] = {str.upper: 0.25, str.capitalize: 0.4, str: 0.35}
_MAX_TRIES = 1000
# Dashes and the minus sign are read as a hyphen.
_DASHES = ("-", "-", "-", "-", "\u2013", "\u2212")
# The letters of other scripts. Arabic's are the forms that join up when they are set one by one.
_SCRIPTS = {
    "Greek capitals": range(0x391, 0x3AA),
    "Greek": range(0x3B1, 0x3CA),
    "Cyrillic capitals": range(0x410, 0x430),
    "Cyrillic": range(0x430, 0x450),
    "Hebrew": range(0x5D0, 0x5EB),
    "Arabic": range(0xFE8F, 0xFEF5),
    "Devanagari": range(0x915, 0x93A),
    "Thai": range(0xE01, 0xE2F),
    "Kana": range(0x3042, 0x30F7),
    "Han": range(0x4E00, 0x9FA0),
    "Hangul": range(0xAC00, 0xD7A4),
}


class Spelling(NamedTuple):
    """A word, or without a ``text`` a row of glyphs that is no word, such as a line of dashes."""

    text: str
    glyphs: Sequence[Glyph]


class Copy(NamedTuple):
    """A sign's ``lines``, each a list of cells of words, and the width of its face's space."""

    lines: list[list[list[Spelling]]]
    space: float


class Writer:
    """
    Characters outside ``charset`` are drawn only if it holds ``UNKNOWN_CHARACTER``, which is then
    their label.
    """

    def __init__(self, fonts: FontLibrary, vocabulary: Vocabulary, charset: str) -> None:
        self._fonts = fonts
        self._vocabulary = vocabulary
        self._marks_unknown = UNKNOWN_CHARACTER in charset

    def write(self, rng: Rng, kind: Kind, stacked: bool, max_lines: int, max_words: int) -> Copy:
        """``max_words`` limits a line of loose words. If it is 1, it limits a rule's line too."""
        face = self._face(rng, kind)
        case = pick_weighted(rng, _CASES if kind.gaps else _PRINT_CASES)
        if (stacked and rng.random() < 0.7) or face.capitals_only:
            case = str.upper
        # Some notices and many receipts are in capitals throughout.
        shouted = case is str.upper and rng.random() < (0.8 if kind.gaps else 0.6)
        spell = partial(self._spell, rng, face, shouted, pick(rng, _DASHES))
        text_of = partial(expand, rng, words=self._words(rng, case))
        template = pick(rng, RULES[kind.rule]) if kind.same_rows else f"{{{kind.rule}}}"

        def line() -> list[list[Spelling]]:
            for attempt in range(_MAX_TRIES):
                count = 1 if stacked or kind.crossing else rng.integers(max_words) + 1
                # A small charset may have none of a rule's characters.
                ruled = kind.rule and attempt < _MAX_TRIES // 10
                text = text_of(template if ruled else "{sign_word} " * count)
                cells = [
                    [word for word in map(spell, cell.split()) if word and fits(word)]
                    for cell in text.split("\t")
                ]
                if cells := list(filter(None, cells)):
                    alone = max_words == 1 or kind.crossing or (stacked and not kind.rule)
                    return [[pick(rng, cells[-1])]] if alone else cells
            raise InputError("the fonts cannot draw the words: they lack the charset's characters")

        def fits(word: Spelling) -> bool:
            return len(word.text) in kind.lengths

        count = 2 if kind.crossing else rng.integers(min(max_lines, kind.max_lines)) + 1
        lines = [line() for _ in range(count)]
        separator = face.glyph(pick(rng, "---=*._"))
        if kind.rule == "receipt" and separator and count > 2 and rng.random() < 0.6:
            row = Spelling("", [separator] * int(rng.integers(8, 26)))
            lines.insert(rng.integers(count), [[row]])
        if kind.rule == "container":
            for (words,) in lines:
                _box_check_digit(rng, words)
        return Copy(lines, face.space)

    def _face(self, rng: Rng, kind: Kind) -> Face:
        match pick(rng, kind.typefaces):
            case "segments":
                return SegmentFace(rng)
            case "dots":
                return DotFace(rng, pick(rng, (self._fonts.monospaced, self._fonts.text))(rng))
            case "monospaced":
                return self._fonts.monospaced(rng)
            case "text":
                return self._fonts.text(rng)
        return self._fonts.any(rng)

    def _words(self, rng: Rng, case: Callable[[str], str]) -> dict[str, Callable[[], str]]:
        vocabulary, script = self._vocabulary, pick(rng, list(_SCRIPTS.values()))
        return {
            "word": lambda: vocabulary.word(rng).lower(),
            "short": lambda: vocabulary.word(rng).lower()[: rng.integers(1, 3)],
            "Word": lambda: vocabulary.word(rng).capitalize(),
            "cased": lambda: case(vocabulary.word(rng)),
            "characters": partial(vocabulary.characters, rng),
            "misspelt": partial(vocabulary.misspelt, rng),
            "run": partial(vocabulary.run, rng),
            "foreign": partial(self._foreign_word, rng, script),
        }

    def _foreign_word(self, rng: Rng, script: range) -> str:
        font = self._fonts.having(rng, chr(script.start))
        drawn = (chr(pick(rng, script)) for _ in range(40))
        letters = [c for c in drawn if font and ord(c) in font.code_points and c.isalpha()]
        word = "".join(letters[: rng.integers(2, 9)])
        # A word of nothing but Latin shapes is Latin to any reader.
        return "" if LOOK_ALIKES.keys() >= set(word) else word

    def _spell(self, rng: Rng, face: Face, shouted: bool, dash: str, text: str) -> Spelling | None:
        allows = self._vocabulary.allows
        if shouted or face.capitals_only:
            text = "".join(c.upper() if allows(c.upper()) else c for c in text)
        text = unicodedata.normalize("NFC", text)
        label = (
            text if allows(text) else "".join(c if allows(c) else UNKNOWN_CHARACTER for c in text)
        )
        if label != text and not self._marks_unknown:
            return None
        if not all(map(face.glyph, text)):
            font = self._fonts.having(rng, max(text))
            if font is None or not all(map(font.glyph, text)):
                return None
            if font.capitals_only and label != label.upper():
                return None
            face = font
        glyphs = map(face.glyph, text.replace("-", dash) if face.glyph(dash) else text)
        return Spelling(label, list(filter(None, glyphs)))


def _box_check_digit(rng: Rng, words: list[Spelling]) -> None:
    text, glyphs = words[-1]
    if re.search(r"^\d$|\d{7}$", text) and rng.random() < 0.8:
        boxed = glyphs[-1].boxed(int(rng.integers(1, 4)), filled=rng.random() < 0.1)
        words[-1] = Spelling(text, [*glyphs[:-1], boxed])
