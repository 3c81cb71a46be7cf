"""Finding words that are too large or too small for a detector at the photo's usual size."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product

import torch
from detectron2.structures import Instances
from torch import Tensor

from .words import Inputs, rescale_words

# In pixels: text lower or higher than this is looked for at a finer or a coarser scale too.
_SMALL, _LARGE = 16, 48
# Tiles start on multiples of any backbone's stride, and are run with this much context.
_TILE, _HALO = 960, 64


def in_tiles(
    network: Callable[[Tensor], Sequence[Tensor]], strides: Sequence[int], image: Tensor
) -> list[Tensor]:
    """
    The maps (1, C, h, w) that a convolutional ``network`` makes of an ``image`` (3, H, W), at a
    bounded cost in memory. Words are traced on the joined maps, so no seam cuts or doubles one.
    """
    height, width = image.shape[1:]
    if max(height, width) <= _TILE + 2 * _HALO:
        return list(network(image))
    joined: list[Tensor] = []
    for (top, bottom), (left, right) in product(_spans(height), _spans(width)):
        y, x = max(top - _HALO, 0), max(left - _HALO, 0)
        maps = network(image[:, y : bottom + _HALO, x : right + _HALO])
        joined = joined or [
            each.new_empty(1, each.shape[1], -(-height // stride), -(-width // stride))
            for each, stride in zip(maps, strides, strict=True)
        ]
        for whole, each, stride in zip(joined, maps, strides, strict=True):
            own = whole[:, :, top // stride : bottom // stride, left // stride : right // stride]
            core = each[:, :, (top - y) // stride :, (left - x) // stride :]
            own.copy_(core[:, :, : own.shape[2], : own.shape[3]])
    return joined


def _spans(extent: int) -> list[tuple[int, int]]:
    step = -(-extent // (-(-extent // _TILE) * _HALO)) * _HALO
    return list(pairwise(range(0, extent + step, step)))


def merge_scales(found: Sequence[Instances], batched_inputs: Inputs) -> Instances:
    """
    The words that suit the scale at which they were found, with that ``zoom``.

    Args:
        found: the words of the batch's ``image``s, and then of each input's ``other_scales``.
    """
    words, others = found[0], iter(found[1:])
    words.zoom = torch.ones_like(words.scores)
    kept = [words]
    for index, inputs in enumerate(batched_inputs):
        size, finest, coarsest = inputs["image"].shape[1:], 1.0, 1.0
        for image in inputs.get("other_scales", ()):
            zoom = max(image.shape[1:]) / max(size)
            more = rescale_words(next(others), [image.shape[1:]], [size])
            more.zoom = torch.full_like(more.scores, zoom)
            more.image_index += index
            heights = more.pred_boundaries.heights()
            missed = heights * coarsest > _LARGE if zoom < 1 else heights * finest < _SMALL
            kept.append(more[missed])
            finest, coarsest = max(finest, zoom), min(coarsest, zoom)
    return Instances.cat(kept)
