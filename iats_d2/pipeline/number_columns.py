"""Reads numbers one above another, which the detector often outlines as one stacked word."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import shapely

from ..geometry.arrays import as_complex, dot
from ..geometry.boundaries import Boundaries
from .words import STACKED, Words, lengths

_NUMBER = re.compile(r"[^\w.,]?\d+([.,:]\d+)*[^\w.,]?")
# In text heights: the least height and greatest width of a column of numbers, and the step down it.
_MIN_COLUMN, _MAX_NUMBER, _ROW_STEP = 2.0, 6.0, 0.2
# So many of the nearest words, if as even in height as print, give a column's rows their shape.
_GUIDES, _MAX_UNEVENNESS = 3, 1.5
# The detector is as sure of a column of numbers as of any word. Fainter finds only cost time.
_MIN_COLUMN_SCORE = 0.9


def with_columns_of_numbers(
    words: Words,
    detections: Words,
    read: Callable[[Words], Words],
    overrun: float,
    threshold: float,
) -> Words:
    """``words``, and numbers one above another that the detector took for one stacked word."""
    legible = words[words.combined_scores() > threshold]
    lost = detections.scores > _MIN_COLUMN_SCORE
    outer, inner = legible.middles_within(detections)
    lost[outer[detections.groups[outer] == legible.groups[inner]]] = False
    for rows in _possible_rows(detections[lost], legible, overrun):
        # Most are no column of numbers, as a few strips show.
        if not _are_column(_numbers_in(rows[np.arange(1, len(rows), 3)], read, threshold)):
            continue
        if not _are_column(numbers := _agreed(_numbers_in(rows, read, threshold))):
            continue
        # Each in a group of its own, so that pieces and other readings of it count as duplicates.
        numbers.groups = words.groups.max() + 1 + np.arange(len(numbers))
        numbers.lines = words.lines.max() + 1 + np.arange(len(numbers))
        words = Words.concatenate([words, numbers])
    return words


def _possible_rows(lost: Words, legible: Words, overrun: float) -> Iterator[Words]:
    """For each ``lost`` detection that is high enough for several rows, strips at every level."""
    if len(lost) == 0:
        return
    guides = legible[(lengths(legible.texts) > 2) & (legible.layouts != STACKED)]
    middles, chords = map(as_complex, (guides.boundaries.middles(), guides.boundaries.directions()))
    heights, downs = guides.boundaries.heights(), np.where(guides.boundaries.mirrored(), -1j, 1j)
    for index, outline in enumerate(as_complex(lost.boundaries.points)):
        own = np.flatnonzero(guides.image_index == (photo := lost.image_index[index]))
        near = own[abs(middles[own] - outline.mean()).argsort()[:_GUIDES]]
        if len(near) == 0 or heights[near].max() > _MAX_UNEVENNESS * heights[near].min():
            continue
        # Halfway between the guides' direction and square to the column, as each is a little off.
        along, own_axis = chords[near].sum(), complex(*lost.boundaries[index].directions()[0])
        angle = np.angle(along) + np.angle((own_axis * along.conj()) ** 4) / 8
        unit = np.median(heights[near]) * np.exp(1j * angle)
        x, y = (outline / unit).real, (outline / unit).imag
        if np.ptp(y) < _MIN_COLUMN or np.ptp(x) > _MAX_NUMBER:
            continue
        levels = np.arange(y.min() + _ROW_STEP, y.max() - _ROW_STEP, _ROW_STEP)
        rows = lost[np.full(len(levels), index)]
        rows.boundaries = Boundaries.from_rectangles(
            unit * ((x.min() + x.max()) / 2 + 1j * levels),
            unit * (np.ptp(x) + 2 * overrun),
            unit * downs[near[0]],
            len(outline),
        )
        rows.lines = np.arange(len(rows))
        # The column may be only one end of numbers whose other end was read alone.
        reaches = shapely.linestrings(rows.boundaries.extended(np.ones((1, 2))).centre_lines())
        beside = shapely.polygons(legible.boundaries.points[legible.image_index == photo])
        rows.sure[shapely.STRtree(beside).query(reaches, "intersects")[0]] = False
        yield rows


def _numbers_in(rows: Words, read: Callable[[Words], Words], threshold: float) -> Words:
    """The strips that hold just one legible number, which runs their own way."""
    words = read(rows).whole_lines(threshold)
    forwards = dot(words.boundaries.directions(), rows.boundaries[:1].directions()) > 0.5**0.5
    numeric = np.array([bool(_NUMBER.fullmatch(text)) for text in words.texts], bool)
    return words[forwards & numeric]


def _are_column(numbers: Words) -> bool:
    """Single digits are one stacked number after all."""
    return bool((lengths(numbers.texts) > 1).any())


def _agreed(words: Words) -> Words:
    """The middle of each run of strips that read alike, as those that cut a row seldom do."""
    alike = (words.texts[1:] == words.texts[:-1]) & (np.diff(words.lines) == 1)
    runs = np.split(np.arange(len(words)), np.flatnonzero(~alike) + 1)
    return words[np.array([run[len(run) // 2] for run in runs if len(run) > 1], int)]
