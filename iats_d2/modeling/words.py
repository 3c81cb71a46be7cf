"""Between Detectron2's one ``Instances`` an image and the heads' and the pipeline's words."""

from collections.abc import Sequence
from typing import Any

import torch
from detectron2.structures import ImageList, Instances

from ..geometry.arrays import to_numpy
from ..pipeline.model import Sizes
from ..pipeline.words import Words, objects
from ..structures import PixelPyramid, TextBoundaries, Transcripts

type Inputs = list[dict[str, Any]]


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


def to_instances(words: Words, size: Sequence[int], with_text: bool = True) -> Instances:
    """One photo's words on the CPU, with the boxes and classes that Detectron2 expects."""
    boundaries = TextBoundaries(words.boundaries.points)
    fields = {
        "pred_boxes": boundaries.boxes(),
        "pred_classes": torch.zeros(len(words), dtype=torch.long),
        **({} if words.extras is None else words.extras.get_fields()),
        "pred_boundaries": boundaries,
        "scores": torch.from_numpy(words.scores),
    }
    if with_text:
        fields |= {
            "pred_transcripts": Transcripts.from_texts(words.texts.tolist()),
            "text_scores": torch.from_numpy(words.text_scores),
            "pred_layouts": torch.from_numpy(words.layouts),
            "pred_alternatives": Transcripts.from_texts(words.alternatives.tolist()),
            "pred_alternative_boundaries": TextBoundaries(words.alternative_boundaries.points),
        }
    return Instances(tuple(size), **fields)


def to_words(instances: Instances) -> Words:
    """The reverse of ``to_instances``, for ``instances`` on the CPU, which stay as ``extras``."""
    words = Words.unread(instances.pred_boundaries.numpy(), to_numpy(instances.scores))
    words.extras = instances
    if instances.has("pred_transcripts"):
        words.texts = objects(instances.pred_transcripts)
        words.text_scores = to_numpy(instances.text_scores)
        words.layouts = to_numpy(instances.pred_layouts)
        words.alternatives = objects(instances.pred_alternatives)
        words.alternative_boundaries = instances.pred_alternative_boundaries.numpy()
    return words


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
