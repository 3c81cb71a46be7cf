"""
Reads detections a line at a time, and cuts each line into words at the spaces that were read.

A detector of words drops signs and full stops, breaks numbers and joins close words. The reader,
which sees the whole line and a little past its ends, sets all of that right.
"""

import re
from collections.abc import Callable

import numpy as np

from ..geometry.arrays import dot
from ..geometry.boundaries import Boundaries
from ..geometry.neighbours import Reach, chains, envelope, possible_links
from ..geometry.shapes import held_middles
from ..geometry.views import NEAR_SQUARE_ASPECT, NUM_VIEWS
from .alignment import with_neighbours_axes
from .number_columns import with_columns_of_numbers
from .settings import LineLimits
from .words import Words

# In heights: how far the next word of a line may start behind an end, and beside it.
_MAX_OVERLAP, _MAX_DRIFT = 0.4, 0.4
_MAX_HEIGHT_RATIO = 2.0
_SAME_AXIS_COSINE = 0.99
# The dots that lead from an item to its price are no word.
_LEADERS = re.compile(r"\.{2,}")


def read_in_lines(
    detections: Words, read: Callable[[Words], Words], limits: LineLimits, threshold: float = 0
) -> Words:
    """
    Args:
        detections: with boundaries in any order. Only those of one group share a line.
        read: reads words, and splits them at their spaces.
        threshold: the combined score above which a word is legible. A detection on which its
            line has no such word is read again alone and as it was found, as it may stand
            another way. If it is still illegible, it is tried as a column of numbers.

    Returns:
        The words that were read. One that was detected just so keeps its own boundary and score.
    """
    if len(detections) == 0:
        return detections
    found = detections.boundaries
    aligned = Boundaries(np.empty_like(found.points))
    for photo in np.unique(detections.image_index):
        own = detections.image_index == photo
        aligned.points[own] = with_neighbours_axes(found[own], detections.groups[own]).points
    members, boundaries = straight_lines(aligned, detections.groups, limits)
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
    turned = abs(dot(aligned.directions(), found.directions())) < _SAME_AXIS_COSINE
    unread = (np.array(counts)[line_of] > 1) | turned
    unread[detections.middles_within(legible)[1]] = False
    if unread.any():
        # A detection of two words, whose middle is the space between them, gives both once more.
        alone = detections[unread]
        alone.lines = len(lines) + np.arange(len(alone))
        again = read(alone)
        new = np.delete(np.arange(len(again)), again.middles_within(legible)[1])
        words = Words.concatenate([words, again[new]])
    words = words[np.array([not _LEADERS.fullmatch(text) for text in words.texts], bool)]
    return with_columns_of_numbers(words, detections, read, limits.overrun, threshold)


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


def _same_words(
    words: Boundaries, word_lines: np.ndarray, found: Boundaries, found_lines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a word and a detection on one line that hold each other's middle, and no other."""

    def held(
        outer: Boundaries, outer_lines: np.ndarray, inner: Boundaries, lines: np.ndarray
    ) -> np.ndarray:
        a, b = held_middles(outer, outer_lines, inner, lines)
        only = np.full(len(outer), -1)
        only[a] = b
        return np.where(np.bincount(a, minlength=len(outer)) == 1, only, -1)

    detection = held(words, word_lines, found, found_lines)
    word = np.flatnonzero(detection >= 0)
    word = word[held(found, found_lines, words, word_lines)[detection[word]] == word]
    return word, detection[word]
