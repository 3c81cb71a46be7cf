"""From annotations to the ``gt_*`` fields that the heads train on."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
import torch
from detectron2.data import detection_utils
from detectron2.data.transforms import Transform
from detectron2.structures import BitMasks, BoxMode, Instances, PolygonMasks
from torch import Tensor

from ..geometry import polylines
from ..structures import LAYOUTS, CharacterBoxes, TextBoundaries, Transcripts
from .coco import polygon_of

type Annotations = Sequence[dict[str, Any]]

# In pixels. Lower text cannot be learnt.
_MIN_HEIGHT = 5
# How far, in text heights, a word's loose outline may reach out of a crop that holds its letters.
_OVERHANG = 0.15


def word_instances(annotations: Annotations, size: Sequence[int], num_points: int) -> Instances:
    """The annotations but the don't-care ones. Other objects have their box and an empty text."""
    kept = [each for each in annotations if not each.get("iscrowd")]
    polygons = [polygon_of(each) if "text" in each else _box_corners(each) for each in kept]
    layouts = [LAYOUTS.index(each.get("layout", "line")) for each in kept]
    return Instances(
        tuple(size),
        gt_boundaries=TextBoundaries.from_polygons(polygons, num_points),
        gt_transcripts=Transcripts.from_texts([each.get("text", "") for each in kept]),
        gt_layouts=torch.tensor(layouts, dtype=torch.long),
        gt_whole=torch.tensor(["text" in each for each in kept], dtype=torch.bool),
    )


def _box_corners(annotation: dict[str, Any]) -> np.ndarray:
    box = BoxMode.convert(annotation["bbox"], annotation["bbox_mode"], BoxMode.XYXY_ABS)
    return np.asarray(box, float)[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)


def is_legible(boundaries: TextBoundaries) -> Tensor:
    return (boundaries.heights() >= _MIN_HEIGHT) & (boundaries.aspects() > 0)


def move_words(
    words: Instances, annotations: Annotations, transform: Transform, size: Sequence[int]
) -> Instances:
    """``words`` in the augmented image of ``size``, where cut ones are no longer ``gt_whole``."""

    def moved(points: Any) -> np.ndarray:
        # Not apply_polygons, which changes a cropped polygon's starting point and winding.
        flat = np.array(points, float).reshape(-1, 2)
        return np.asarray(transform.apply_coords(flat) if len(flat) else flat, np.float32)

    words = Instances(tuple(size), **words.get_fields())
    points = words.gt_boundaries.tensor
    boundaries = TextBoundaries(torch.from_numpy(moved(points.numpy())).view(points.shape))
    overhang = torch.maximum(-boundaries.tensor, boundaries.tensor - torch.tensor(size[::-1]))
    inside = overhang.amax((1, 2)) <= _OVERHANG * boundaries.heights()
    words.gt_boundaries = boundaries
    words.gt_whole = words.gt_whole & inside & is_legible(boundaries)
    # A space has no box, so in a phrase boxes and characters would fall out of step.
    boxes = [
        each.get("char_boxes", ()) if " " not in each.get("text", "") else ()
        for each in annotations
    ]
    words.gt_character_boxes = CharacterBoxes.from_arrays(
        [moved(b).reshape(-1, 4, 2) for b in boxes]
    )
    return words


def add_rotated_boxes(words: Instances) -> Instances:
    """The words that can be seen, with the rotated ``gt_boxes`` of what can be seen of them."""
    height, width = words.image_size
    outlines = shapely.make_valid(shapely.polygons(words.gt_boundaries.tensor.numpy()))
    visible = shapely.intersection(outlines, shapely.box(0, 0, width, height))
    seen = torch.from_numpy(shapely.area(visible) > 0) & is_legible(words.gt_boundaries)
    words, points = words[seen], [shapely.get_coordinates(shape) for shape in visible[seen.numpy()]]
    words.gt_boxes = words.gt_boundaries.rotated_boxes(
        torch.from_numpy(polylines.stack_ragged(points)) if points else None
    )
    words.gt_classes = torch.zeros(len(words), dtype=torch.long)
    return words[words.gt_boxes.nonempty(threshold=_MIN_HEIGHT)]


def add_stock_targets(
    words: Instances,
    annotations: Annotations,
    transform: Transform,
    mask_format: str | None,
    keypoint_hflip_indices: np.ndarray | None,
) -> Instances:
    """What is left in the image, with the boxes, masks and keypoints of ``DatasetMapper``."""
    moved = []
    for annotation in copy.deepcopy(annotations):
        if mask_format is None:
            annotation.pop("segmentation", None)
        if keypoint_hflip_indices is None:
            annotation.pop("keypoints", None)
        else:
            annotation.setdefault("keypoints", np.zeros(3 * len(keypoint_hflip_indices)))
        moved.append(
            detection_utils.transform_instance_annotations(
                annotation,
                transform,
                words.image_size,
                keypoint_hflip_indices=keypoint_hflip_indices,
            )
        )
    stock = detection_utils.annotations_to_instances(
        moved, words.image_size, mask_format or "polygon"
    )
    if mask_format is not None and not moved:
        stock.gt_masks = (
            PolygonMasks([])
            if mask_format == "polygon"
            else BitMasks(torch.zeros(0, *words.image_size))
        )
    both = Instances(words.image_size, **words.get_fields(), **stock.get_fields())
    return detection_utils.filter_empty_instances(both)
