"""What a reader learns from: its words' texts, poses and character boxes."""

import logging
from typing import TYPE_CHECKING

import torch
from detectron2.structures import Instances
from detectron2.utils.events import get_event_storage
from torch import Tensor

from ...structures import STACKED, Charset, FeatureMap, TextBoundaries, Transcripts
from ...structures.views import training_views
from ..layers import idle_loss
from .characters import boxes_on_strips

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
    if words.has("gt_views"):  # Crops that were cut in these views.
        views = words.gt_views
    else:
        views = training_views(truth.aspects(), reader.wrong_order_share)
        boundaries = boundaries.viewed(views)
    classes = reader.charset.encode(words.gt_transcripts)
    labelled = (classes[:, 0] != 0) & (views == 0)
    if words.has("gt_blank"):
        labelled |= words.gt_blank
    trained = labelled & (classes != Charset.UNKNOWN).all(1)

    # Eq. 19 has no such loss, and it takes wrong orders or stacked words to learn anything.
    teaches_pose = reader.wrong_order_share > 0 or reader.characters is not None
    idle = 0.0 * source.tensor[0, 0, 0, 0]  # Shared features must count too.
    text_loss = pose_loss = character_loss = idle
    # The true aspect picks the width, so that a loader can fill a batch with one width.
    strips = reader.encode(source, words.image_index, boundaries, truth.aspects())
    for rows, size, sequences in strips:
        if teaches_pose:
            pose_loss = pose_loss + reader.pose.losses(sequences, words[rows], views[rows]).sum()
        trained[rows] &= reader.recognizer.fits(sequences, classes[rows])
        if not (kept := trained[rows]).any():
            continue
        rows, sequences = rows[kept], sequences[kept]
        if words.has("gt_loose"):
            stand_ins = stand_in_classes(reader.charset, classes[rows], words.gt_loose[rows])
            text_losses = reader.recognizer.loose_losses(sequences, classes[rows], stand_ins)
        else:
            text_losses = reader.recognizer.losses(sequences, classes[rows])
        text_loss = text_loss + text_losses.sum()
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
    if reader.characters is not None or not (teaches_pose and trained.any()):
        text_loss = text_loss + idle_loss(reader)

    characters = (classes[trained] != 0).sum().clamp(min=1)
    losses = {"loss_text": text_loss / characters}
    if teaches_pose:
        losses["loss_pose"] = pose_loss / max(len(words), 1)
    if (spelling := reader.recognizer.spelling) is not None:
        total = spelling(classes[trained]).sum() if trained.any() else idle
        losses["loss_spelling"] = total / (characters + trained.sum())
    if reader.characters is not None:
        stacked = (trained & (words.gt_layouts == STACKED)).sum()
        losses["loss_characters"] = character_loss / stacked.clamp(min=1)
    return {name: loss * reader.loss_weight for name, loss in losses.items()}


def stand_in_classes(charset: Charset, classes: Tensor, loose: Tensor) -> Tensor:
    """(N, num_classes): each class itself, unless a ``loose`` label may have dropped it."""
    own = torch.arange(charset.num_classes, device=classes.device)
    trusted = (~loose)[:, None].repeat(1, len(own)).scatter_(1, classes, True)
    return torch.where(trusted, own, charset.loose_classes().to(own.device))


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
