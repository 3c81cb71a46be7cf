import numpy as np
import pytest
import shapely
import torch
from detectron2.structures import Instances
from helpers import random_boundaries, rectangle
from torch.testing import assert_close

from iats_d2 import InputError
from iats_d2.geometry import polylines
from iats_d2.geometry.contours import sample_contours, thicknesses
from iats_d2.geometry.sides import split_sides
from iats_d2.geometry.views import BETWEEN, COMPOSED, HALF_TURN, NUM_VIEWS
from iats_d2.structures import CharacterBoxes, Charset, TextBoundaries, Transcripts


def test_fields_index_move_and_concatenate_in_instances():
    def words(*texts):
        return Instances(
            (9, 9),
            boundaries=random_boundaries(len(texts)),
            texts=Transcripts.from_texts(texts),
            boxes=CharacterBoxes.from_arrays([np.ones((len(text), 4, 2)) for text in texts]),
        )

    joined = Instances.cat([words("a", ""), words("Ωμέγα")]).to("cpu")
    assert joined.texts.tolist() == ["a", "", "Ωμέγα"]
    assert joined.boxes.present().tolist() == [True, False, True]
    assert list(joined[torch.tensor([False, False, True])].texts) == ["Ωμέγα"]
    assert len(joined[0].boundaries) == 1
    assert Transcripts.from_texts([]).tolist() == []


@pytest.mark.parametrize("seed", range(5))
def test_charset_round_trip(seed):
    rng, characters = np.random.default_rng(seed), "ab 1É字😀"
    texts = ["".join(rng.choice(list(characters), rng.integers(9))) for _ in range(20)]
    charset = Charset(characters)
    classes = charset.encode(Transcripts.from_texts(texts))
    with_gaps = torch.stack([torch.zeros_like(classes), classes], dim=-1).flatten(1)
    assert charset.decode(with_gaps).tolist() == texts


def test_charset_marks_unknown_characters_and_refuses_repeats():
    assert Charset("ab").encode(Transcripts.from_texts(["bZ😀"])).tolist() == [[2, -1, -1]]
    with pytest.raises(InputError, match="'a' more than once"):
        Charset("aba")


@pytest.mark.parametrize(
    ("top", "bottom"),
    [
        ([(0, 0), (90, 0)], [(0, 20), (90, 20)]),
        ([(0, 9), (45, 0), (90, 9)], [(0, 29), (45, 20), (90, 29)]),
        ([(0, 9), (30, 0), (60, 0), (90, 9)], [(0, 29), (45, 20), (90, 29)]),  # Odd.
        ([(0, 0), (90, 0)], [(0, 20), (30, 22), (60, 22), (90, 20)]),  # Even, but uneven halves.
    ],
)
@pytest.mark.parametrize("mirror", [1, -1])
def test_polygons_split_at_the_far_end(top, bottom, mirror):
    top, bottom = (np.multiply(side, [mirror, 1.0]) for side in (top, bottom))
    polygon = np.concatenate([top, bottom[::-1]])
    repeated, closed = np.insert(polygon, 1, polygon[1], axis=0), np.vstack([polygon, polygon[0]])
    for variant in (polygon, repeated, closed):
        for found, wanted in zip(split_sides(variant), (top, bottom), strict=True):
            np.testing.assert_array_equal(found, wanted)


def test_resampled_points_are_evenly_spaced_along_the_line():
    lines = [np.random.rand(count, 2) * 100 for count in (2, 3, 9)]
    for line, points in zip(
        lines, polylines.resample(polylines.stack_ragged(lines), 7), strict=True
    ):
        wanted = shapely.LineString(line).interpolate(np.linspace(0, 1, 7), normalized=True)
        np.testing.assert_allclose(points, shapely.get_coordinates(wanted), atol=1e-3)


def test_contains_agrees_with_shapely():
    polygons, points = random_boundaries(6).tensor, 140 + 120 * torch.rand(6, 300, 2)
    wanted = shapely.contains_xy(shapely.polygons(polygons)[:, None], *points.unbind(-1))
    assert wanted.any()
    np.testing.assert_array_equal(polylines.contains(polygons, points), wanted)


def test_angle_and_mirroring_of_each_view():
    word = TextBoundaries.from_polygons([rectangle(0, 0, 60, 20)] * NUM_VIEWS, 8)
    viewed = word.viewed(torch.arange(NUM_VIEWS))
    assert viewed.angles().tolist() == [0, 180, 0, 180, -90, 90, -90, 90]
    assert viewed.mirrored().tolist() == [False, True, True, False, True, False, False, True]


@pytest.mark.parametrize("first", range(NUM_VIEWS))
def test_views_compose_as_their_table_says(first):
    words, views = random_boundaries(NUM_VIEWS), torch.arange(NUM_VIEWS)
    turned = words.viewed(torch.full_like(views, first))
    assert_close(
        turned.viewed(views).corners(), words.viewed(torch.tensor(COMPOSED[first])).corners()
    )
    assert_close(
        turned.viewed(torch.tensor(BETWEEN[first])).corners(), words.viewed(views).corners()
    )


@pytest.mark.parametrize(
    "operation",
    [
        lambda words: words.aspects(),
        lambda words: words.angles(),
        lambda words: words.mirrored(),
        lambda words: words.in_all_views().points,
        lambda words: words.letter_axes(words.mirrored())[1],
        lambda words: words.extended(words.corners()[:, 0] / 500).points,
        lambda words: sample_contours(words.points, 32),
    ],
)
def test_geometry_is_the_same_on_arrays_and_on_tensors(operation):
    words = random_boundaries(12)
    on_arrays, on_tensors = operation(words.numpy()), operation(words).numpy()
    assert isinstance(on_arrays, np.ndarray) and on_arrays.dtype == on_tensors.dtype
    np.testing.assert_allclose(on_arrays, on_tensors, atol=0.02)


def test_a_rectangles_thickness_is_its_short_side_at_any_angle():
    boxes = torch.from_numpy(np.random.default_rng(0).uniform(5, 300, (50, 5))).float()
    corners = TextBoundaries.from_rotated_boxes(boxes, 16).corners().numpy()
    np.testing.assert_allclose(thicknesses(corners), boxes[:, 2:4].amin(1), rtol=0.01)


def test_rotated_boxes_hold_the_word_and_lose_only_its_direction():
    boxes = torch.tensor([[50, 60, 80, 20, angle] for angle in (-40.0, 0, 30, 90, 130)])
    words = TextBoundaries.from_rotated_boxes(boxes, 16)
    assert_close(words.angles(), boxes[:, 4])
    assert not words.mirrored().any()
    for view in (0, HALF_TURN):
        assert_close(
            words.viewed(torch.full((5,), view)).rotated_boxes().tensor, boxes, atol=1e-3, rtol=0
        )
