"""The words that the generator writes, from lists or made up."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from ...errors import InputError
from ...files import StrPath, read_text
from ...structures import UNKNOWN_CHARACTER
from ..catalog import is_dataset, load_labels
from ..chance import Rng, pick, pick_weighted
from ..coco import words_of

WordSource = StrPath | list[str]

_MADE_UP_SHARE = 0.07
# Text that a reader must tell from a row of rings or bars.
_ORNAMENTAL = (
    *("0" * count for count in range(2, 9)),
    *("OO", "OOO", "OOO", "ooo", "I", "I", "I", "I", "1", "II", "III", "III", "11111"),
)
_DIGITS_LIKE_LETTERS = dict(zip("ILOSBZGEAT", "1105826347", strict=True))


class Vocabulary:
    """
    Args:
        sources: lists or files of words, or datasets. Without any, words are made up.
    """

    def __init__(self, sources: Sequence[WordSource], charset: str) -> None:
        self._characters = [c for c in charset if not c.isspace() and c != UNKNOWN_CHARACTER]
        if not self._characters:
            raise InputError("the charset has no character to draw")
        self._allowed = frozenset(self._characters)
        self._lists = [
            each if isinstance(each, list) else self._read_words(str(each)) for each in sources
        ]
        # By the square root, a short list of apt words still counts beside a dictionary.
        self._list_weights = {index: len(words) ** 0.5 for index, words in enumerate(self._lists)}
        letters = [c for c in self._characters if c.isalpha()] or self._characters
        counts = Counter("".join(word for words in self._lists for word in words).lower())
        counts = counts or Counter(100 * [c for c in letters if c.isascii()])
        # Made-up words look somewhat like the lists', and still show every letter.
        self._letters = [c for c in letters for _ in range(round((1 + counts[c.lower()]) ** 0.4))]

    def allows(self, text: str) -> bool:
        return self._allowed.issuperset(text)

    def word(self, rng: Rng) -> str:
        if not self._lists or rng.random() < _MADE_UP_SHARE:
            made_up = "".join(pick(rng, self._letters) for _ in range(rng.integers(2, 9)))
            return made_up.lower() if self.allows(made_up.lower()) else made_up
        words = self._lists[pick_weighted(rng, self._list_weights)]
        # Signs use shorter words than dictionaries do.
        return min(pick(rng, words), pick(rng, words), key=len if rng.random() < 0.5 else bool)

    def characters(self, rng: Rng) -> str:
        """A few of any of the charset's characters, so that none goes unseen."""
        pool = pick(rng, (self._characters, [c for c in self._characters if not c.isalpha()]))
        return "".join(pick(rng, pool or self._characters) for _ in range(rng.integers(1, 7)))

    def misspelt(self, rng: Rng) -> str:
        """A code that is a word but for one digit, as M1LK is."""
        word = self.word(rng).upper()[:7]
        alike = [place for place, letter in enumerate(word) if letter in "ILOSB"]
        place = pick(rng, alike if alike and rng.random() < 0.7 else range(len(word)))
        digit = _DIGITS_LIKE_LETTERS.get(word[place], str(rng.integers(10)))
        return word[:place] + digit + word[place + 1 :]

    def run(self, rng: Rng) -> str:
        """One character, alone or repeated: a digit as often as a capital."""
        if rng.random() < 0.25 and self.allows(text := pick(rng, _ORNAMENTAL)):
            return text
        digits = [c for c in self._characters if c.isdecimal()]
        capitals = [c for c in self._letters if c.isupper() and (c.isascii() or not digits)]
        character = pick(rng, pick(rng, (digits, sorted(set(capitals)))) or self._letters)
        return character * pick(rng, (1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 4, 6))

    def _read_words(self, source: str) -> list[str]:
        if is_dataset(source):
            text = " ".join(a["text"] for r in load_labels(source) for a in words_of(r))
        else:
            # What follows a tab is a count.
            text = re.sub("\t.*", "", unicodedata.normalize("NFC", read_text(source)))
        words = [w for w in text.split() if any(map(self.allows, (w, w.upper(), w.capitalize())))]
        if not words:
            raise InputError(f"{source}: has no word that the charset can spell")
        return words
