"""Which words go on from which along a line of text."""

from typing import NamedTuple

import cv2
import numpy as np
import shapely

from .arrays import dot, norm, normalize
from .boundaries import Boundaries

_MIN_TURN_COSINE = 0.6
# Words lie on a straight line if all fit into a band this many times as high as the highest.
_MAX_BAND_HEIGHT = 1.4


class Reach(NamedTuple):
    """
    In text heights: how far the next word may start ahead of an end, behind it and beside it.
    The direction at a word's end is that of the share ``tip`` of its length.
    """

    gap: float
    overlap: float
    drift: float
    height_ratio: float
    tip: float = 0.5


def possible_links(boundaries: Boundaries, kinds: np.ndarray, reach: Reach) -> np.ndarray:
    """Pairs (L, 2) of a word and one of the same kind that may follow it, the closest first."""
    centres, heights = boundaries.centre_lines(), boundaries.heights().clip(min=1e-6)
    starts, ends = centres[:, 0], centres[:, -1]
    word, after = pairs = shapely.STRtree(shapely.points(starts)).query(
        shapely.points(ends), "dwithin", reach.gap * heights
    )
    tip = max(int(reach.tip * centres.shape[1]), 1)
    leaving = normalize(ends - centres[:, -1 - tip])[word]
    entering = normalize(centres[:, tip] - starts)[after]
    heading = normalize(leaving + entering)
    step = (starts[after] - ends[word]) / np.maximum(heights[word], heights[after])[:, None]
    gap = dot(step, heading)
    drift = norm(step - gap[:, None] * heading)
    mirrored = boundaries.mirrored()
    possible = (
        (word != after)
        & (gap > -reach.overlap)
        & (drift < reach.drift)
        & (dot(leaving, entering) > _MIN_TURN_COSINE)
        & (abs(np.log(heights[word] / heights[after])) < np.log(reach.height_ratio))
        & (mirrored[word] == mirrored[after])
        & (kinds[word] == kinds[after])
    )
    return pairs.T[possible][norm(step[possible]).argsort(kind="stable")]


def chains(links: np.ndarray, count: int) -> list[list[int]]:
    """All ``count`` words, in lines. Of a word's several ``links`` (L, 2), the first counts."""
    following: dict[int, int] = {}
    preceded: set[int] = set()
    for word, after in links.tolist():
        if word not in following and after not in preceded:
            following[word] = after
            preceded.add(after)
    lines, seen = [], set()
    # Words on a closed ring all have one before them, and come last.
    for word in sorted(range(count), key=preceded.__contains__):
        line = []
        while word not in seen:
            seen.add(word)
            line.append(word)
            word = following.get(word, word)
        if line:
            lines.append(line)
    return lines


def envelope(words: np.ndarray, max_aspect: float) -> np.ndarray | None:
    """
    The straight boundary (K, 2) round the boundaries (M, K, 2) of words that follow one another.

    It is None if they bend, or are more than ``max_aspect`` heights long. One word keeps its own.
    """
    if len(words) == 1:
        return words[0]
    half = words.shape[1] // 2
    points = words.reshape(-1, 2)
    # As complex numbers, since NumPy is slow on so few values.
    a, b, c, _ = (complex(*corner) for corner in cv2.boxPoints(cv2.minAreaRect(points)).tolist())
    heading = complex(*(words[-1] - words[0]).sum(0).tolist()).conjugate()
    along = max(b - a, c - b, a - b, b - c, key=lambda edge: (edge * heading).real)
    downs = [complex(*each) / half for each in (words[:, half:] - words[:, :half]).sum(1).tolist()]
    if not along or not (down := sum(downs)):
        return None
    along, down = along / abs(along), down / abs(down)
    if abs((turn := down / along).real) > _MIN_TURN_COSINE:
        return None
    inverse = np.array([[down.imag, -down.real], [-along.imag, along.real]]) / turn.imag
    level = np.einsum("ij,nj->in", inverse, points)
    (left, top), (right, bottom) = level.min(1).tolist(), level.max(1).tolist()
    length, height = right - left, bottom - top
    if height > _MAX_BAND_HEIGHT * max(map(abs, downs)) or length > max_aspect * height:
        return None
    side = (left + np.arange(half) * (length / (half - 1))) * along
    outline = np.concatenate([side + top * down, side[::-1] + bottom * down])
    return outline.astype(np.complex64).view(np.float32).reshape(-1, 2)
