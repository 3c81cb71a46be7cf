"""
The eight views of a boundary: the orders in which its four corners could be read.

Bit 0 of a view reverses the word, bit 1 swaps its top and bottom, and bit 2, applied first,
swaps its sides with its ends. So 0 is the boundary itself, 1 and 2 mirror it, and 3 turns it 180°.
"""

import numpy as np

REVERSED, SWAPPED, TRANSPOSED = 1, 2, 4
HALF_TURN = REVERSED | SWAPPED
NUM_VIEWS = 8
# Words that are longer than this, in heights, cannot be a quarter turn off.
NEAR_SQUARE_ASPECT = 2.0


def _corners_of(view: int) -> tuple[int, ...]:
    corners = (0, 3, 2, 1) if view & TRANSPOSED else (0, 1, 2, 3)
    if view & REVERSED:
        corners = (corners[1], corners[0], corners[3], corners[2])
    return corners[::-1] if view & SWAPPED else corners


_CORNERS = [_corners_of(view) for view in range(NUM_VIEWS)]

# COMPOSED[a, b] is view b of view a.
COMPOSED = np.array(
    [[_CORNERS.index(tuple(a[corner] for corner in b)) for b in _CORNERS] for a in _CORNERS]
)
# BETWEEN[a, b] is the view that leads from view a to view b.
BETWEEN = COMPOSED.argsort(1)
