"""Between Detectron2's one ``Instances`` an image and the heads' one list of words a batch."""

from collections.abc import Sequence
from typing import Any

import torch
from detectron2.structures import ImageList, Instances
from torch import Tensor

from ..structures import PixelPyramid, TextBoundaries

Inputs = list[dict[str, Any]]
Sizes = Sequence[Sequence[int]]


def gather_words(per_image: Sequence[Instances]) -> Instances:
    """All the words of a batch, each with its ``image_index``."""
    words = Instances.cat([Instances((0, 0), **each.get_fields()) for each in per_image])
    device = next(iter(words.get_fields().values())).device
    counts = torch.tensor([len(each) for each in per_image], device=device)
    words.image_index = torch.repeat_interleave(counts)
    return words


def training_words(targets: Sequence[Instances], limit: int) -> Instances:
    """At most ``limit`` of a batch's whole words, at random."""
    words = gather_words(targets)
    whole = words.gt_whole.nonzero()[:, 0]
    return words[whole[torch.randperm(len(whole), device=whole.device)[:limit]]]


def split_words(words: Instances, sizes: Sizes) -> list[Instances]:
    """The reverse of ``gather_words``, with the boxes and classes that Detectron2 expects."""
    per_image = []
    for index, size in enumerate(sizes):
        own = words[words.image_index == index]
        if not own.has("pred_boxes"):
            own.pred_boxes = own.pred_boundaries.boxes()
            own.pred_classes = torch.zeros_like(own.image_index)
        own.remove("image_index")
        per_image.append(Instances(tuple(size), **own.get_fields()))
    return per_image


def legibility(words: Instances) -> Tensor:
    """Each word's score times the reader's confidence in a character of it, or 0 for no text."""
    lengths = words.pred_transcripts.lengths()
    return words.scores * words.text_scores ** (1 / lengths.clamp(min=1)) * (lengths > 0)


def keep_legible(words: Instances, threshold: float) -> Instances:
    """The words whose ``legibility``, which becomes their score, is above ``threshold``."""
    words.scores = legibility(words)
    return words[words.scores > threshold]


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
    pixels = [each["photo" if "photo" in each else "image"] for each in batched_inputs]
    if len(pixels) == 1:  # Batching would copy it.
        return PixelPyramid(pixels[0][None].to(device), [pixels[0].shape[1:]])
    photos = ImageList.from_tensors([each.to(device) for each in pixels])
    return PixelPyramid(photos.tensor, photos.image_sizes)
