"""Between Detectron2's one ``Instances`` an image and the heads' one list of words a batch."""

from collections.abc import Sequence
from typing import Any

import torch
from detectron2.structures import ImageList, Instances

from ..structures import PixelPyramid, TextBoundaries

Inputs = list[dict[str, Any]]
Sizes = Sequence[Sequence[int]]


def gather_words(per_image: Sequence[Instances]) -> Instances:
    """All the words of a batch, each with its ``image_index``."""
    words = Instances.cat([Instances((0, 0), **each.get_fields()) for each in per_image])
    words.image_index = torch.repeat_interleave(torch.tensor([len(each) for each in per_image]))
    return words


def split_words(words: Instances, sizes: Sizes) -> list[Instances]:
    """The reverse of ``gather_words``, into images of ``sizes``."""
    per_image = []
    for index, size in enumerate(sizes):
        fields = words[words.image_index == index].get_fields()
        del fields["image_index"]
        per_image.append(Instances(tuple(size), **fields))
    return per_image


def rescale_words(words: Instances, old_sizes: Sizes, new_sizes: Sizes) -> Instances:
    """``words`` with their boundaries as they lie once their images are resized."""
    scales = (torch.tensor(new_sizes) / torch.tensor(old_sizes)).flip(1)
    scales = scales.to(words.image_index.device)[words.image_index]
    fields = {
        name: field.scaled(scales) if isinstance(field, TextBoundaries) else field
        for name, field in words.get_fields().items()
    }
    return Instances(words.image_size, **fields)


def output_sizes(batched_inputs: Inputs) -> Sizes:
    """The sizes in which results are due: the original photos', as in all of Detectron2."""
    return [
        (each.get("height", each["image"].shape[1]), each.get("width", each["image"].shape[2]))
        for each in batched_inputs
    ]


def photo_pyramid(batched_inputs: Inputs, device: torch.device) -> PixelPyramid:
    """The full-size ``photo`` of each input, or its ``image`` where it has none."""
    photos = ImageList.from_tensors(
        [each.get("photo", each["image"]).to(device) for each in batched_inputs]
    )
    return PixelPyramid(photos.tensor, photos.image_sizes)
