"""
Reads detections a line at a time, and cuts each line into words at the spaces that were read.

A detector of words drops signs and full stops, breaks numbers and joins close words. The reader,
which sees the whole line and a little past its ends, sets all of that right.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np
import shapely

from ..geometry.arrays import dot, normalize
from ..geometry.boundaries import Boundaries
from ..geometry.neighbours import Reach, chains, envelope, possible_links
from ..geometry.views import HALF_TURN, NEAR_SQUARE_ASPECT, NUM_VIEWS, SWAPPED, TRANSPOSED
from .settings import LineLimits
from .words import STACKED, Words, lengths

# In heights: how far the next word of a line may start behind an end, and beside it.
_MAX_OVERLAP, _MAX_DRIFT = 0.4, 0.4
_MAX_HEIGHT_RATIO = 2.0
# In a word's heights: what lies this near its end, and is no longer than this, is one character.
_THIN_REACH, _THIN_LENGTH = 1.3, 1.3
# The dots that lead from an item to its price are no word.
_LEADERS = re.compile(r"\.{2,}")
_NUMBER = re.compile(r"[^\w.,]?\d+([.,:]\d+)*[^\w.,]?")
# In text heights: the least height and greatest width of a column of numbers, and the step down it.
_MIN_COLUMN, _MAX_NUMBER, _ROW_STEP = 2.0, 6.0, 0.2
# So many of the nearest words, if as even in height as print, give a column's rows their shape.
_GUIDES, _MAX_UNEVENNESS = 3, 1.5
# The detector is as sure of a column of numbers as of any word. Fainter finds only cost time.
_MIN_COLUMN_SCORE = 0.9


def read_in_lines(
    detections: Words, read: Callable[[Words], Words], limits: LineLimits, threshold: float = 0
) -> Words:
    """
    Args:
        detections: with boundaries in any order. Only those of one group share a line.
        read: reads words, and splits them at their spaces.
        threshold: the combined score above which a word is legible. A detection on which its
            line has no such word is read again alone, as it may stand another way. If it
            is still illegible, it is tried as a column of numbers.

    Returns:
        The words that were read. One that was detected just so keeps its own boundary and score.
    """
    if len(detections) == 0:
        return detections
    found = detections.boundaries
    members, boundaries = straight_lines(_aligned(found), detections.groups, limits)
    counts, line_of = list(map(len, members)), np.empty(len(found), int)
    line_of[np.concatenate(members)] = np.arange(len(members)).repeat(counts)

    lines = detections[np.array([line[0] for line in members])]
    lines.boundaries, lines.lines = boundaries, np.arange(len(lines))
    lines.scores = (np.bincount(line_of, detections.scores) / counts).astype(np.float32)
    words = read(lines)

    word, detection = _same_words(words.boundaries, words.lines, found, line_of)
    words.scores[word] = detections.scores[detection]
    choices = found[detection].in_all_views()
    corners = choices.corners().reshape(-1, NUM_VIEWS, 4, 2)
    for field in (words.boundaries, words.alternative_boundaries):
        # Each detection in the view whose corners lie nearest to those that were read.
        views = np.square(corners - field[word].corners()[:, None]).sum((2, 3)).argmin(1)
        field.points[word] = choices.points[NUM_VIEWS * np.arange(len(word)) + views]

    legible = words[words.combined_scores() > threshold]
    unread = np.array(counts)[line_of] > 1
    unread[_middles_within(detections, legible)[1]] = False
    if unread.any():
        # A detection of two words, whose middle is the space between them, gives both once more.
        again = read(detections[unread])
        new = np.delete(np.arange(len(again)), _middles_within(again, legible)[1])
        words = Words.concatenate([words, again[new]])
    words = words[np.array([not _LEADERS.fullmatch(text) for text in words.texts], bool)]
    return _with_columns_of_numbers(words, detections, read, limits.overrun, threshold)


def straight_lines(
    aligned: Boundaries, groups: np.ndarray, limits: LineLimits
) -> tuple[list[list[int]], Boundaries]:
    """Each straight line's words in turn, and its boundary."""
    reach = Reach(limits.gap, _MAX_OVERLAP, _MAX_DRIFT, _MAX_HEIGHT_RATIO)
    points, members, outlines, free_ends = aligned.points, [], [], []
    for chain in chains(possible_links(aligned, groups, reach), len(aligned)):
        start = 0
        while start < len(chain):
            end, outline = start + 1, points[chain[start]]
            while end < len(chain):
                if (longer := envelope(points[chain[start : end + 1]], limits.length)) is None:
                    break
                end, outline = end + 1, longer
            members.append(chain[start:end])
            outlines.append(outline)
            free_ends.append((start == 0, end == len(chain)))
            start = end
    lines = Boundaries(np.array(outlines, np.float32))
    # A near-square box may yet be read across, so it has no ends to lengthen.
    long = lines.aspects()[:, None] > NEAR_SQUARE_ASPECT
    return members, lines.extended(limits.overrun * np.array(free_ends, np.float32) * long)


def _aligned(found: Boundaries) -> Boundaries:
    """Unmirrored, and running the same way as their neighbours. Reading finds the true order."""
    long, chords = _are_long(found), _chords(found)
    # A short word's own shape says little of its axis, so it takes the nearest long word's.
    axes = np.where(long[:, None], chords, [1.0, 0.0])
    if long.any() and not long.all():
        middles = shapely.points(_middles(found))
        axes[~long] = chords[long][shapely.STRtree(middles[long]).nearest(middles[~long])]
    if (across := abs(dot(chords, axes)) < 0.5**0.5).any():
        found = found.viewed(TRANSPOSED * across)
    # Halfway between the usual axis and its normal, so that few lines lie near the cut.
    usual = np.angle(np.square(axes @ [1, 1j]).sum()) / 2 + np.pi / 4
    backwards = _chords(found) @ [np.cos(usual), np.sin(usual)] < 0
    return found.viewed((HALF_TURN * backwards) ^ (SWAPPED * found.mirrored()))


def _are_long(found: Boundaries) -> np.ndarray:
    """Long for their own height, and for that of any word that they follow, unlike a thin 1."""
    heights, aspects, centres = found.heights(), found.aspects(), found.centre_lines()
    long = aspects > NEAR_SQUARE_ASPECT
    ends = shapely.multipoints(centres[long][:, [0, -1]])
    tree = shapely.STRtree(shapely.points(_middles(found)))
    word, near = tree.query(ends, "dwithin", _THIN_REACH * heights[long])
    long[near[(heights * aspects)[near] < _THIN_LENGTH * heights[long][word]]] = False
    return long


def _chords(boundaries: Boundaries) -> np.ndarray:
    centre_lines = boundaries.centre_lines()
    return normalize(centre_lines[:, -1] - centre_lines[:, 0])


def _middles(boundaries: Boundaries) -> np.ndarray:
    centre_lines = boundaries.centre_lines()
    count = centre_lines.shape[1]
    return (centre_lines[:, count // 2] + centre_lines[:, (count - 1) // 2]) / 2


def _middles_within(inner: Words, outer: Words) -> np.ndarray:
    """Pairs (2, P) of an ``outer`` word and an ``inner`` one of its photo whose middle it holds."""
    tree = shapely.STRtree(shapely.points(_middles(inner.boundaries)))
    a, b = pairs = tree.query(shapely.polygons(outer.boundaries.points), "contains")
    return pairs[:, outer.image_index[a] == inner.image_index[b]]


def _same_words(
    words: Boundaries, word_lines: np.ndarray, found: Boundaries, found_lines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a word and a detection on one line that hold each other's middle, and no other."""

    def held(
        outer: Boundaries, outer_lines: np.ndarray, inner: Boundaries, lines: np.ndarray
    ) -> np.ndarray:
        tree = shapely.STRtree(shapely.points(_middles(inner)))
        a, b = pairs = tree.query(shapely.polygons(outer.points), "contains")
        a, b = pairs[:, outer_lines[a] == lines[b]]
        only = np.full(len(outer), -1)
        only[a] = b
        return np.where(np.bincount(a, minlength=len(outer)) == 1, only, -1)

    detection = held(words, word_lines, found, found_lines)
    word = np.flatnonzero(detection >= 0)
    word = word[held(found, found_lines, words, word_lines)[detection[word]] == word]
    return word, detection[word]


def _with_columns_of_numbers(
    words: Words,
    detections: Words,
    read: Callable[[Words], Words],
    overrun: float,
    threshold: float,
) -> Words:
    """``words``, and numbers one above another that the detector took for one stacked word."""
    legible = words[words.combined_scores() > threshold]
    lost = detections.scores > _MIN_COLUMN_SCORE
    outer, inner = _middles_within(legible, detections)
    lost[outer[detections.groups[outer] == legible.groups[inner]]] = False
    for rows in _possible_rows(detections[lost], legible, overrun):
        # Most are no column of numbers, as a few strips show.
        if not _are_column(_numbers_in(rows[np.arange(1, len(rows), 3)], read, threshold)):
            continue
        if not _are_column(numbers := _agreed(_numbers_in(rows, read, threshold))):
            continue
        # Each in a group of its own, so that pieces and other readings of it count as duplicates.
        numbers.groups = words.groups.max() + 1 + np.arange(len(numbers))
        words = Words.concatenate([words, numbers])
    return words


def _possible_rows(lost: Words, legible: Words, overrun: float) -> Iterator[Words]:
    """For each ``lost`` detection that is high enough for several rows, strips at every level."""
    if len(lost) == 0:
        return
    guides = legible[(lengths(legible.texts) > 2) & (legible.layouts != STACKED)]
    middles, chords = (each(guides.boundaries) @ [1, 1j] for each in (_middles, _chords))
    heights, downs = guides.boundaries.heights(), np.where(guides.boundaries.mirrored(), -1j, 1j)
    for index, outline in enumerate(lost.boundaries.points @ [1, 1j]):
        own = np.flatnonzero(guides.image_index == (photo := lost.image_index[index]))
        near = own[abs(middles[own] - outline.mean()).argsort()[:_GUIDES]]
        if len(near) == 0 or heights[near].max() > _MAX_UNEVENNESS * heights[near].min():
            continue
        # Halfway between the guides' direction and square to the column, as each is a little off.
        along, own_axis = chords[near].sum(), complex(*_chords(lost.boundaries[index])[0])
        angle = np.angle(along) + np.angle((own_axis * along.conj()) ** 4) / 8
        unit = np.median(heights[near]) * np.exp(1j * angle)
        x, y = (outline / unit).real, (outline / unit).imag
        if np.ptp(y) < _MIN_COLUMN or np.ptp(x) > _MAX_NUMBER:
            continue
        side = np.linspace(x.min() - overrun, x.max() + overrun, len(outline) // 2)
        strip = np.concatenate([side - downs[near[0]] / 2, side[::-1] + downs[near[0]] / 2])
        levels = np.arange(y.min() + _ROW_STEP, y.max() - _ROW_STEP, _ROW_STEP)
        strips = unit * (strip + 1j * levels[:, None])
        rows = lost[np.full(len(strips), index)]
        rows.boundaries = Boundaries(np.stack([strips.real, strips.imag], -1).astype(np.float32))
        rows.lines = np.arange(len(rows))
        # The column may be only one end of numbers whose other end was read alone.
        reaches = shapely.linestrings(rows.boundaries.extended(np.ones((1, 2))).centre_lines())
        beside = shapely.polygons(legible.boundaries.points[legible.image_index == photo])
        rows.sure[shapely.STRtree(beside).query(reaches, "intersects")[0]] = False
        yield rows


def _numbers_in(rows: Words, read: Callable[[Words], Words], threshold: float) -> Words:
    """The strips that hold just one legible number, which runs their own way."""
    words = read(rows)
    whole = np.bincount(words.lines)[words.lines] == 1
    forwards = dot(_chords(words.boundaries), _chords(rows.boundaries[:1])) > 0.5**0.5
    numeric = np.array([bool(_NUMBER.fullmatch(text)) for text in words.texts], bool)
    return words[whole & forwards & numeric & (words.combined_scores() > threshold)]


def _are_column(numbers: Words) -> bool:
    """Single digits are one stacked number after all."""
    return bool((lengths(numbers.texts) > 1).any())


def _agreed(words: Words) -> Words:
    """The middle of each run of strips that read alike, as those that cut a row seldom do."""
    alike = (words.texts[1:] == words.texts[:-1]) & (np.diff(words.lines) == 1)
    runs = np.split(np.arange(len(words)), np.flatnonzero(~alike) + 1)
    return words[np.array([run[len(run) // 2] for run in runs if len(run) > 1], int)]
