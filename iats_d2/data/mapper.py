from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.data import transforms as T
from detectron2.data.detection_utils import (
    build_augmentation,
    create_keypoint_hflip_indices,
    transform_proposals,
)

from ..errors import InputError
from ..pipeline.photos import check_labelled_size, read_photo, resize, wiped
from ..pipeline.scales import usual_scale
from ..pipeline.settings import Scales
from ..structures.maps import to_tensor
from .augmentations import RandomDistortion, RandomPose
from .catalog import registered
from .coco import Record, polygon_of, words_of
from .priors import prior_targets
from .targets import add_rotated_boxes, add_stock_targets, is_legible, move_words, word_instances


def record_photo(record: Record) -> np.ndarray:
    """The record's own ``pixels`` if it has them, else its file's."""
    if "original" in record and "pixels" not in record:
        return record["transform"].apply_image(record_photo(record["original"]))
    photo = record["pixels"] if "pixels" in record else read_photo(record["file_name"])
    check_labelled_size(record, photo.shape[:2])
    return photo


def detector_of(cfg: CfgNode) -> str:
    """Which targets the config's model trains on: ``TextDatasetMapper``'s ``detector``."""
    if cfg.MODEL.META_ARCHITECTURE == "IATS":
        return "priors"
    return "rotated" if cfg.MODEL.ANCHOR_GENERATOR.NAME == "RotatedAnchorGenerator" else "stock"


class TextDatasetMapper:
    """
    Turns a record into a model's input.

    In training that is an augmented ``image`` and its ``instances``, with ``gt_boundaries``,
    ``gt_transcripts``, ``gt_layouts``, and ``gt_whole`` for the words that can still be read. In
    testing it is the resized ``image``. Both come with the RGB ``photo`` that a reader samples.

    Args:
        augmentations: any of Detectron2's or ours, for training.
        test_size: the short side in testing, and a limit on the long side.
        max_upscale: as in ``INPUT.TEXT``.
        detector: whose targets to add: IBM's "priors" at ``prior_stride``, "rotated" boxes, or the
            "stock" boxes of ``DatasetMapper``, with masks in ``mask_format`` unless that is None.
        give_boundaries: in testing, add the true ``boundaries``, for a model that only reads.
        proposal_topk: how many of a record's precomputed proposals to keep, for Fast R-CNN.
    """

    @configurable
    def __init__(
        self,
        is_train: bool,
        *,
        augmentations: Sequence[T.Augmentation | T.Transform] = (),
        test_size: tuple[int, int] = (800, 1333),
        max_upscale: float = 0.0,
        image_format: str = "RGB",
        num_points: int = 16,
        detector: str = "stock",
        prior_stride: int = 2,
        mask_format: str | None = "polygon",
        keypoint_hflip_indices: np.ndarray | None = None,
        give_boundaries: bool = False,
        proposal_topk: int = 0,
    ) -> None:
        if image_format not in ("RGB", "BGR"):
            raise InputError(f"INPUT.FORMAT must be 'RGB' or 'BGR', not {image_format!r}")
        self.is_train = is_train
        self.augmentations = T.AugmentationList(augmentations)
        self.scales = Scales(test_size[0], test_size[1], max_upscale)
        self.image_format = image_format
        self.num_points = num_points
        self.detector = detector
        self.prior_stride = prior_stride
        self.mask_format = mask_format
        self.keypoint_hflip_indices = keypoint_hflip_indices
        self.give_boundaries = give_boundaries
        self.proposal_topk = proposal_topk

    @classmethod
    def from_config(cls, cfg: CfgNode, is_train: bool = True) -> dict[str, Any]:
        model, detector, flips = cfg.MODEL, detector_of(cfg), None
        if model.KEYPOINT_ON and is_train:
            flips = create_keypoint_hflip_indices([registered(n) for n in cfg.DATASETS.TRAIN])
        topk = cfg.DATASETS[f"PRECOMPUTED_PROPOSAL_TOPK_{'TRAIN' if is_train else 'TEST'}"]
        return {
            "is_train": is_train,
            "augmentations": _augmentations(cfg, stock=detector == "stock") if is_train else (),
            "test_size": (cfg.INPUT.MIN_SIZE_TEST, cfg.INPUT.MAX_SIZE_TEST),
            "max_upscale": cfg.INPUT.TEXT.MAX_UPSCALE,
            "image_format": cfg.INPUT.FORMAT,
            "num_points": cfg.MODEL.TEXT.NUM_POINTS,
            "detector": detector,
            "mask_format": cfg.INPUT.MASK_FORMAT if model.MASK_ON else None,
            "keypoint_hflip_indices": flips,
            "prior_stride": cfg.MODEL.IBM.STRIDE,
            "give_boundaries": not cfg.MODEL.IATS.DETECT,
            "proposal_topk": topk if model.LOAD_PROPOSALS else 0,
        }

    def __call__(self, record: Record) -> dict[str, Any]:
        photo = record_photo(record)
        inputs: Record = {key: record[key] for key in ("file_name", "image_id") if key in record}
        inputs["height"], inputs["width"] = photo.shape[:2]
        if self.is_train:
            return inputs | self._training_inputs(photo, record)
        if self.give_boundaries:
            words = word_instances(words_of(record), photo.shape[:2], self.num_points)
            inputs["boundaries"] = words.gt_boundaries
        image = resize(photo, usual_scale(photo.shape[:2], self.scales))
        resizing = T.TransformList([T.ScaleTransform(*photo.shape[:2], *image.shape[:2])])
        return inputs | self._images(image, photo) | self._proposals(record, image, resizing)

    def _proposals(self, record: Record, image: np.ndarray, moves: T.Transform) -> dict[str, Any]:
        if not self.proposal_topk:
            return {}
        own = {key: value for key, value in record.items() if key.startswith("proposal_")}
        transform_proposals(own, image.shape[:2], moves, proposal_topk=self.proposal_topk)
        return own

    def _images(self, image: np.ndarray, photo: np.ndarray) -> dict[str, torch.Tensor]:
        image = image[..., ::-1] if self.image_format == "BGR" else image
        return {"image": to_tensor(image), "photo": to_tensor(photo)}

    def _training_inputs(self, photo: np.ndarray, record: Record) -> dict[str, Any]:
        everything = record.get("annotations", []) if self.detector == "stock" else words_of(record)
        annotations = [each for each in everything if not each.get("iscrowd")]
        words = word_instances(annotations, photo.shape[:2], self.num_points)
        augmented = T.AugInput(photo)
        augmented.boundaries = words.gt_boundaries
        transforms = self.augmentations(augmented)
        size = augmented.image.shape[:2]
        words = move_words(words, annotations, transforms, size)

        dont_care = (each for each in words_of(record) if each.get("iscrowd"))
        ignored = [transforms.apply_coords(polygon_of(each)) for each in dont_care]
        # Anchors and proposals have no don't-care label, and would learn that text as background.
        image = wiped(augmented.image, ignored) if self.detector == "rotated" else augmented.image
        inputs: dict[str, Any] = self._images(image, augmented.image)
        if self.detector == "priors":
            legible, outlines = (
                is_legible(words.gt_boundaries).numpy(),
                words.gt_boundaries.tensor.numpy(),
            )
            ignored += list(outlines[~legible])
            priors = prior_targets(list(outlines[legible]), ignored, size, self.prior_stride)
            inputs["priors"] = torch.from_numpy(priors)
        elif self.detector == "rotated":
            words = add_rotated_boxes(words)
        else:
            words = add_stock_targets(
                words, annotations, transforms, self.mask_format, self.keypoint_hflip_indices
            )
        return inputs | {"instances": words} | self._proposals(record, image, transforms)


def _augmentations(cfg: CfgNode, stock: bool) -> list[T.Augmentation]:
    """A stock R-CNN keeps its own, which its other classes are tuned to."""
    if stock:
        crop = (
            [T.RandomCrop(cfg.INPUT.CROP.TYPE, cfg.INPUT.CROP.SIZE)]
            if cfg.INPUT.CROP.ENABLED
            else []
        )
        return crop + build_augmentation(cfg, is_train=True)
    text = cfg.INPUT.TEXT
    pose = RandomPose(text.CROP_SIZE, text.HEIGHT_RANGE, text.ROTATION_SHARE, text.MIRROR_SHARE)
    return [pose, RandomDistortion(max_blur=1.0)] if text.AUGMENT else []
