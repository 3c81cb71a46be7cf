"""What a reader learns from: its words' texts, poses and character boxes."""

import logging
from typing import TYPE_CHECKING

import torch
from detectron2.structures import Instances
from detectron2.utils.events import get_event_storage
from torch import Tensor

from ...structures import STACKED, Charset, FeatureMap, TextBoundaries, Transcripts
from ..layers import idle_loss
from .characters import boxes_on_strips
from .pose import training_views

if TYPE_CHECKING:
    from .reader import Reader

# A boundary whose corners are further off, in text heights, may have lost a letter.
_MAX_CORNER_ERROR = 0.4


def reading_losses(
    reader: "Reader", source: FeatureMap, words: Instances, found: TextBoundaries | None
) -> dict[str, Tensor]:
    truth = words.gt_boundaries
    boundaries = truth.jittered(reader.jitter)
    if found is not None:
        errors = (found.corners() - truth.corners()).norm(dim=-1).amax(1)
        close = (errors < _MAX_CORNER_ERROR * truth.heights())[:, None, None]
        boundaries = TextBoundaries(torch.where(close, found.tensor, boundaries.tensor))
    views = training_views(truth, reader.wrong_order_share)
    classes = reader.charset.encode(words.gt_transcripts)
    labelled = (classes[:, 0] != 0) & (views == 0)
    if words.has("gt_blank"):
        labelled |= words.gt_blank
    trained = labelled & (classes != Charset.UNKNOWN).all(1)

    idle = idle_loss(reader) + 0 * source.tensor[0, 0, 0, 0]  # Shared features must count too.
    text_loss = pose_loss = character_loss = idle
    # The true aspect picks the width, so that a loader can fill a batch with one width.
    strips = reader.encode(source, words.image_index, boundaries.viewed(views), truth.aspects())
    for rows, size, sequences in strips:
        pose_loss = pose_loss + reader.pose.losses(sequences, words[rows], views[rows]).sum()
        trained[rows] &= reader.recognizer.fits(sequences, classes[rows])
        if not (kept := trained[rows]).any():
            continue
        rows, sequences = rows[kept], sequences[kept]
        text_loss = text_loss + reader.recognizer.losses(sequences, classes[rows]).sum()
        if reader.characters is not None and words.has("gt_character_boxes"):
            boxes = words.gt_character_boxes[rows]
            if (boxed := (words.gt_layouts[rows] == STACKED) & boxes.present()).any():
                grid = reader.sampler.grid(boundaries[rows[boxed]], size)
                on_strips = boxes_on_strips(grid, boxes.tensor[boxed])
                labels = classes[rows[boxed], : on_strips.shape[1]]
                loss = reader.characters.loss(
                    sequences[boxed], size, on_strips[:, : labels.shape[1]], labels
                )
                character_loss = character_loss + loss * boxed.sum()
    _report_unwritable(reader, words.gt_transcripts[labelled & ~trained])

    characters = (classes[trained] != 0).sum().clamp(min=1)
    losses = {"loss_text": text_loss / characters, "loss_pose": pose_loss / max(len(words), 1)}
    if (spelling := reader.recognizer.spelling) is not None:
        surprise = spelling(classes[trained]).sum() if trained.any() else idle
        losses["loss_spelling"] = surprise / (characters + trained.sum())
    if reader.characters is not None:
        stacked = (trained & (words.gt_layouts == STACKED)).sum()
        losses["loss_characters"] = character_loss / stacked.clamp(min=1)
    return {name: loss * reader.loss_weight for name, loss in losses.items()}


def _report_unwritable(reader: "Reader", labels: Transcripts) -> None:
    if len(labels) and not reader.unwritable_count:
        logging.getLogger("detectron2").warning(
            "The reader leaves out labels such as %r: too long for their strip, or outside "
            "MODEL.READER.CHARSET. The metric reader/unwritable_labels counts them.",
            labels.tolist()[0],
        )
    reader.unwritable_count += len(labels)
    get_event_storage().put_scalar(
        "reader/unwritable_labels", reader.unwritable_count, smoothing_hint=False
    )
