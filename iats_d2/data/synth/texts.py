"""What the generator writes: words, and the numbers, prices and codes that stand among them."""

import string
import unicodedata
from collections.abc import Callable, Sequence

from ...errors import InputError
from ...files import StrPath, read_text
from ..catalog import is_dataset, load_dataset
from ..coco import words_of
from .chance import Rng, pick, pick_weighted

CASES: dict[Callable[[str], str], float] = {str.upper: 0.52, str.capitalize: 0.28, str: 0.2}

# In a pattern, 9 is a digit, A a capital, a a small letter and W a word; the rest is itself.
_PATTERNS = (
    *("9", "9", "99", "99", "999", "9999", "9999", "99999", "A", "A", "a", "AA", "AAA", "&"),
    *("$9.99", "$99", "9.99", "99,999", "99%", "9:99", "99/99/9999", "#999", "No.99", "99th"),
    *("999-9999", "(999)", "999-999-9999", "+999999999999", "9999999999", "99-99", "99a", "9aa"),
    *("A9", "A999", "AA99", "AAA-9999", "AAAA9999999", "AA9999999999", "9A9A99A", "A.A.", "A&A"),
    *("W.com", "www.W.com", "W@W.org", "@W", "#W", "W_W", "https://www.W.com/W/W?id=9999"),
)
_PUNCTUATED = ("W.", "W.", "W,", "W!", "W's", "W's", "W:", "W?", "W-W", "(W)", '"W"', "W/W", "W;")
_SHORT_PATTERNS = ("9", "9", "99", "999", "A", "a", "aa", "aa", "aaa")
_LITTLE_WORDS = (
    *("a", "a", "a", "A", "I", "I", "&", "of", "to", "in", "is", "it", "at", "on", "by", "or"),
    *("an", "as", "we", "my", "no", "the", "and", "for"),
)
# Text that a reader must tell from a row of rings or bars.
_ORNAMENTAL = (*("0" * count for count in range(2, 9)), "OOO", "ooo", "II", "III", "III", "11111")


class Texts:
    """
    Args:
        sources: files of words, or datasets. Without any, words are made up from the charset.
    """

    def __init__(self, sources: Sequence[StrPath], charset: str) -> None:
        self._characters = [c for c in charset if not c.isspace()]
        self._allowed = frozenset(self._characters)
        self._letters = [c for c in charset if c.isalpha()] or self._characters
        if not self._characters:
            raise InputError("the charset has no character to draw")
        self._lists = [self._read_words(str(source)) for source in sources]
        # By the square root, a short list of apt words still counts beside a dictionary.
        self._list_weights = {index: len(words) ** 0.5 for index, words in enumerate(self._lists)}

    def draw(self, rng: Rng, case: Callable[[str], str]) -> str:
        """A text without spaces, within the charset, and in ``case`` if it is a word."""
        while True:
            choice = rng.random()
            if choice < 0.74:
                text = case(self._word(rng))
            elif choice < 0.81:
                text = case(self._fill(rng, pick(rng, _PUNCTUATED)))
            elif choice < 0.96:
                text = self._fill(rng, pick(rng, _PATTERNS))
            else:
                text = "".join(pick(rng, self._characters) for _ in range(rng.integers(2, 9)))
            if self.allows(text):
                return text

    def short(self, rng: Rng, case: Callable[[str], str]) -> str:
        """One of the little words that sentences are full of, and word lists are not."""
        made_up = self._fill(rng, pick(rng, _SHORT_PATTERNS))
        text = case(made_up if rng.random() < 0.5 else pick(rng, _LITTLE_WORDS))
        return text if self.allows(text) else self.draw(rng, case)[:2]

    def run(self, rng: Rng) -> str:
        """One character, alone or repeated: a digit as often as a capital."""
        if rng.random() < 0.35 and self.allows(text := pick(rng, _ORNAMENTAL)):
            return text
        wanted = pick(rng, (str.isdigit, str.isupper))
        character = pick(rng, list(filter(wanted, self._characters)) or self._characters)
        return character * pick(rng, (1, 1, 1, 1, 1, 1, 2, 3, 4, 6))

    def allows(self, text: str) -> bool:
        return self._allowed.issuperset(text)

    def _word(self, rng: Rng) -> str:
        if not self._lists or rng.random() < 0.08:
            return "".join(pick(rng, self._letters) for _ in range(rng.integers(2, 9))).lower()
        words = self._lists[pick_weighted(rng, self._list_weights)]
        # Signs use shorter words than dictionaries do.
        return min(pick(rng, words), pick(rng, words), key=len)

    def _fill(self, rng: Rng, pattern: str) -> str:
        choices = {"9": string.digits, "A": string.ascii_uppercase, "a": string.ascii_lowercase}
        return "".join(
            self._word(rng) if symbol == "W" else pick(rng, choices.get(symbol, symbol))
            for symbol in pattern
        )

    def _read_words(self, source: str) -> list[str]:
        if is_dataset(source):
            text = " ".join(a["text"] for r in load_dataset(source) for a in words_of(r))
        else:
            text = unicodedata.normalize("NFC", read_text(source))
        words = [w for w in text.split() if any(self.allows(case(w)) for case in CASES)]
        if not words:
            raise InputError(f"{source}: has no word that the charset can spell")
        return words
