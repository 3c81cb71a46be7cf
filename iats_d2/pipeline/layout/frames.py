"""
Finds the text's own frame, in which rows are level and margins upright.

In a photo of a flat page, the rows meet in one vanishing point and the margins in another. Each
family is a *pencil*: the lines y = level + (tilt + fan * level) * x, of which it has one for every
level. Lengths here are in text heights, from the middle of the text.
"""

from itertools import product

import numpy as np

from .phrases import Phrases
from .rows import Cell

# Phrases within 45° of one another run the same way.
_MIN_COSINE = 0.7
# So many of the longest phrases stand as candidates for the direction of the rest.
_CANDIDATES = 16
# A phrase shorter than this, such as 0.00 or 1, may have been found the wrong way round.
_SHORT = 3.0
# The standard error of a phrase's rise from end to end, and the least of its slope.
_RISE_ERROR, _SLOPE_ERROR = 0.16, 0.01
# How far tilt, and fan times the text's size, are expected to stray: before the phrases' slopes
# are known, from what those say, and for the margins.
_ROW_SPREAD, _ROW_DOUBT, _MARGIN_SPREAD = (0.2, 0.5), (0.012, 0.1), (0.14, 0.14)
# Two levels that are closer than the first agree, and ones further than the second are unrelated.
_NEAR, _FAR = 0.12, 1.2
# Tilts and fans to try, in standard deviations. The best is tried again with finer steps.
_GRID = np.array(list(product(np.linspace(-3, 3, 13), np.linspace(-3, 3, 9))))
_FINER = 0.15


def by_direction(phrases: Phrases) -> list[Phrases]:
    """Groups that run one way. What lies before the largest comes first, and the rest after it."""
    lengths, directions = abs(phrases.chords), np.exp(1j * np.angle(phrases.chords))
    groups, left = np.zeros(len(phrases), int), np.argsort(-lengths, kind="stable")
    while len(left):
        leaders = left[:_CANDIDATES, None]
        alike = (directions[left] / directions[leaders]).real > _MIN_COSINE
        alike &= phrases.mirrored[left] == phrases.mirrored[leaders]
        left = left[~alike[(alike @ lengths[left]).argmax()]]
        groups[left] += 1
    if not groups.any():
        return [phrases]

    if len(certain := groups[lengths > _SHORT * phrases.heights]):
        groups[~np.isin(groups, certain)] = certain.min()
    main, *others = (phrases[groups == group] for group in np.unique(groups))
    own = _upright(main, main.middles)
    before: list[Phrases] = []
    after: list[Phrases] = []
    for other in others:
        middle = _upright(main, other.middles).mean()
        beside = middle.real < own.real.min() and middle.imag < own.imag.max() + main.heights.max()
        above = middle.imag < own.imag.min() - main.heights.max()
        (before if above or beside else after).append(other)
    return [*before, main, *after]


def rectified(phrases: Phrases) -> list[Cell]:
    """``phrases`` that run one way, as level boxes."""
    unit = phrases.heights.mean()
    middles = _upright(phrases, phrases.middles - phrases.middles.mean()) / unit
    chords, heights = _upright(phrases, phrases.chords) / unit, phrases.heights / unit
    x, y = middles.real, middles.imag
    reach = np.maximum(abs(chords.real), heights / 4) / 2
    edges = x + [[-1], [0], [1]] * reach
    size = max(np.ptp(edges), np.ptp(y))

    if edges[0].max() > edges[2].min():  # Otherwise all lie one below another.
        pencil, spread = _pencil_along(middles, chords, phrases.sags / unit, size)
        tilt, fan = _sharpest_pencil(x, y[None], pencil, spread)
        slant, splay = _sharpest_pencil(y, edges, np.zeros(2), np.divide(_MARGIN_SPREAD, [1, size]))
        edges = _levels(y, edges, slant, splay)
        y, heights = _levels(x, y, tilt, fan), heights / _scales(x, fan)
    columns = (each.tolist() for each in (edges[0], edges[2], y, heights, phrases.texts))
    return list(map(Cell, *columns, range(len(phrases))))


def _upright(phrases: Phrases, points: np.ndarray) -> np.ndarray:
    """``points``, turned and mirrored so that most of ``phrases`` run to the right."""
    lengths = abs(phrases.chords)
    points = points * np.exp(-1j * np.angle(phrases.chords @ lengths))
    return points.conj() if 2 * (phrases.mirrored @ lengths) > lengths.sum() else points


def _pencil_along(
    middles: np.ndarray, chords: np.ndarray, sags: np.ndarray, size: float
) -> tuple[np.ndarray, np.ndarray]:
    """The tilt and fan that fit the phrases' own slopes, and the standard error of each."""
    lengths = chords.real.clip(min=1e-3)
    slopes = (chords.imag / lengths).clip(-1, 1)
    terms = np.array([np.ones(len(slopes)), middles.imag - slopes * middles.real])
    variances = ((_RISE_ERROR + sags) / lengths) ** 2 + _SLOPE_ERROR**2
    prior, misfits = np.diag(np.divide([1, size], _ROW_SPREAD) ** 2), np.zeros(len(slopes))
    for _ in range(3):  # Least squares, reweighted so that outliers count little.
        weighted = terms / (variances + misfits**2 / 4)
        covariance = np.linalg.inv(np.einsum("in,jn->ij", weighted, terms) + prior)
        pencil = covariance @ (weighted @ slopes)
        misfits = slopes - pencil @ terms
    return pencil, np.hypot(covariance.diagonal() ** 0.5, np.divide(_ROW_DOUBT, [1, size]))


def _sharpest_pencil(
    x: np.ndarray, ys: np.ndarray, expected: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """
    The tilt and fan near ``expected`` at which points gather on the fewest levels.

    Args:
        ys: (S, N), several sets of points with the same ``x``.
    """
    best = np.zeros(2)
    for step in (1, _FINER):
        tried = best + step * _GRID
        tilts, fans = (expected + tried * spread).T[..., None, None]
        levels = np.sort(_levels(x, ys, tilts, fans))
        gaps = np.minimum(levels[..., 1:] - levels[..., :-1], _FAR)
        # The mean logarithm of the gaps estimates the levels' entropy.
        costs = np.log(gaps + _NEAR).sum((1, 2)) + (tried**2).sum(1) / 2
        best = tried[costs.argmin()]
    return expected + best * spread


def _levels(x: np.ndarray, y: np.ndarray, tilt: np.ndarray, fan: np.ndarray) -> np.ndarray:
    return (y - tilt * x) / _scales(x, fan)


def _scales(x: np.ndarray, fan: np.ndarray) -> np.ndarray:
    """How large things look at ``x``. No text lies near the vanishing point."""
    return np.maximum(1 + fan * x, 0.2)
