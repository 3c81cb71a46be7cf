"""Puts a photo's words in the order in which a person would read them. See docs/layout.md."""

from collections.abc import Iterator

import numpy as np

from ..words import Words
from .columns import column_breaks
from .frames import by_direction, rectified
from .phrases import Phrases, find_phrases
from .rows import Row, into_rows, paragraphs


def in_reading_order(words: Words) -> Words:
    """``words`` in reading order, with their ``lines`` and ``blocks`` numbered from 0."""
    if len(words) == 0:
        return words
    blocks = (block for group in by_direction(find_phrases(words)) for block in _blocks(group))
    lines = ((block, line) for block, own in enumerate(blocks) for line in own)
    places = [(word, line, block) for line, (block, own) in enumerate(lines) for word in own]
    order, line_numbers, block_numbers = np.array(places).T.copy()
    words = words[order]
    words.lines, words.blocks = line_numbers, block_numbers
    return words


def _blocks(phrases: Phrases) -> Iterator[list[list[int]]]:
    """Each block's lines of words, for ``phrases`` that run one way."""
    rows, start = into_rows(rectified(phrases)), 0

    def read_across(rows: list[Row]) -> Iterator[list[list[int]]]:
        for block in paragraphs(rows):
            yield [[word for cell in row for word in phrases.words[cell.phrase]] for row in block]

    for gutter in column_breaks(rows):
        yield from read_across(rows[start : gutter.start])
        # Each side may be a sign of its own, with its own tilt.
        for side in (gutter.before, gutter.after):
            yield from _blocks(phrases[np.array([cell.phrase for row in side for cell in row])])
        start = gutter.stop
    yield from read_across(rows[start:])
