from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.data import transforms as T
from detectron2.structures import Instances

from ..errors import InputError
from ..structures import LAYOUTS, TextBoundaries, Transcripts
from .augmentations import RandomDistortion, RandomPose
from .coco import Record, polygon_of
from .photos import read_photo, resize
from .priors import prior_targets

# In pixels. Lower text cannot be learnt, so it is neither text nor background.
_MIN_HEIGHT = 5
# How far, in text heights, a word's loose outline may reach out of a crop that holds its letters.
_OVERHANG = 0.15


def to_tensor(image: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(image)).permute(2, 0, 1)


def record_photo(record: Record) -> np.ndarray:
    """The record's own ``pixels`` if it has them, else its file's."""
    photo = record["pixels"] if "pixels" in record else read_photo(record["file_name"])
    labelled = record.get("height", photo.shape[0]), record.get("width", photo.shape[1])
    if photo.shape[:2] != labelled:
        raise InputError(
            f"{record['file_name']}: is {photo.shape[1]}x{photo.shape[0]} as a viewer shows it, "
            f"but is labelled as {labelled[1]}x{labelled[0]}"
        )
    return photo


def word_instances(
    annotations: Sequence[dict[str, Any]], image_size: Sequence[int], num_points: int
) -> Instances:
    """The annotations that are not don't-care regions, as ``gt_*`` fields."""
    words = [each for each in annotations if not each.get("iscrowd")]
    layouts = [LAYOUTS.index(each.get("layout", "line")) for each in words]
    return Instances(
        tuple(image_size),
        gt_boundaries=TextBoundaries.from_polygons(list(map(polygon_of, words)), num_points),
        gt_transcripts=Transcripts.from_texts([each["text"] for each in words]),
        gt_layouts=torch.tensor(layouts, dtype=torch.long),
    )


class TextDatasetMapper:
    """
    Turns a record into a model's input.

    In training that is an augmented ``image``, its ``priors``, and ``instances`` with the
    ``gt_boundaries``, ``gt_transcripts`` and ``gt_layouts`` of the words that are still whole. In
    testing it is the resized ``image`` and the full-size RGB ``photo``.

    Args:
        augmentations: any of Detectron2's or ours, for training.
        test_size: the short side in testing, and a limit on the long side.
        prior_stride: of the ``priors``; None for a model without an initial boundary module.
        give_boundaries: in testing, add the true ``boundaries``, for a model that only reads.
    """

    @configurable
    def __init__(
        self,
        is_train: bool,
        *,
        augmentations: Sequence[T.Augmentation | T.Transform] = (),
        test_size: tuple[int, int] = (800, 1333),
        image_format: str = "RGB",
        num_points: int = 16,
        prior_stride: int | None = None,
        give_boundaries: bool = False,
    ) -> None:
        if image_format not in ("RGB", "BGR"):
            raise InputError(f"INPUT.FORMAT must be 'RGB' or 'BGR', not {image_format!r}")
        self.is_train = is_train
        self.augmentations = T.AugmentationList(augmentations)
        self.test_size = test_size
        self.image_format = image_format
        self.num_points = num_points
        self.prior_stride = prior_stride
        self.give_boundaries = give_boundaries

    @classmethod
    def from_config(cls, cfg: CfgNode, is_train: bool = True) -> dict[str, Any]:
        text = cfg.INPUT.TEXT
        augmentations = [
            RandomPose(text.CROP_SIZE, text.HEIGHT_RANGE, text.ROTATION_SHARE, text.MIRROR_SHARE)
        ]
        if text.DISTORT:
            augmentations.append(RandomDistortion(max_blur=1.0))
        return {
            "is_train": is_train,
            "augmentations": augmentations,
            "test_size": (cfg.INPUT.MIN_SIZE_TEST, cfg.INPUT.MAX_SIZE_TEST),
            "image_format": cfg.INPUT.FORMAT,
            "num_points": cfg.MODEL.IATS.NUM_POINTS,
            "prior_stride": cfg.MODEL.IBM.STRIDE,
            "give_boundaries": not cfg.MODEL.IATS.DETECT,
        }

    def __call__(self, record: Record) -> dict[str, Any]:
        photo = record_photo(record)
        inputs = {key: record[key] for key in ("file_name", "image_id") if key in record}
        inputs["height"], inputs["width"] = photo.shape[:2]
        annotations = record.get("annotations", [])
        if self.is_train:
            return inputs | self._training_inputs(photo, annotations)
        short_side, long_limit = self.test_size
        scale = min(short_side / min(photo.shape[:2]), long_limit / max(photo.shape[:2]))
        if self.give_boundaries:
            words = word_instances(annotations, photo.shape[:2], self.num_points)
            inputs["boundaries"] = words.gt_boundaries
        return inputs | self._images(resize(photo, scale), photo)

    def _images(self, image: np.ndarray, photo: np.ndarray) -> dict[str, torch.Tensor]:
        ordered = image[..., ::-1] if self.image_format == "BGR" else image
        return {"image": to_tensor(ordered), "photo": to_tensor(photo)}

    def _training_inputs(
        self, photo: np.ndarray, annotations: Sequence[dict[str, Any]]
    ) -> dict[str, Any]:
        words = word_instances(annotations, photo.shape[:2], self.num_points)
        augmented = T.AugInput(photo)
        augmented.boundaries = words.gt_boundaries
        transforms = self.augmentations(augmented)
        size = augmented.image.shape[:2]

        # Not apply_polygons, which changes a cropped polygon's starting point and winding.
        points = transforms.apply_coords(words.gt_boundaries.tensor.double().numpy().reshape(-1, 2))
        points = np.reshape(points, (-1, self.num_points, 2))
        words = Instances(size, **words.get_fields())
        words.gt_boundaries = boundaries = TextBoundaries(torch.from_numpy(points).float())
        heights = boundaries.heights()
        legible = (heights >= _MIN_HEIGHT) & (boundaries.aspects() > 0)
        overhang = torch.maximum(-boundaries.tensor, boundaries.tensor - torch.tensor(size[::-1]))
        whole = overhang.amax((1, 2)) <= _OVERHANG * heights

        inputs: dict[str, Any] = self._images(augmented.image, augmented.image)
        inputs["instances"] = words[legible & whole]
        if self.prior_stride is not None:
            ignored = [
                transforms.apply_coords(polygon_of(a)) for a in annotations if a.get("iscrowd")
            ]
            ignored += list(points[~legible.numpy()])
            priors = prior_targets(list(points[legible.numpy()]), ignored, size, self.prior_stride)
            inputs["priors"] = torch.from_numpy(priors)
        return inputs
