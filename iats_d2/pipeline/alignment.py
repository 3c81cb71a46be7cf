"""Turns a photo's detections to run as their neighbours do, so that they can form lines."""

import numpy as np
import shapely

from ..geometry.arrays import as_complex, dot
from ..geometry.boundaries import Boundaries
from ..geometry.views import HALF_TURN, NEAR_SQUARE_ASPECT, SWAPPED, TRANSPOSED

# In a word's heights: what lies this near its end, and is about this long, is one character.
_THIN_REACH, _THIN_LENGTHS = 1.3, (0.5, 1.3)
# In a short word's longer sides: a higher word is other print, and a further one no sure guide.
_MAX_GUIDE_HEIGHT, _MAX_GUIDE_DISTANCE = 2.0, 12.0
# A narrower boundary holds one character.
_CHARACTER_ASPECT = 0.8


def with_neighbours_axes(found: Boundaries, groups: np.ndarray) -> Boundaries:
    """Unmirrored, and running the same way as their neighbours. Reading finds the true order."""
    long, chords = _are_long(found, groups), found.directions()
    # A short word's own shape says little of its axis, so it takes the nearest long word's.
    axes, guided = np.where(long[:, None], chords, [1.0, 0.0]), np.zeros(len(found), bool)
    if long.any() and not long.all():
        guides, guided[~long] = _guides(found[~long], found[long])
        axes[~long] = chords[long][guides]
    if (across := abs(dot(chords, axes)) < 0.5**0.5).any():
        found = found.viewed(TRANSPOSED * across)
    # Halfway between the usual axis and its normal, so that few lines lie near the cut.
    usual = np.angle(np.square(as_complex(axes)).sum()) / 2 + np.pi / 4
    backwards = dot(found.directions(), np.array([np.cos(usual), np.sin(usual)])) < 0
    found = found.viewed((HALF_TURN * backwards) ^ (SWAPPED * found.mirrored()))
    # The boundary of a lone character often leans, and in a leaning strip a 1 is a 7.
    if (lone := guided & (found.aspects() < _CHARACTER_ASPECT)).any():
        found.points[lone] = _along(axes[lone], found[lone]).points
    return found


def _are_long(found: Boundaries, groups: np.ndarray) -> np.ndarray:
    """Long for their own height, and no thin 1 that follows a word of their group."""
    heights, aspects, centres = found.heights(), found.aspects(), found.centre_lines()
    long = aspects > NEAR_SQUARE_ASPECT
    ends = shapely.multipoints(centres[long][:, [0, -1]])
    tree = shapely.STRtree(shapely.points(found.middles()))
    word, near = tree.query(ends, "dwithin", _THIN_REACH * heights[long])
    lengths = (heights * aspects)[near] / heights[long][word]
    thin = (lengths > _THIN_LENGTHS[0]) & (lengths < _THIN_LENGTHS[1])
    long[near[thin & (groups[near] == groups[long][word])]] = False
    return long


def _guides(short: Boundaries, long: Boundaries) -> tuple[np.ndarray, np.ndarray]:
    """For each ``short`` word, the nearest ``long`` one of like print, and whether that is near."""
    sizes = short.heights() * short.aspects().clip(min=1)
    middles, heights = as_complex(long.middles()), long.heights()
    guides, near = np.zeros(len(short), int), np.zeros(len(short), bool)
    # One at a time, as all pairs of a dense page would take hundreds of megabytes.
    for index, (middle, size) in enumerate(zip(as_complex(short.middles()), sizes, strict=True)):
        distances, alike = abs(middles - middle), heights <= _MAX_GUIDE_HEIGHT * size
        guides[index] = guide = np.where(alike | ~alike.any(), distances, np.inf).argmin()
        near[index] = alike[guide] and distances[guide] < _MAX_GUIDE_DISTANCE * size
    return guides, near


def _along(axes: np.ndarray, found: Boundaries) -> Boundaries:
    """Rectangles with the middles, sizes and senses of ``found``, along ``axes``."""
    units = as_complex(axes) * np.sign(dot(found.directions(), axes)) * found.heights()
    middles = as_complex(found.middles())
    return Boundaries.from_rectangles(
        middles, units * found.aspects(), 1j * units, found.num_points
    )
