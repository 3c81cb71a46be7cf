"""From a contour to a boundary in reading order, by way of its four corners."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ...geometry import polylines
from ...geometry.arrays import norm, take
from ...structures import TextBoundaries

# The squared perimeter over the area. A square has 16, and a box twice as long 18.
_NEAR_SQUARE_COMPACTNESS = 19
# Makes geometry's scores count for more than any bonus.
_DECISIVE = 1000
# In nats, for a point whose neighbour is more likely to be a corner.
_OFF_PEAK_COST = 2.0


def decode_corners(scores: Tensor, side_bonus: float = 0) -> Tensor:
    """
    The four distinct points, in cyclic order in either winding, with the best total score.

    Args:
        scores: (N, 4, P), of each point as each of ``TextBoundaries.corners``.
        side_bonus: added in proportion to the share of the contour that the top and bottom take.
            It decides where the scores find the corners but not which is which.

    Returns:
        (N, 4) indices into the contour.
    """
    points = int(scores.shape[2])
    steps = torch.arange(points, device=scores.device)
    # Every walk round the contour (2P, P): from each point, each way.
    walks = torch.cat([steps[:, None] + steps, steps[:, None] - steps]) % points
    bonus = side_bonus * steps / points
    # At each step of each walk, the best total of the corners so far, with the last one there.
    totals = [scores[:, 0, walks[:, :1]] + torch.where(steps > 0, -torch.inf, 0.0)]
    for corner, sign in ((1, 1), (2, -1), (3, 1)):
        before = _best_before(totals[-1])
        totals.append(before + (scores[:, corner, walks] + sign * bonus))

    walk = totals[-1].amax(2).argmax(1, keepdim=True)
    chosen = walk[..., None].expand(-1, 1, points)
    positions = [torch.full_like(walk, points)]
    for total in reversed(totals):
        earlier = total.gather(1, chosen)[:, 0].masked_fill(steps >= positions[0], -torch.inf)
        positions.insert(0, earlier.argmax(1, keepdim=True))
    return walks[walk[:, 0]].gather(1, torch.cat(positions[:-1], dim=1))


def _best_before(values: Tensor) -> Tensor:
    """The maximum of the values before each one. ONNX has no ``cummax``."""

    def shifted(values: Tensor, by: int) -> Tensor:
        return F.pad(values[..., :-by], (by, 0), value=-torch.inf)

    best = shifted(values, 1)
    for power in range((int(values.shape[-1]) - 2).bit_length()):
        best = best.maximum(shifted(best, 2**power))
    return best


def favour_peaks(scores: Tensor) -> Tensor:
    """
    Lowers the log-probabilities (N, 4, P) of all but the peaks of their sum. Where REM cannot tell
    which corner is which, two neighbouring points at one corner would score as well as two corners.
    """
    any_corner = scores.exp().sum(1, keepdim=True)
    neighbours = any_corner.roll(1, 2).maximum(any_corner.roll(-1, 2))
    return torch.where(any_corner < neighbours, scores - _OFF_PEAK_COST, scores)


def nearest_corners(contours: Tensor, corners: Tensor) -> Tensor:
    """The valid indices (N, 4) into ``contours`` that lie nearest to ``corners`` (N, 4, 2)."""
    return decode_corners(-(corners[:, :, None] - contours[:, None]).norm(dim=-1))


def upright_scores(contours: Tensor) -> Tensor:
    """
    Corner scores (N, 4, P) by geometry alone: unmirrored, and left to right along the longer axis.

    They are 0 at the best point, and fall by about 1 for each thickness of the contour from there.
    """
    x, y = (contours - contours.mean(1, keepdim=True)).unbind(-1)
    return _scores_along(contours, torch.atan2(2 * (x * y).sum(1), (x * x - y * y).sum(1)) / 2)


def level_if_near_square(contours: Tensor, scores: Tensor) -> Tensor:
    """
    Overrules the corner ``scores`` (N, 4, P) of near-square contours with those of the most level
    box. There REM mixes the corners of several orders, which no check by reading could set right.
    """
    perimeters = polylines.segment_lengths(polylines.close(contours)).sum(1)
    areas = polylines.signed_areas(contours).abs()
    near_square = perimeters.square() < _NEAR_SQUARE_COMPACTNESS * areas
    sides = contours.roll(-2, 1) - contours
    # At four times their angle, a box's four sides agree.
    angles, lengths = 4 * torch.atan2(sides[..., 1], sides[..., 0] + 1e-9), norm(sides)
    angles = torch.atan2((lengths * angles.sin()).sum(1), (lengths * angles.cos()).sum(1)) / 4
    level = _DECISIVE * _scores_along(contours, angles)
    return torch.where(near_square[:, None, None], level, scores)


def _scores_along(contours: Tensor, angles: Tensor) -> Tensor:
    x, y = (contours - contours.mean(1, keepdim=True)).unbind(-1)
    angle = angles[:, None]
    along, down = x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()
    scores = torch.stack([-along - down, along - down, along + down, down - along], dim=1)
    thickness = (down.amax(1) - down.amin(1)).clamp(min=1)[:, None, None]
    return (scores - scores.amax(-1, keepdim=True)) / thickness


def order_contours(contours: Tensor, corners: Tensor, num_points: int) -> TextBoundaries:
    """Resample the top and the bottom that ``corners`` (N, 4) cut from ``contours`` (N, P, 2)."""
    points = int(contours.shape[1])
    ahead = (corners - corners[:, :1]) % points
    winding = torch.where(ahead[:, 1:2] < ahead[:, 2:3], 1, -1)
    steps = torch.arange(points, device=corners.device)

    def side(start: Tensor, end: Tensor) -> Tensor:
        walk = start + winding * steps.minimum((end - start) * winding % points)
        return polylines.resample(take(contours, walk % points), num_points // 2)

    first, second, third, fourth = corners.split(1, dim=1)
    return TextBoundaries(torch.cat([side(first, second), side(third, fourth)], dim=1))
