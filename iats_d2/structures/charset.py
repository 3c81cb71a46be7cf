import unicodedata

import torch
from torch import Tensor

from ..errors import InputError
from ..geometry.arrays import to_numpy
from ..pipeline.decoding import texts_of
from .transcripts import Transcripts


class Charset:
    """Maps characters to a recogniser's classes. Class 0 is CTC's blank, or the end of a word."""

    UNKNOWN = -1

    def __init__(self, characters: str) -> None:
        repeated = sorted({c for c in characters if characters.count(c) > 1})
        if repeated:
            raise InputError(f"the charset lists {''.join(repeated)!r} more than once")
        if not characters:
            raise InputError("the charset is empty")
        self.characters = characters
        self._code_points = torch.tensor([0, *map(ord, characters)], dtype=torch.int32)
        # One entry past the largest code point stands for all that are larger.
        self._classes = torch.full((int(self._code_points.max()) + 2,), self.UNKNOWN)
        self._classes[self._code_points] = torch.arange(self.num_classes)
        self._loose_classes = torch.tensor([0, *map(self._loose_class, characters)])

    @property
    def num_classes(self) -> int:
        return len(self.characters) + 1

    def loose_classes(self) -> Tensor:
        """For each class, what a careless label has for it: no accent, and 0 for a mark."""
        return self._loose_classes

    def _loose_class(self, character: str) -> int:
        if not character.isalnum() and not character.isspace():
            return 0
        base = unicodedata.normalize("NFD", character)[0]
        return 1 + self.characters.index(base if base in self.characters else character)

    def encode(self, transcripts: Transcripts) -> Tensor:
        """Classes (N, L), padded with 0, and ``UNKNOWN`` for characters outside the charset."""
        classes = self._classes.to(transcripts.device)
        return classes[transcripts.tensor.clamp(max=len(classes) - 1)]

    def decode(self, classes: Tensor) -> Transcripts:
        texts = texts_of(self.characters, to_numpy(classes))
        return Transcripts.from_texts(texts).to(classes.device)
