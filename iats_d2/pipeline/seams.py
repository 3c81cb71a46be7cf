"""Reads again where two strips met, as a number may have been cut in two there."""

import re
from collections.abc import Callable

import numpy as np

from ..geometry.boundaries import Boundaries
from ..geometry.neighbours import Reach, chains, envelope, possible_links
from .settings import LineLimits
from .words import STACKED, Words

# A monospaced point leaves a gap of nearly a text height.
_REACH = Reach(gap=0.9, overlap=0.6, drift=0.4, height_ratio=1.6)
_DIGITS = re.compile(r"\d+")


def with_numbers_joined(
    words: Words, read: Callable[[Words], Words], limits: LineLimits, threshold: float
) -> Words:
    """
    A number and a close number or sign from another strip are read as one strip. If that gives one
    legible word with the same runs of digits, it takes their place. So only marks can change.
    """
    numeric = words.are_numbers()
    if not numeric.any():
        return words
    signs = np.array([not any(map(str.isalnum, text)) for text in words.texts])
    kinds = 2 * words.image_index + (words.layouts == STACKED)
    a, b = (links := possible_links(words.boundaries, kinds, _REACH)).T
    of_numbers = (numeric | signs)[links].all(1) & numeric[links].any(1)
    seams = links[of_numbers & (words.lines[a] != words.lines[b])]
    runs, outlines = [], []
    for run in chains(seams, len(words)):
        points = words.boundaries.points[run]
        if len(run) > 1 and (outline := envelope(points, limits.length)) is not None:
            runs.append(run)
            outlines.append(outline)
    if not runs:
        return words

    strips = words[np.array([run[0] for run in runs])]
    overruns = np.full((1, 2), limits.overrun, np.float32)
    strips.boundaries = Boundaries(np.array(outlines)).extended(overruns)
    strips.scores = np.array([words.scores[run].max() for run in runs])
    strips.sure = np.array([words.sure[run].all() for run in runs])
    strips.lines = np.arange(len(runs))
    joined = read(strips).whole_lines(threshold)
    joined.scores = joined.combined_scores()
    digits = [_DIGITS.findall(" ".join(words.texts[run])) for run in runs]
    same = [
        _DIGITS.findall(text) == digits[line]
        for text, line in zip(joined.texts, joined.lines, strict=True)
    ]
    joined = joined[np.array(same, bool)]
    pieces = [piece for line in joined.lines for piece in runs[line]]
    return Words.concatenate([words[np.delete(np.arange(len(words)), pieces)], joined])
