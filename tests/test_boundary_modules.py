import itertools
import math

import cv2
import numpy as np
import pytest
import shapely
import torch
from detectron2.layers import ShapeSpec
from helpers import random_boundaries, rectangle, small_config
from torch.testing import assert_close

from iats_d2 import TextTrainer
from iats_d2.data.priors import prior_targets
from iats_d2.geometry.contours import sample_contours
from iats_d2.geometry.regions import trace_regions, uncrossed
from iats_d2.modeling.boundary import ContourRefiner, InitialBoundary, ReadingOrderEstimation
from iats_d2.modeling.boundary.corners import (
    decode_corners,
    level_if_near_square,
    nearest_corners,
    order_contours,
    upright_scores,
)
from iats_d2.modeling.boundary.ibm import PRIORS, hard_example_mean
from iats_d2.modeling.boundary.masks import mask_contours
from iats_d2.modeling.boundary.refiner import Traced
from iats_d2.modeling.boundary.rem import (
    embed_attributes,
    geometric_attributes,
    reading_order_losses,
)
from iats_d2.structures import FeatureMap, TextBoundaries


def test_rem_losses_equal_values_worked_by_hand():
    """Each of 8 points scores 0.1 as a corner, but the true one 0.8."""
    corners = torch.tensor([[0, 3, 4, 7]])
    scores = torch.full((1, 4, 8), 0.1).scatter(2, corners[..., None], 0.8)
    classification = -(math.log(0.8) + math.log(0.9)) / 2
    # A row of O Oᵀ has 0.64 + 7 x 0.01 on the diagonal, and thrice 2 x 0.08 + 6 x 0.01 off it.
    orthogonality = -math.log(0.71 / (0.71 + 3 * 0.22))
    distribution = -math.log(0.8 / 1.5)
    losses = reading_order_losses(scores.logit(), corners)
    assert [float(loss) for loss in losses] == pytest.approx(
        [classification, orthogonality, distribution], rel=1e-5
    )

    for weights in ((1, 0.1, 0.1), (1, 0, 0.1), (0, 0.1, 0)):
        rem = ReadingOrderEstimation(4, num_points=8, channels=8, loss_weights=weights)
        wanted = np.dot(weights, [classification, orthogonality, distribution])
        assert float(rem.loss(scores.logit(), corners)) == pytest.approx(wanted, rel=1e-5)


def test_rem_losses_equal_the_formulas_on_random_scores():
    logits, corners = 2 * torch.randn(3, 4, 32), torch.randint(32, (3, 4))
    wanted = []
    for scores, labels in zip(
        logits.double().sigmoid().numpy(), np.eye(32, dtype=bool)[corners], strict=True
    ):
        similarity = scores @ scores.T
        wanted.append(
            [
                -(np.log(scores[labels]).mean() + np.log(1 - scores[~labels]).mean()) / 2,
                -np.log(np.diag(similarity) / similarity.sum(1)).mean(),
                -np.log(scores[labels] / scores.sum(1)).mean(),
            ]
        )
    np.testing.assert_allclose(reading_order_losses(logits, corners), np.mean(wanted, 0), rtol=1e-5)


def test_rem_geometric_inputs():
    contour = torch.tensor([[[0.0, 0], [4, 0], [8, 0], [8, 6], [4, 6], [0, 6]]]) + 100
    attributes = geometric_attributes(contour)
    assert_close(attributes[0, :2], torch.tensor([[0, 1, -0.5, -0.5], [-1, 0.6, 0, -0.5]]))
    embedded = embed_attributes(attributes)[0, 1]
    assert embedded.shape == (36,)
    phases = 2 * math.pi * 0.6, 2 * math.pi * 0.6 / 1000 ** (2 / 36)
    assert embedded[9:13].tolist() == pytest.approx(
        [f(p) for p in phases for f in (math.cos, math.sin)], abs=1e-5
    )


@pytest.mark.parametrize("side_bonus", [0, 3])
def test_joint_decoding_equals_trying_every_order(side_bonus):
    points = 7
    scores = torch.randn(20, 4, points)
    orders, bonuses = [], []
    for start, way, (a, b, c) in itertools.product(
        range(points), (1, -1), itertools.combinations(range(1, points), 3)
    ):
        orders.append([(start + way * step) % points for step in (0, a, b, c)])
        bonuses.append(side_bonus * (a + c - b) / points)
    orders = torch.tensor(orders)
    totals = scores[:, torch.arange(4), orders].sum(-1) + torch.tensor(bonuses)
    assert torch.equal(decode_corners(scores, side_bonus), orders[totals.argmax(1)])


def test_true_corners_restore_the_reading_order_of_a_contour():
    words = random_boundaries(20)
    contours = sample_contours(words.tensor, 32)
    restored = order_contours(contours, nearest_corners(contours, words.corners()), 16)
    assert ((restored.tensor - words.tensor).norm(dim=-1).amax(1) < 0.25 * words.heights()).all()
    assert torch.equal(restored.mirrored(), words.mirrored())


def test_a_contour_does_not_give_away_the_order_that_rem_must_learn():
    words = random_boundaries(8)
    for view in range(1, 4):
        other = sample_contours(words.viewed(torch.full((8,), view)).tensor, 32)
        assert (other - sample_contours(words.tensor, 32)).norm(dim=-1).median() < 3


def test_a_very_long_word_keeps_its_corners():
    word = TextBoundaries.from_polygons([rectangle(0, 0, 600, 20)], 16)
    contours = sample_contours(word.tensor, 32)
    found = order_contours(contours, decode_corners(upright_scores(contours)), 16)
    assert (found.corners() - word.corners()).norm(dim=-1).max() < 0.4 * 20


def test_prior_targets_of_a_box():
    cared, weight, distance, kernel, dx, dy = prior_targets(
        [rectangle(20, 20, 100, 52), rectangle(-40, 70, 40, 102)],
        [rectangle(110, 0, 128, 10)],
        (128, 128),
        2,
    )
    assert distance[17:19, 30].min() > 0.85 and distance[10, 30] < 0.2 and distance[5, 30] == 0
    assert (dx[12, 30], dy[12, 30], dx[18, 12]) == pytest.approx((0, 1, 1), abs=0.01)
    assert kernel[18, 30] == 1 and kernel[10, 30] == 0 and weight[11, 30] > 0
    assert cared[2, 60] == 0 and cared[18, 30] == cared[60, 60] == 1
    assert distance[43, 0] > 0.85  # The crop's edge is not the cut word's.


def test_hard_negatives_are_three_for_each_positive():
    losses = torch.cat(
        [torch.full((500,), 2.0), torch.ones(1500), torch.zeros(9000), torch.full((9,), 99)]
    )
    index = torch.arange(len(losses))
    mean = hard_example_mean(
        losses, (index < 500).float(), ((index >= 500) & (index < 11000)).float()
    )
    assert float(mean) == pytest.approx((500 * 2 + 1500) / 2000)


@pytest.mark.parametrize("prior", PRIORS)
def test_each_prior_learns_to_part_two_touching_words(prior):
    cfg = small_config("IATS/lite.yaml", {"MODEL.IBM.PRIOR": prior})
    ibm = InitialBoundary(cfg, ShapeSpec(channels=8, stride=4))
    words = [rectangle(8, 8, 88, 32), rectangle(8, 32, 88, 56)]
    targets = [torch.from_numpy(prior_targets(words, [], (64, 96), 2))]
    logits = torch.zeros(1, ibm.out_channels, 32, 48, requires_grad=True)
    optimizer = torch.optim.Adam([logits], lr=0.3)
    for _ in range(100):
        optimizer.zero_grad()
        sum(ibm.losses(logits, targets).values()).backward()
        optimizer.step()
    contours, image_index = ibm.contours(
        FeatureMap(logits.detach().sigmoid(), [(64, 96)], 2), torch.tensor([0]), 32
    )
    centres = (contours.amin(1) + contours.amax(1)) / 2
    assert_close(
        centres[centres[:, 1].argsort()], torch.tensor([[48.0, 20], [48, 44]]), atol=2, rtol=0
    )
    assert image_index.tolist() == [0, 0]


@pytest.mark.parametrize("degrees", [-35, 0, 20])
@pytest.mark.parametrize("width", [22, 40, 70])
def test_a_near_square_word_stands_upright_whichever_side_is_longer(width, degrees):
    corners = torch.view_as_complex(torch.from_numpy(rectangle(0, 0, width, 40)).float())
    corners = torch.view_as_real(corners * np.exp(1j * np.radians(degrees)))
    contours = sample_contours(corners[None], 32)
    found = contours[0, decode_corners(level_if_near_square(contours, torch.randn(1, 4, 32)))[0]]
    assert_close(found, corners, atol=6, rtol=0)


@pytest.mark.parametrize(("check", "overruled"), [("trained", True), ("none", False)])
def test_rem_is_overruled_only_where_reading_can_turn_a_near_square_word(check, overruled):
    cfg = small_config("IATS/lite.yaml", {"MODEL.READER.ORDER_CHECK": check})
    cfg.merge_from_list(["MODEL.BRM.ITERATIONS_TEST", 0])
    refiner = ContourRefiner(cfg, 4).eval()
    contours = sample_contours(torch.from_numpy(rectangle(9, 9, 69, 49)).float()[None], 32)
    upside_down = decode_corners(upright_scores(contours)).roll(2, 1)
    logits = 20 * torch.nn.functional.one_hot(upside_down, 32) - 10.0
    refiner.rem.register_forward_hook(lambda *_: logits)
    maps = [FeatureMap(torch.rand(1, 4, 20, 20), [(80, 80)], 4)]
    angle = refiner(Traced(maps, torch.tensor([0]), contours)).angles().abs().item()
    assert angle == pytest.approx(0 if overruled else 180, abs=10)


def test_all_four_corners_are_found_when_rem_cannot_tell_which_is_which():
    cfg = small_config("IATS/lite.yaml", {"MODEL.BRM.ITERATIONS_TEST": 0})
    refiner = ContourRefiner(cfg, 4).eval()
    word = TextBoundaries.from_polygons([rectangle(9, 9, 69, 29)] * 50, 16)
    contours = sample_contours(word.tensor, 32)
    corners = torch.nn.functional.one_hot(nearest_corners(contours, word.corners()), 32).sum(1)
    # Each corner's peak is two points wide, and the same in all four outputs but for noise.
    logits = (10 * (corners + corners.roll(1, 1)) - 8.0)[:, None] + 0.2 * torch.randn(50, 4, 32)
    refiner.rem.register_forward_hook(lambda *_: logits)
    maps = [FeatureMap(torch.rand(1, 4, 20, 20), [(80, 80)], 4)]
    found = refiner(Traced(maps, torch.zeros(50, dtype=torch.long), contours))
    assert torch.cdist(word.corners(), found.corners()).amin(2).max() < 6


def traced(*shapes):
    mask = np.zeros((200, 200), np.uint8)
    for shape in shapes:
        cv2.fillPoly(mask, [shapely.get_coordinates(shape).round().astype(np.int32)], 1)
    (outline,), _ = trace_regions(mask, mask)
    return outline


@pytest.mark.parametrize("seed", range(20))
def test_a_cross_is_parted_into_its_two_bars(seed):
    rng = np.random.default_rng(seed)
    turn = np.exp(1j * np.radians(rng.uniform(0, 180) + np.array([[0], [rng.uniform(60, 120)]])))
    ends = 100 + 100j + turn * rng.uniform(45, 90, (2, 2)) * [-1, 1]
    bars = shapely.buffer(shapely.linestrings(ends.real, ends.imag), rng.uniform(4, 8, 2))
    parts = shapely.make_valid(list(map(shapely.Polygon, uncrossed(traced(*bars)))))
    overlaps = shapely.area(shapely.intersection(bars[:, None], parts))
    overlaps /= shapely.area(shapely.union(bars[:, None], parts))
    assert sorted(overlaps.argmax(1)) == [0, 1] and overlaps.max(1).min() > 0.75


@pytest.mark.parametrize("seed", range(20))
def test_a_straight_bent_or_wavy_word_is_no_cross(seed):
    rng = np.random.default_rng(seed)
    x = np.linspace(20, 180, 60)
    y = 100 + rng.uniform(0, 30) * np.sin(x / 160 * rng.uniform(0, 5 * np.pi) + rng.uniform(0, 6))
    assert len(uncrossed(traced(shapely.linestrings(x, y).buffer(rng.uniform(1, 15))))) == 1


def test_mask_contours_lie_in_the_photo_and_an_empty_mask_gives_its_box():
    masks = torch.zeros(2, 1, 28, 28)
    masks[0, :, 7:21] = 1
    contours = mask_contours(masks, torch.tensor([[100.0, 40, 300, 80]] * 2), 32)
    extents = torch.cat([contours.amin(1), contours.amax(1)], dim=1)
    assert_close(extents, torch.tensor([[100.0, 50, 300, 70], [100, 40, 300, 80]]), atol=2, rtol=0)


def test_a_words_boundary_is_the_same_alone_and_in_a_batch():
    refiner = ContourRefiner(small_config("IATS/lite.yaml"), 6).eval()
    torch.nn.init.normal_(refiner.brm.step.predictor.weight, std=0.1)
    features, contours = (
        torch.randn(2, 6, 100, 100),
        sample_contours(random_boundaries(5).tensor, 32),
    )
    image_index = torch.tensor([0, 1, 1, 0, 1])
    batch = Traced([FeatureMap(features, [(400, 400)] * 2, 4)], image_index, contours)
    alone = Traced([FeatureMap(features[1:], [(400, 400)], 4)], image_index[:1], contours[2:3])
    assert_close(refiner(alone).tensor, refiner(batch).tensor[2:3], atol=1e-2, rtol=0)


def test_brm_iterates_as_configured_and_its_loss_is_smooth_l1():
    brm = ContourRefiner(small_config("IATS/R_50_DCN_total_text.yaml"), 6).brm
    word = TextBoundaries.from_polygons([rectangle(0, 0, 200, 64)], 16)
    for training, iterations in ((True, 5), (False, 3)):
        assert len(brm.train(training)(word, lambda _: torch.zeros(1, 16, 6))) == 1 + iterations
    # At a height of 64 errors count half: 3 and 0.5, in x alone.
    states = [TextBoundaries(word.tensor + torch.tensor([shift, 0])) for shift in (6, 1)]
    assert float(brm.loss(states, word)) == pytest.approx((2.5 + 0.125) / 4)


def test_loss_schedule_of_eq_19():
    paper = {"MODEL.TIMM.NAME": "resnet10t", "SOLVER.MAX_ITER": 100}
    pretrain = TextTrainer.build_model(small_config("IATS/R_50_DCN_pretrain.yaml", paper))
    for iteration, rem in ((0, math.e), (50, math.sqrt(math.e)), (100, 1)):
        assert pretrain.scheduled_loss_weights(iteration) == pytest.approx(
            {"loss_rem": rem, "loss_brm": rem / 10}
        )
    finetune = TextTrainer.build_model(small_config("IATS/R_50_DCN_total_text.yaml", paper))
    assert finetune.scheduled_loss_weights(0) == {"loss_rem": 1.0, "loss_brm": 0.01}
    assert pretrain.reader.loss_weight == finetune.reader.loss_weight == 0.2
