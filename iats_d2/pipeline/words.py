"""The records that pass through the pipeline. Each holds columns with a row for each word."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..geometry.boundaries import Boundaries
from ..geometry.shapes import held_middles
from ..geometry.views import NUM_VIEWS

# The values of ``layouts`` index this.
LAYOUTS = ("line", "stacked")
STACKED = LAYOUTS.index("stacked")
# The values of VTI's ``pred_vertical`` index this.
VERTICAL_KINDS = (None, "top-to-bottom", "bottom-to-top", "stacked")


def objects(values: Iterable[Any]) -> np.ndarray:
    """A column of strings, or of arrays of any lengths."""
    return np.fromiter(values, object)


def lengths(texts: np.ndarray) -> np.ndarray:
    return np.fromiter(map(len, texts), int, len(texts))


class Columns:
    """A dataclass whose fields are indexed and joined together. A field may be None."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(None if each is None else each[rows] for each in vars(self).values()))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        def joined(*columns: Any) -> Any:
            if isinstance(columns[0], Boundaries):
                return Boundaries(np.concatenate([each.points for each in columns]))
            return None if columns[0] is None else np.concatenate(columns)

        return cls(*map(joined, *(vars(part).values() for part in parts)))


@dataclass
class Words(Columns):
    """
    Args:
        image_index: each word's photo in its batch.
        groups: what found it, such as one scale of one photo. Words of a group are no duplicates.
        alternatives: the text in another order that came close, or an empty one.
        lines: the number of its line, or of its row in a list or table.
        blocks: the number of its block, such as a column or a table.
        sure: until the calibration has its say, whether nothing speaks against the text.
        raw_texts: the texts before the caller's constraints, if there are any.
        extras: whatever else the detector says of each word, such as an R-CNN's ``Instances``.
    """

    boundaries: Boundaries
    scores: np.ndarray
    image_index: np.ndarray
    groups: np.ndarray
    texts: np.ndarray
    text_scores: np.ndarray
    layouts: np.ndarray
    alternatives: np.ndarray
    alternative_boundaries: Boundaries
    lines: np.ndarray
    blocks: np.ndarray
    sure: np.ndarray
    raw_texts: np.ndarray | None = None
    extras: Any = None

    @classmethod
    def unread(
        cls,
        boundaries: Boundaries,
        scores: np.ndarray | None = None,
        image_index: np.ndarray | None = None,
    ) -> Self:
        """Words without text. By default they are certain, and all in one photo."""
        count = len(boundaries)
        image_index = np.zeros(count, int) if image_index is None else image_index
        return cls(
            boundaries=boundaries,
            scores=np.ones(count, np.float32) if scores is None else scores,
            image_index=image_index,
            groups=image_index,
            texts=np.full(count, "", object),
            text_scores=np.zeros(count, np.float32),
            layouts=np.zeros(count, int),
            alternatives=np.full(count, "", object),
            alternative_boundaries=boundaries,
            lines=np.arange(count),
            blocks=np.zeros(count, int),
            sure=np.ones(count, bool),
        )

    def scaled(self, scales: np.ndarray) -> Self:
        """Multiply by (x, y) factors: (2,) for all words or (N, 2) for each."""
        scales = scales.astype(np.float32)
        return replace(
            self,
            boundaries=self.boundaries.scaled(scales),
            alternative_boundaries=self.alternative_boundaries.scaled(scales),
        )

    def shifted(self, x: float, y: float) -> Self:
        offset = np.array([x, y], np.float32)
        return replace(
            self,
            boundaries=Boundaries(self.boundaries.points + offset),
            alternative_boundaries=Boundaries(self.alternative_boundaries.points + offset),
        )

    def combined_scores(self) -> np.ndarray:
        """The detector's score times the reader's confidence in a character, or 0 for no text."""
        counts = lengths(self.texts)
        # A lone I shares its probability with l and 1, and is a word all the same.
        combined = self.scores * self.text_scores ** (1 / counts.clip(min=2)) * (counts > 0)
        return combined.astype(np.float32)

    def are_numbers(self) -> np.ndarray:
        """Whether each text holds a digit or a fraction."""
        return np.array([any(map(str.isnumeric, text)) for text in self.texts], bool)

    def middles_within(self, outer: "Words") -> np.ndarray:
        """Pairs (2, P) of an ``outer`` word and one of these whose middle it holds in its photo."""
        return held_middles(outer.boundaries, outer.image_index, self.boundaries, self.image_index)

    def whole_lines(self, threshold: float) -> Self:
        """The words that are alone on their line, with a combined score above ``threshold``."""
        alone = np.bincount(self.lines)[self.lines] == 1
        return self[alone & (self.combined_scores() > threshold)]

    def vertical_kinds(self) -> np.ndarray:
        """Indices into ``VERTICAL_KINDS``. Words within 45° of the vertical count as vertical."""
        angles = self.boundaries.angles()
        kinds = np.zeros(len(self), int)
        kinds[abs(angles + 90) < 45] = VERTICAL_KINDS.index("top-to-bottom")
        kinds[abs(angles - 90) < 45] = VERTICAL_KINDS.index("bottom-to-top")
        kinds[self.layouts == STACKED] = VERTICAL_KINDS.index("stacked")
        return kinds


@dataclass
class Readings(Columns):
    """
    What the reader makes of boundaries, each in its own order.

    Args:
        view_logits: (N, 8), of the view that would put each strip in order.
        places: for each text, how far along its boundary each character lies, from 0 to 1.
        word_likelihoods: for each text, the log-likelihood of each piece between its spaces.
    """

    texts: np.ndarray
    log_likelihoods: np.ndarray
    view_logits: np.ndarray
    layouts: np.ndarray
    places: np.ndarray
    word_likelihoods: np.ndarray

    @classmethod
    def in_order(cls, batches: Sequence[tuple[np.ndarray, Self]]) -> Self:
        """Joins batches, each of which is some words' indices and their readings."""
        if not batches:
            none = objects(())
            return cls(none, np.zeros(0), np.zeros((0, NUM_VIEWS)), np.zeros(0, int), none, none)
        rows, readings = zip(*batches, strict=True)
        return cls.concatenate(readings)[np.concatenate(rows).argsort()]


# The read stage: takes each word's image index, its boundary, and the only characters to write.
type Read = Callable[[np.ndarray, Boundaries, str | None], Readings]
