import re

import pytest
import torch
from ops_reference import (
    INF,
    NAN,
    compiled_detectron2,
    each_device,
    each_dtype,
    each_half_dtype,
    non_finite_boxes,
    reference_pool,
    uniform,
)
from torch.nn import functional
from torch.testing import assert_close

from iats_d2.ops import RotatedROIPool, rotated_roi_pool

pytestmark = each_device


def random_maps(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float64)


def random_rois(count):
    """Regions of two 32 x 24 photos. Some cross an edge, and some have bins under a pixel."""
    rois = uniform(count, [0, -2, -2, 0.5, 0.5, -360], [2, 34, 26, 40, 16, 360], seed=1)
    rois[:, 0].floor_()
    return rois


@each_dtype
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_values_and_gradients_agree_with_the_reference(layout, dtype, device):
    maps = random_maps(2, 37, 12, 16).to(dtype, memory_format=layout).requires_grad_()
    rois, weights = random_rois(20).to(dtype), random_maps(20, 37, 2, 5).to(dtype)
    pooled = rotated_roi_pool(maps.to(device), rois.to(device), (2, 5), 0.5).cpu()
    expected = reference_pool(maps, rois, (2, 5), 0.5)
    assert torch.equal(pooled, expected)
    assert pooled.is_contiguous(memory_format=torch.channels_last)
    assert_close(*(torch.autograd.grad(output, maps, weights) for output in (pooled, expected)))


def test_gradcheck(device):
    maps, rois = random_maps(2, 2, 6, 8).to(device).requires_grad_(), random_rois(6).to(device)
    assert torch.autograd.gradcheck(
        lambda maps: rotated_roi_pool(maps, rois, (2, 3), 0.25), maps, nondet_tol=1e-12
    )


@pytest.mark.parametrize("quarter_turns", range(4))
def test_quarter_turns_are_plain_max_pooling(quarter_turns, device):
    maps = random_maps(1, 3, 12, 12).to(device)
    roi = torch.tensor([[0, 6.0, 6, 12, 12, 90 * quarter_turns]], device=device)
    expected = functional.max_pool2d(maps.rot90(-quarter_turns, (2, 3)), (4, 2))
    assert torch.equal(RotatedROIPool((3, 6), 1.0)(maps, roi), expected)


def test_is_oriented_as_roi_align_rotated(device):
    y, x = torch.meshgrid(torch.arange(64.0), torch.arange(64.0), indexing="ij")
    maps = torch.stack([x, y])[None]
    rois = uniform(20, [0, 50, 50, 40, 16, -180], [0, 70, 70, 40, 16, 180], seed=0).float()
    expected = compiled_detectron2("layers").ROIAlignRotated((16, 40), 0.5, 1)(maps, rois)
    pooled = rotated_roi_pool(maps.to(device), rois.to(device), (16, 40), 0.5)
    assert_close(pooled.cpu(), expected, rtol=0, atol=0.501)  # the nearest cell, not a blend


@pytest.mark.parametrize("side", [0, 1e-3, 0.3])
def test_bins_smaller_than_a_cell_get_the_nearest(side, device):
    maps = -random_maps(1, 3, 5, 6).abs().to(device)
    roi = torch.tensor([[0, 4.25, 2.75, side, side, 33]], device=device)
    assert torch.equal(rotated_roi_pool(maps, roi, 4), maps[:, :, 2:3, 4:5].expand(1, 3, 4, 4))


def test_bad_regions_give_zeros_and_no_gradient(device):
    maps, box = random_maps(2, 3, 8, 8).to(device).requires_grad_(), [4, 4, 6, 6, 10]
    outside = [[x, y, 6, 6, 10] for x, y in [(-9, 4), (4, 17), (1e30, -1e30)]]
    rois = [[image, *box] for image in (-1, 2, 1e30, INF, NAN)]
    rois += [[0, *bad] for bad in [*non_finite_boxes(box), *outside, [4, 4, -6, 6, 10]]]
    pooled = rotated_roi_pool(maps, torch.tensor(rois, device=device), 2)
    pooled.sum().backward()
    assert not pooled.any()
    assert not maps.grad.any()


def test_a_huge_region_takes_the_whole_map(device):
    maps, roi = random_maps(1, 3, 8, 8).to(device), torch.tensor([[0, 4, 4, 1e30, 1e30, 10]])
    assert torch.equal(rotated_roi_pool(maps, roi.to(device), 1), maps.amax((2, 3), keepdim=True))


def test_non_finite_features_come_through(device):
    maps = torch.tensor([[1, NAN, 2], [-INF, -INF, -INF]], device=device).view(1, 2, 1, 3)
    pooled = rotated_roi_pool(maps, torch.tensor([[0, 1.5, 0.5, 3, 1, 0]], device=device), 1)
    assert_close(pooled.flatten().cpu(), torch.tensor([NAN, -INF]), equal_nan=True)


def test_the_output_can_be_changed_in_place(device):
    maps = torch.tensor([-1.0, 2], device=device).view(1, 2, 1, 1).requires_grad_()
    roi = torch.tensor([[0, 0.5, 0.5, 1, 1, 0]], device=device)
    rotated_roi_pool(maps, roi, 2).relu_().sum().backward()
    assert maps.grad.flatten().tolist() == [0, 4]


@each_half_dtype
def test_autocast_keeps_the_dtype_and_does_not_round_regions(dtype, device):
    half = random_maps(2, 3, 24, 32).to(device, dtype).requires_grad_()
    full, rois = half.detach().float().requires_grad_(), random_rois(20).float().to(device)
    with torch.autocast(device, dtype):
        pooled = rotated_roi_pool(half, rois, (4, 8))
    expected = rotated_roi_pool(full, rois, (4, 8))
    (pooled.sum() + expected.sum()).backward()
    assert_close(pooled, expected.to(dtype), rtol=0, atol=0)
    assert_close(half.grad, full.grad.to(dtype), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("shape", "regions"),
    [((2, 3, 4, 4), 0), ((0, 3, 4, 4), 2), ((2, 0, 4, 4), 2), ((2, 3, 0, 4), 2)],
)
def test_empty(shape, regions, device):
    maps = torch.ones(shape, device=device, requires_grad=True)
    pooled = rotated_roi_pool(maps, torch.ones(regions, 6, device=device), (2, 5))
    pooled.sum().backward()
    assert_close(pooled, torch.zeros(regions, shape[1], 2, 5, device=device))
    assert_close(maps.grad, torch.zeros_like(maps))


@pytest.mark.parametrize(
    ("maps", "rois", "output_size", "scale", "message"),
    [
        ((3, 4, 4), (2, 6), 2, 1, "input must have shape [N, C, H, W], got [3, 4, 4]"),
        ((1, 3, 4, 4), (2, 5), 2, 1, "rois must have shape [N, 6], got [2, 5]"),
        ((1, 3, 4, 4), (2, 6), (2, 0), 1, "output_size must be positive, got [2, 0]"),
        ((1, 3, 4, 4), (2, 6), 2, 0, "spatial_scale must be positive and finite, got 0"),
        ((2, 1, 2**15, 2**15), (2, 6), 2, 1, "under 2^31, got [2, 1, 32768, 32768]"),
    ],
)
def test_refuses_bad_arguments(maps, rois, output_size, scale, message, device):
    one = torch.ones((), device=device)
    with pytest.raises(ValueError, match=re.escape(message)):
        rotated_roi_pool(one.expand(maps), one.expand(rois), output_size, scale)
