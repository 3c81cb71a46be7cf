import numpy as np
import pytest
import torch
from helpers import random_boundaries, rectangle
from scipy.interpolate import RBFInterpolator
from torch.testing import assert_close

from iats_d2.geometry.strips import strip_boundary, strip_widths
from iats_d2.modeling.reading import DSM, TPS, BezierAlign, MaskedROI
from iats_d2.pipeline.pyramid import Pyramid
from iats_d2.structures import FeatureMap, PixelPyramid, TextBoundaries
from iats_d2.structures.maps import to_tensor
from iats_d2.structures.strips import spline_grid

FIRST = torch.zeros(1, dtype=torch.long)


def dsm(in_strip_frame=True):
    return DSM(3, margin=(0, 0), channels=8, stride=2, scale=0.1, in_strip_frame=in_strip_frame)


@pytest.mark.parametrize(("size", "margin"), [((16, 64), (0, 0)), ((32, 192), (2, 4))])
def test_tps_equals_a_direct_solution(size, margin):
    words = random_boundaries(4)
    x = np.linspace(margin[1], size[1] - margin[1], 8)
    controls = np.column_stack([[*x, *x[::-1]], [margin[0]] * 8 + [size[0] - margin[0]] * 8])
    cells = np.indices(size)[::-1].reshape(2, -1).T + 0.5
    for word, grid in zip(words.tensor, spline_grid(words, size, margin), strict=True):
        wanted = RBFInterpolator(controls, word.numpy(), kernel="thin_plate_spline")(cells)
        np.testing.assert_allclose(grid.flatten(0, 1), wanted, atol=2e-3)


def test_tps_follows_a_long_arc():
    """A 12:1 word round 270°, with a height of 10."""
    radius, turn = 120 / (1.5 * np.pi), torch.linspace(0, 1.5 * np.pi, 8)
    ring = torch.stack([turn.sin(), -turn.cos()], dim=1)[None]
    word = TextBoundaries.from_sides((radius + 5) * ring, (radius - 5) * ring)
    middle = spline_grid(word, (32, 384), (0, 0))[0, 15:17].mean(0)
    assert (middle.norm(dim=1) - radius).abs().max() < 0.15 * 10


def test_a_word_takes_the_first_width_that_does_not_squeeze_it():
    widths = strip_widths(np.array([0.3, 2, 2.1, 4, 99]), 32, (64, 96, 128))
    assert widths.tolist() == [64, 64, 96, 128, 128]


@pytest.mark.parametrize(
    "sampler", [*(c(margin=(0, 0)) for c in (MaskedROI, BezierAlign, TPS)), dsm()]
)
def test_every_sampler_copies_an_upright_box(sampler):
    images = torch.rand(2, 3, 40, 80)
    word = TextBoundaries.from_polygons([rectangle(7, 11, 71, 27)], 16)
    strip = sampler(FeatureMap(images, [(40, 80)] * 2, 1), FIRST + 1, word, (16, 64))
    assert_close(strip[0], images[1, :, 11:27, 7:71], atol=1e-3, rtol=0)


def test_bezier_align_follows_a_cubic_exactly():
    def top(t):
        return torch.stack([100 * t, 40 * t**3 - 30 * t], dim=1)[None]

    steps = torch.linspace(0, 1, 8)
    word = TextBoundaries.from_sides(top(steps), top(steps) + torch.tensor([0, 16]))
    grid = BezierAlign(margin=(0, 0)).grid(word, (16, 50))
    assert_close(
        grid[:, 3], top((torch.arange(50) + 0.5) / 50) + torch.tensor([0, 3.5]), atol=1e-2, rtol=0
    )


def test_masked_roi_hides_what_lies_outside_the_boundary():
    word = TextBoundaries.from_rotated_boxes(torch.tensor([[50.0, 50, 80, 20, 45]]), 16)
    images = torch.rand(1, 3, 100, 100).repeat(2, 1, 1, 1)
    images[1, :, :35, :35] = 9
    source, sampler = FeatureMap(images, [(100, 100)] * 2, 1), MaskedROI(margin=(0, 0))
    assert_close(*(sampler(source, FIRST + i, word, (16, 16)) for i in (0, 1)), atol=1e-3, rtol=0)


def test_dsm_on_pixels_turns_with_the_word():
    sampler, image, word = dsm(), 255 * torch.rand(1, 3, 400, 400), random_boundaries(1)
    torch.nn.init.normal_(sampler.offset_head[-1].weight)
    x, y = word.tensor.unbind(-1)
    turned = image.rot90(dims=(2, 3)), TextBoundaries(torch.stack([y, 400 - x], dim=-1))
    strips = [
        sampler(FeatureMap(i, [(400, 400)], 1), FIRST, w, (16, 64))
        for i, w in ((image, word), turned)
    ]
    assert_close(*strips, atol=0.5, rtol=0)
    plain = TPS(margin=(0, 0))(FeatureMap(image, [(400, 400)], 1), FIRST, word, (16, 64))
    assert (strips[0] - plain).abs().mean() > 5


@pytest.mark.parametrize(("in_strip_frame", "shift"), [(True, (2, 2)), (False, (10, 2))])
def test_dsm_offsets_reach_a_tenth_of_the_words_size(in_strip_frame, shift):
    sampler = dsm(in_strip_frame)
    torch.nn.init.constant_(sampler.offset_head[-1].bias, 50)
    rows, columns = torch.meshgrid(torch.arange(200.0), torch.arange(200.0), indexing="ij")
    coordinates = FeatureMap(torch.stack([columns, rows, rows])[None] + 0.5, [(200, 200)], 1)
    word = TextBoundaries(strip_boundary(16, (20, 100), (0, 0))[None] + 40)
    sampled = sampler(coordinates, FIRST, word, (16, 64))[:, :2].permute(0, 2, 3, 1)
    assert_close(sampled, sampler.grid(word, (16, 64)) + torch.tensor(shift), atol=1e-2, rtol=0)


def test_sampling_never_reaches_padding_or_the_next_image():
    images = torch.zeros(2, 1, 8, 8)
    images[0, :, :5, :6] = 1
    points = torch.tensor([[-9.0, -9], [7, 2], [3, 12], [99, 99]]).view(1, 1, 4, 2)
    assert_close(
        FeatureMap(images, [(5, 6), (8, 8)], 1).sample(FIRST, points), torch.ones(1, 1, 1, 4)
    )


def test_large_text_is_sampled_without_aliasing():
    stripes = (torch.arange(512) % 2).float().expand(1, 3, 512, 512)
    word = TextBoundaries.from_polygons([rectangle(10, 100, 501, 230)], 16)
    strip = TPS(margin=(0, 0))(PixelPyramid(stripes, [(512, 512)]), FIRST, word, (32, 128))
    assert_close(strip, torch.full_like(strip, 0.5))


@pytest.mark.parametrize(("width", "zoom"), [(400, 1), (1600, 4), (40_000, 1)])
def test_both_back_ends_sample_the_same_strips(width, zoom):
    photo = np.random.randint(96, 160, (400 * zoom, width, 3), np.uint8)
    words = random_boundaries(6, centre=(width / zoom - 200, 200)).scaled(torch.full((2,), zoom))
    source = PixelPyramid(to_tensor(photo)[None], [photo.shape[:2]])
    wanted = TPS(margin=(2, 4))(source, FIRST.expand(6), words, (32, 96))
    np.testing.assert_allclose(
        Pyramid(photo).strips(words.numpy(), (32, 96), (2, 4)), wanted, atol=4
    )


def test_a_photo_is_sampled_alike_with_and_without_gradients():
    source = PixelPyramid(torch.randint(96, 160, (1, 3, 90, 130), dtype=torch.uint8), [(90, 130)])
    points, image_index = 200 * torch.rand(6, 8, 20, 2) - 30, FIRST.expand(6)
    points[:3] /= 20  # Another octave.
    fast = source.sample(image_index, points)
    assert_close(fast, source.sample(image_index, points.requires_grad_()), atol=2, rtol=0)
