import re

import pytest
import torch
from ops_reference import (
    NAN,
    axis_gaps,
    compiled_detectron2,
    each_device,
    each_dtype,
    each_half_dtype,
    non_finite_boxes,
    random_boxes,
    random_scores,
    reference_iou,
    reference_nms,
    uniform,
)

from iats_d2.ops import inclined_nms, rotated_iou

pytestmark = each_device


def clusters(words, copies):
    jitter = uniform(words * copies, [-8, -8, -1, -1, -20], [8, 8, 9, 9, 20], seed=1)
    return random_boxes(words, seed=0, field=60 * words**0.5).repeat(copies, 1) + jitter


def kept_of_ranked(boxes, device, **rule):
    """The indices kept of boxes that are listed from the strongest down."""
    boxes = torch.tensor(boxes, dtype=torch.float32, device=device)
    return inclined_nms(boxes, -torch.arange(len(boxes), device=device).float(), **rule).tolist()


@each_dtype
@pytest.mark.parametrize("rule", [(0.7, 0.3, 15), (0.2, 0.6, 30), (0, 0, 0), (1, 0.1, 5)], ids=str)
def test_agrees_with_the_reference(rule, dtype, device):
    boxes, scores = clusters(12, 8).to(dtype), random_scores(96, seed=2).to(dtype)
    expected = reference_nms(reference_iou(boxes, boxes), axis_gaps(boxes, boxes), scores, *rule)
    assert 1 < len(expected) < len(boxes)
    assert inclined_nms(boxes.to(device), scores.to(device), *rule).tolist() == expected


@pytest.mark.parametrize("count", [255, 256, 257, 512, 513, 1500])
def test_agrees_across_tiles_with_tied_scores(count, device):
    boxes, scores = clusters(150, 10)[-count:], random_scores(count, seed=2).round(decimals=1)
    ious, gaps = rotated_iou(boxes, boxes), axis_gaps(boxes, boxes)
    expected = reference_nms(ious, gaps, scores, 0.7, 0.3, 15)
    assert inclined_nms(boxes.to(device), scores.to(device)).tolist() == expected


def test_agrees_with_detectron2_given_one_threshold(device):
    boxes, scores = clusters(20, 10).float(), random_scores(200, seed=2).float()
    expected = compiled_detectron2("layers").nms_rotated(boxes, scores, 0.5)
    assert inclined_nms(boxes.to(device), scores.to(device), 0.5, 0.5).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("angle", "kept"), [(0, [0]), (15, [0]), (165, [0]), (-180, [0]), (16, [0, 1]), (90, [0, 1])]
)
def test_a_moderate_overlap_drops_only_aligned_boxes(angle, kept, device):
    assert kept_of_ranked([[0, 0, 40, 20, 0], [10, 0, 40, 20, angle]], device) == kept


def test_a_high_overlap_drops_a_box_at_any_angle(device):
    assert kept_of_ranked([[0, 0, 20, 20, 0], [0, 0, 20, 21, 90]], device) == [0]


def test_an_iou_at_the_threshold_is_kept(device):
    boxes = [[0, 0, 4, 2, 0], [0, 0, 2, 2, 0]]
    assert kept_of_ranked(boxes, device, iou_threshold=0.5, aligned_iou_threshold=0.5) == [0, 1]


def test_a_dropped_box_drops_nothing(device):
    assert kept_of_ranked([[x, 0, 10, 2, 0] for x in (0, 4, 8)], device) == [0, 2]


def test_boxes_without_area_are_kept_and_drop_nothing(device):
    box = [1, 1, 10, 10, 30]
    boxes = [*non_finite_boxes(box), [1, 1, 0, 10, 30], [1, 1, 0, 10, 30], box, box]
    assert kept_of_ranked(boxes, device) == list(range(len(boxes) - 1))


def test_a_nan_score_ranks_first(device):
    boxes, scores = torch.ones(3, 5, device=device), torch.tensor([1, NAN, 2], device=device)
    assert inclined_nms(boxes, scores).tolist() == [1]


@each_half_dtype
def test_autocast(dtype, device):
    boxes, scores = clusters(12, 8).to(device, dtype), random_scores(96, seed=2).to(device, dtype)
    with torch.autocast(device, dtype):
        kept = inclined_nms(boxes, scores)
    assert torch.equal(kept, inclined_nms(boxes.float(), scores.float()))


def test_empty(device):
    kept = inclined_nms(torch.ones(0, 5, device=device), torch.ones(0, device=device))
    assert (kept.shape, kept.dtype, kept.device.type) == ((0,), torch.int64, device)


@pytest.mark.parametrize(
    ("boxes", "scores", "rule", "message"),
    [
        ((3, 4), (3,), {}, "boxes must have shape [N, 5], got [3, 4]"),
        ((3, 5), (2,), {}, "got scores [2] and boxes [3, 5]"),
        ((3, 5), (3, 1), {}, "got scores [3, 1] and boxes [3, 5]"),
        ((3, 5), (3,), {"iou_threshold": 70}, "iou_threshold must be from 0 to 1, got 70"),
        ((3, 5), (3,), {"aligned_iou_threshold": NAN}, "aligned_iou_threshold must be from"),
        ((3, 5), (3,), {"max_angle": -1}, "max_angle must be at least 0, got -1"),
    ],
)
def test_refuses_bad_arguments(boxes, scores, rule, message, device):
    with pytest.raises(ValueError, match=re.escape(message)):
        inclined_nms(torch.ones(boxes, device=device), torch.ones(scores, device=device), **rule)
