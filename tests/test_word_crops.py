"""The crops and batches on which a reader trains alone, and the losses for careless labels."""

import itertools

import numpy as np
import pytest
import torch
from helpers import rectangle
from test_mapper import QUARTERS, marked_record
from torch import nn

from iats_d2.data.coco import make_annotation
from iats_d2.data.crop_batches import bundled, crop_batches
from iats_d2.data.strip_distortions import distort_crops
from iats_d2.data.word_crops import WordCrop, WordCutter
from iats_d2.geometry.strips import strip_widths
from iats_d2.modeling.reading.losses import stand_in_classes
from iats_d2.modeling.reading.mixer import ColumnMixer
from iats_d2.modeling.reading.recognizers import CTCRecognizer
from iats_d2.modeling.reading.samplers import TPS
from iats_d2.structures import Charset, FeatureMap, Transcripts

WIDTHS = (64, 96, 128, 192, 256, 384, 512)


def batches(crops, size, reuse=1, distort=False):
    return crop_batches(bundled(crops, size), reuse, 16, distort, "cpu")


def middles_of_quarters(batch):
    """(N, 2, 2): the grey on each side of each strip's middle."""
    (sample,) = batch
    image, words = sample["image"], sample["instances"]
    source = FeatureMap(image[None], [image.shape[1:]], 1)
    strips = TPS(margin=(0, 0))(source, torch.zeros(len(words)).long(), words.gt_boundaries, (2, 4))
    return strips.mean(1)[:, :, 1:3].numpy()


@pytest.mark.parametrize("seed", range(6))
def test_a_crop_keeps_its_order_and_label_in_any_view(seed):
    torch.manual_seed(seed)
    record = marked_record()
    record["pixels"] = record["pixels"][::-1, ::-1]
    record["annotations"] = [make_annotation([300, 240] - rectangle(110, 100, 190, 140), "ab")]
    cutter = WordCutter(16, 32, WIDTHS, wrong_order_share=seed % 2)
    (crop,) = cutter(np.random.default_rng(seed), record)
    assert crop.text == "ab" and bool(crop.view) == seed % 2
    wanted = QUARTERS[:: -1 if crop.view & 2 else 1, :: -1 if crop.view & 1 else 1]
    batch = next(batches([crop], 0.1))
    np.testing.assert_allclose(middles_of_quarters(batch)[0], wanted, atol=12)
    assert batch[0]["instances"].gt_views.tolist() == [crop.view]


def test_close_neighbours_are_cut_alone_or_together_but_each_once():
    boxes = {"ONE": (10, 10, 60, 30), "TWO": (68, 11, 120, 31), "FAR": (170, 10, 220, 30)}
    words = [make_annotation(rectangle(*box), text) for text, box in boxes.items()]
    record = {"pixels": np.zeros((50, 240, 3), np.uint8), "annotations": words}

    def ways(phrases):
        cutter, rng = WordCutter(16, 32, WIDTHS, phrases), np.random.default_rng(0)
        return {tuple(sorted(crop.text for crop in cutter(rng, record))) for _ in range(20)}

    assert ways(True) == {("FAR", "ONE", "TWO"), ("FAR", "ONE TWO")}
    assert ways(False) == {("FAR", "ONE", "TWO")}


@pytest.mark.parametrize("width", WIDTHS)
def test_a_batch_is_read_at_its_crops_width_and_reuses_earlier_ones(width):
    size = WordCutter(16, 32, WIDTHS).crop_size(width)
    crops = (WordCrop(np.full((3, *size), n, np.uint8), width, str(n)) for n in range(200))
    *_, batch = itertools.islice(batches(crops, 4, reuse=3), 5)
    words = batch[0]["instances"]
    assert len(words) == 3 * -(-4 * 128 // width)
    assert set(strip_widths(words.gt_boundaries.numpy().aspects(), 32, WIDTHS)) == {width}
    greys = middles_of_quarters(batch)[:, 0, 0].round().astype(int)
    assert list(map(str, greys)) == words.gt_transcripts.tolist()


def test_distortions_change_crops_but_keep_their_strokes_in_place():
    crops = torch.full((200, 3, 52, 80), 60, dtype=torch.uint8)
    crops[..., 36:44] = 200
    distorted = distort_crops(crops)
    assert distorted.shape == crops.shape and 0 <= distorted.min() <= distorted.max() <= 255
    assert (distorted != crops).flatten(1).any(1).float().mean() > 0.8
    columns = distorted.mean((1, 2))
    strokes = (columns - columns.median(1, keepdim=True).values).abs().argmax(1)
    assert ((strokes >= 35) & (strokes < 45)).float().mean() > 0.95


@pytest.mark.parametrize(
    ("seen", "label", "forgiven"),
    [("é.", "e", True), ("e.e", "ee", True), ("e e", "ee", False), ("a", "e", False)],
)
def test_a_loose_label_may_lack_marks_and_accents_and_nothing_else(seen, label, forgiven):
    charset = Charset("aeé. ")
    encoder = {"in_channels": 3, "height": 1, "convs": (), "hidden_size": 4}
    recognizer = CTCRecognizer(num_classes=charset.num_classes, **encoder)
    recognizer.classifier = nn.Identity()
    steps = charset.encode(Transcripts.from_texts([seen, seen]))
    logits = 20.0 * nn.functional.one_hot(steps, charset.num_classes)
    classes = charset.encode(Transcripts.from_texts([label, label]))
    stand_ins = stand_in_classes(charset, classes, torch.tensor([True, False]))
    loose, strict = recognizer.loose_losses(logits, classes, stand_ins)
    assert (loose < 2) == forgiven and strict > 15
    torch.testing.assert_close(strict, recognizer.losses(logits, classes)[1])


def test_the_mixer_hardly_heeds_what_lies_far_along_a_line():
    mixer, columns = ColumnMixer(64, 2), torch.randn(1, 400, 64)
    with torch.no_grad():
        whole, part, stub = (mixer(columns[:, :count])[:, :8] for count in (400, 200, 12))
    assert (whole - part).abs().max() < 0.01 < (whole - stub).abs().max()
