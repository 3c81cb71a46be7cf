"""A trained TextRPN's raw output on a real photo, for the operators' benchmark."""

from pathlib import Path

import torch
from detectron2.structures import RotatedBoxes
from torch import Tensor

from iats_d2 import TextDatasetMapper
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import words_of
from iats_d2.data.targets import word_instances
from iats_d2.modeling.loading import load_model


@torch.no_grad()
def real_proposals(weights: Path, dataset: str) -> tuple[Tensor, Tensor, Tensor]:
    """Every proposal before NMS, its logit, and the true boxes, on the photo with most words."""
    model, cfg = load_model(weights)
    record = max(
        load_dataset(dataset), key=lambda each: sum(not w["iscrowd"] for w in words_of(each))
    )
    inputs = TextDatasetMapper(cfg, is_train=False)(record)
    rpn = model.proposal_generator
    features = model.backbone(model.preprocess_image([inputs]).tensor)
    levels = [features[name] for name in rpn.in_features]
    logits, deltas = (
        torch.cat([each.permute(0, 2, 3, 1).flatten() for each in output])
        for output in rpn.rpn_head(levels)
    )
    anchors = RotatedBoxes.cat(rpn.anchor_generator(levels)).tensor
    words = word_instances(words_of(record), (0, 0), 16).gt_boundaries
    words = words.scaled(torch.full((2,), inputs["image"].shape[2] / record["width"]))
    return (
        rpn.box2box_transform.apply_deltas(deltas.view(-1, 5), anchors),
        logits,
        words.rotated_boxes().tensor,
    )
