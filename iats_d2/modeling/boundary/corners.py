"""From a contour to a boundary in reading order, by way of its four corners."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ...structures import TextBoundaries, polylines

# The squared perimeter over the area. A square has 16, and a box twice as long 18.
_STUB_COMPACTNESS = 19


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
    count, _, points = scores.shape
    steps = torch.arange(points, device=scores.device)
    # Every walk round the contour (2P, P): from each point, each way.
    walks = torch.cat([steps[:, None] + steps, steps[:, None] - steps]) % points
    bonus = side_bonus * steps / points
    best = scores[:, 0, walks].masked_fill(steps > 0, -torch.inf)
    earlier = []
    for corner, sign in ((1, 1), (2, -1), (3, 1)):
        before, position = best.cummax(-1)
        earlier.append(position.roll(1, -1))
        best = F.pad(before[..., :-1], (1, 0), value=-torch.inf)
        best = best + scores[:, corner, walks] + sign * bonus

    last = best.flatten(1).argmax(1)
    walk, positions = last // points, [last % points]
    for position in reversed(earlier):
        positions.insert(0, position[torch.arange(count), walk, positions[0]])
    return walks[walk[:, None], torch.stack(positions, dim=1)]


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


def with_level_stubs(contours: Tensor, corners: Tensor) -> Tensor:
    """
    ``corners`` (N, 4), but for contours as compact as a few letters' those that stand most level.
    There REM mixes the corners of several orders, which no check by reading could set right.
    """
    perimeters = polylines.segment_lengths(polylines.close(contours)).sum(1)
    are_stubs = perimeters.square() < _STUB_COMPACTNESS * polylines.signed_areas(contours).abs()
    if not are_stubs.any():
        return corners
    stubs = contours[are_stubs]
    sides = torch.view_as_complex((stubs.roll(-2, 1) - stubs).float())
    # At four times their angle, a box's four sides agree.
    angles = (sides.abs() * sides.sgn() ** 4).sum(1).angle() / 4
    return corners.index_put((are_stubs,), decode_corners(_scores_along(stubs, angles)))


def _scores_along(contours: Tensor, angles: Tensor) -> Tensor:
    x, y = (contours - contours.mean(1, keepdim=True)).unbind(-1)
    angle = angles[:, None]
    along, down = x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()
    scores = torch.stack([-along - down, along - down, along + down, down - along], dim=1)
    thickness = (down.amax(1) - down.amin(1)).clamp(min=1)[:, None, None]
    return (scores - scores.amax(-1, keepdim=True)) / thickness


def order_contours(contours: Tensor, corners: Tensor, num_points: int) -> TextBoundaries:
    """Resample the top and the bottom that ``corners`` (N, 4) cut from ``contours`` (N, P, 2)."""
    points = contours.shape[1]
    ahead = (corners - corners[:, :1]) % points
    winding = torch.where(ahead[:, 1:2] < ahead[:, 2:3], 1, -1)
    steps = torch.arange(points, device=corners.device)

    def side(start: Tensor, end: Tensor) -> Tensor:
        walk = start + winding * steps.minimum((end - start) * winding % points)
        return polylines.resample(polylines.take(contours, walk % points), num_points // 2)

    first, second, third, fourth = corners.split(1, dim=1)
    return TextBoundaries(torch.cat([side(first, second), side(third, fourth)], dim=1))
