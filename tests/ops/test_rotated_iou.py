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
    reference_iou,
    uniform,
)
from torch.testing import assert_close

from iats_d2.ops import rotated_iou

pytestmark = each_device

FAMILIES = {
    "scattered": random_boxes(60, seed=0),
    "thin and near-parallel": uniform(
        40, [0, 0, 900, 0.005, 37], [0.01, 0.01, 1000, 0.02, 37.001], seed=1
    ),
    "either side of upright": uniform(40, [0, 0, 50, 10, -1e-6], [9, 1e-6, 50, 10, 1e-6], seed=2),
    "far from the origin": random_boxes(40, seed=3) + torch.tensor([1e6, -1e6, 0, 0, 0]),
    "tiny": random_boxes(40, seed=4) * torch.tensor([1e-6, 1e-6, 1e-6, 1e-6, 1]),
    "nested": uniform(40, [0, 0, 0.1, 0.1, -180], [0, 0, 100, 100, 180], seed=5),
    "sharing edges and corners": uniform(60, [0, 0, 1, 1, -2], [4, 4, 4, 4, 2], seed=6).round()
    * torch.tensor([1, 1, 2, 2, 90]),
}


@each_dtype
@pytest.mark.parametrize("family", FAMILIES)
def test_agrees_with_shapely(family, dtype, device):
    boxes = FAMILIES[family].to(device, dtype)
    a, b = boxes[:25], boxes[15:]
    expected = reference_iou(a, b).to(device, dtype)
    assert_close(rotated_iou(a, b), expected, rtol=0, atol=1e-7 if dtype == torch.float32 else 1e-9)


def test_agrees_with_detectron2(device):
    a, b = random_boxes(30, seed=0).float(), random_boxes(40, seed=1).float()
    expected = compiled_detectron2("layers.rotated_boxes").pairwise_iou_rotated(a, b)
    assert_close(rotated_iou(a.to(device), b.to(device)).cpu(), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("turn", [0, 90, 180, -270, 360])
def test_the_same_rectangle_has_an_iou_of_one(turn, device):
    boxes = random_boxes(100, seed=0).to(device)
    same = boxes[:, [0, 1, 3, 2, 4]] if turn % 180 else boxes.clone()
    same[:, 4] += turn
    ious = rotated_iou(boxes, same).diagonal()
    assert ious.min() > 1 - 1e-12
    assert ious.max() <= 1


@pytest.mark.parametrize("angle", [0, 30, 45, 90, 123.4])
def test_touching_boxes_do_not_overlap(angle, device):
    box = torch.tensor([[0, 0, 8, 2, angle]], dtype=torch.float64, device=device)
    cos, sin = box[0, 4].deg2rad().cos(), box[0, 4].deg2rad().sin()
    along, across = 8 * torch.stack([cos, -sin]), 2 * torch.stack([sin, cos])
    neighbours = box.repeat(3, 1)
    neighbours[:, :2] = torch.stack([along, across, along + across])
    assert rotated_iou(box, neighbours).abs().max() < 1e-12


def test_boxes_without_area_overlap_nothing(device):
    box = [1, 1, 10, 10, 30]
    flat = [[1, 1, w, h, 30] for w, h in [(0, 5), (5, 0), (0, 0), (-5, 5), (-5, -5)]]
    boxes = torch.tensor([box, *flat, *non_finite_boxes(box)], device=device)
    expected = torch.zeros(len(boxes), len(boxes), device=device)
    expected[0, 0] = 1
    assert_close(rotated_iou(boxes, boxes), expected)


def test_overflowing_boxes_stay_in_range(device):
    numbers = torch.tensor([1e-320, 1, 1e154, 1.7e308], dtype=torch.float64, device=device)
    boxes = torch.cartesian_prod(numbers[1:], -numbers[1:], numbers, numbers, numbers)
    ious = rotated_iou(boxes, boxes)
    assert ((ious >= 0) & (ious <= 1)).all()


@pytest.mark.parametrize("max_angle", [0, 15, 60])
def test_pairs_beyond_max_angle_get_zero(max_angle, device):
    boxes = random_boxes(60, seed=0, field=20).to(device)
    boxes[:, 4] = (boxes[:, 4] / 5).round() * 5  # Many pairs are then exactly at the limit.
    expected = rotated_iou(boxes, boxes) * (axis_gaps(boxes, boxes) <= max_angle)
    assert_close(rotated_iou(boxes, boxes, max_angle), expected)


def test_threads_that_split_a_row_fill_all_of_it(device):
    a, b = random_boxes(5, seed=0).to(device), random_boxes(20_001, seed=1).to(device)
    expected = torch.cat([rotated_iou(a, part) for part in b.split(1000)], dim=1)
    assert torch.equal(rotated_iou(a, b), expected)


def test_takes_strided_boxes_of_mixed_dtypes_that_need_gradients(device):
    boxes = random_boxes(20, seed=0).float().to(device)
    strided = boxes.T.contiguous().T.requires_grad_()
    ious = rotated_iou(strided, boxes.double()[::2])
    assert not ious.requires_grad
    assert_close(ious, reference_iou(boxes, boxes[::2]).to(device))


@each_half_dtype
def test_autocast_gives_float32(dtype, device):
    boxes = random_boxes(20, seed=0).to(device, dtype)
    with torch.autocast(device, dtype):
        ious = rotated_iou(boxes, boxes)
    assert_close(ious, rotated_iou(boxes.float(), boxes.float()))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0)])
def test_empty(shape, device):
    a, b = (torch.ones(count, 5, device=device) for count in shape)
    assert rotated_iou(a, b).shape == shape


@pytest.mark.parametrize("shape", [[5], [3, 4], [2, 3, 5], [0]])
def test_refuses_wrong_shapes(shape, device):
    good, bad = torch.ones(3, 5, device=device), torch.ones(shape, device=device)
    with pytest.raises(ValueError, match=re.escape(f"a must have shape [N, 5], got {shape}")):
        rotated_iou(bad, good)
    with pytest.raises(ValueError, match=re.escape(f"b must have shape [N, 5], got {shape}")):
        rotated_iou(good, bad)


def test_refuses_integers_and_bad_angles(device):
    boxes = torch.ones(3, 5, device=device)
    with pytest.raises(TypeError, match="b must be floating point, got Long"):
        rotated_iou(boxes, boxes.long())
    for max_angle in (-1, NAN):
        with pytest.raises(ValueError, match="max_angle must be at least 0"):
            rotated_iou(boxes, boxes, max_angle)
