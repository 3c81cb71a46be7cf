import math

import numpy as np
import pytest
import torch
from detectron2.structures import Instances
from helpers import SAMPLES, random_boundaries, readings, rectangle, small_config, worded
from torch.testing import assert_close

from iats_d2 import InputError, TextDatasetMapper, TextTrainer
from iats_d2.data.catalog import load_dataset
from iats_d2.modeling import Reader
from iats_d2.modeling.reading.characters import CharacterDetector, boxes_on_strips
from iats_d2.pipeline.orientation import retry_upside_down, weigh_views
from iats_d2.pipeline.settings import OrderWeights
from iats_d2.pipeline.spaces import split_at_spaces
from iats_d2.pipeline.symmetry import same_looking_views
from iats_d2.pipeline.words import Words, objects
from iats_d2.structures import PixelPyramid, TextBoundaries, Transcripts
from iats_d2.structures.strips import spline_grid

TINY = {
    "MODEL.READER.CONVS": ((8, 4, 2), (16, 4, 2)),
    "MODEL.READER.HIDDEN_SIZE": 32,
    "MODEL.READER.MIXER_BLOCKS": 0,
}
SIZES = [(400, 400)]


def tiny_reader(**options):
    options = {f"MODEL.READER.{key}": value for key, value in options.items()}
    return Reader(small_config("IATS/lite.yaml", TINY | options), {})


def labelled(texts, boundaries):
    zeros = torch.zeros(len(texts), dtype=torch.long)
    return Instances(
        (0, 0),
        gt_boundaries=boundaries,
        gt_transcripts=Transcripts.from_texts(texts),
        gt_layouts=zeros,
        image_index=zeros,
    )


@pytest.mark.parametrize("recognizer", ["CTCRecognizer", "AttentionRecognizer"])
@pytest.mark.parametrize("sampler", ["MaskedROI", "BezierAlign", "TPS", "DSM"])
def test_any_sampler_learns_with_any_recognizer(sampler, recognizer, storage):
    reader = tiny_reader(
        SAMPLER=sampler,
        RECOGNIZER=recognizer,
        WIDTHS=(32,),
        ORDER_CHECK="none",
        WRONG_ORDER_SHARE=0.0,
        JITTER=0.0,
    )
    source = PixelPyramid(255 * torch.rand(1, 3, 400, 400), SIZES)
    words = labelled(["Off", "1"], random_boundaries(2))
    optimizer = torch.optim.Adam(reader.train().parameters(), lr=0.01)
    for _ in range(80):
        optimizer.zero_grad()
        reader.losses(source, words)["loss_text"].backward()
        optimizer.step()
    with torch.no_grad():
        read = reader.eval()(source, Words.unread(words.gt_boundaries.numpy()), SIZES)
    assert read.texts.tolist() == ["Off", "1"]
    assert (read.text_scores > 0.5).all()


@pytest.mark.parametrize("config", ["IATS/lite.yaml", "IATS/R_50_DCN_total_text.yaml"])
def test_only_recognition_trains_dsm_and_it_does_not_move_boundaries(config, storage):
    cfg = small_config(
        config,
        {
            "MODEL.TIMM.NAME": "resnet10t",
            "MODEL.READER.WRONG_ORDER_SHARE": 0.0,
            "MODEL.READER.SAMPLER": "DSM",
        },
    )
    model = TextTrainer.build_model(cfg).train()
    losses = model([TextDatasetMapper(cfg, augmentations=[])(load_dataset(str(SAMPLES))[0])])

    def gradient(loss, parameter):
        (found,) = torch.autograd.grad(loss, parameter, retain_graph=True, materialize_grads=True)
        return float(found.abs().sum())

    offsets, refinement = (
        model.reader.sampler.offset_head[-1].weight,
        model.detector.refiner.brm.step.predictor.weight,
    )
    detection = sum(loss for name, loss in losses.items() if name not in ("loss_text", "loss_pose"))
    assert gradient(losses["loss_text"], offsets) > 0
    assert gradient(detection, offsets) == 0
    assert gradient(detection, refinement) > 0
    assert gradient(losses["loss_text"], refinement) == 0


@pytest.mark.parametrize("recognizer", ["CTCRecognizer", "AttentionRecognizer"])
def test_a_words_reading_is_the_same_alone_and_in_a_batch(recognizer):
    reader = tiny_reader(RECOGNIZER=recognizer, ORDER_CHECK="none", MAX_LENGTH=4).eval()
    source = PixelPyramid(255 * torch.rand(1, 3, 400, 400), SIZES)
    words = Words.unread(random_boundaries(8).numpy())
    together = reader(source, words, SIZES)
    for index in range(8):
        alone = reader(source, words[[index]], SIZES)
        assert alone.texts[0] == together.texts[index]
        assert_close(alone.text_scores, together.text_scores[[index]], rtol=1e-3, atol=1e-30)


@pytest.mark.parametrize("recognizer", ["CTCRecognizer", "AttentionRecognizer"])
def test_labels_that_cannot_be_written_are_counted_and_left_out(recognizer, storage):
    reader = tiny_reader(
        RECOGNIZER=recognizer, WIDTHS=(32,), MAX_LENGTH=8, WRONG_ORDER_SHARE=0.0, JITTER=0.0
    )
    source = PixelPyramid(255 * torch.rand(1, 3, 400, 400), SIZES)
    words = labelled(["fine", "much too long", "Ω", ""], random_boundaries(4))
    loss = reader.train().losses(source, words)["loss_text"]
    assert storage.latest()["reader/unwritable_labels"][0] == 2
    assert_close(loss, reader.losses(source, words[0])["loss_text"])


def test_a_blank_crop_teaches_the_reader_to_write_nothing(storage):
    reader = tiny_reader(ORDER_CHECK="none")
    source = PixelPyramid(255 * torch.rand(1, 3, 400, 400), SIZES)
    words = labelled(["", ""], random_boundaries(2))
    assert reader.train().losses(source, words)["loss_text"] == 0
    words.gt_blank = torch.tensor([True, False])
    assert reader.losses(source, words)["loss_text"] > 0


def test_ctc_needs_a_step_between_doubled_letters():
    recognizer = tiny_reader().recognizer
    classes = torch.tensor([[1, 2, 3], [1, 1, 2], [1, 0, 0]])
    assert recognizer.fits(torch.zeros(3, 3, 32), classes).tolist() == [True, False, True]


def test_words_that_look_the_same_another_way():
    alike = same_looking_views(Transcripts.from_texts(["MOM", "BOX", "SOS", "689", "EXIT"]))
    assert alike.astype(int).tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1], [0, 0, 0]]


def scripted(script, layouts=(0, 0, 0), asked=None, view_logits=(0.0,) * 8):
    """A `read` whose word w in view v gives `script[w][v]`: a text and its probability."""

    def read(word, view):
        pairs = list(zip(word.tolist(), view.tolist(), strict=True))
        if asked is not None:
            asked.extend(pairs)
        answers = [script[w].get(v, ("x", 1e-4)) for w, v in pairs]
        texts, likelihoods = [text for text, _ in answers], [math.log(p) for _, p in answers]
        return readings(texts, likelihoods, view_logits, np.array(layouts)[word])

    return read


def test_vti_reads_again_upside_down_only_under_half_confidence():
    words = TextBoundaries.from_rotated_boxes(torch.tensor([[50.0, 50, 80, 20, 90]] * 3), 16)
    words = Words.unread(words.numpy())
    script = [
        {0: ("SURE", 0.51), 3: ("NEVER", 0.99)},
        {0: ("N3dO", 0.49), 3: ("OPEN", 0.9)},
        {0: ("LETOH", 0.9), 3: ("HOTEL", 0.6)},
    ]
    asked = []
    read = scripted(script, (0, 0, 1), asked, view_logits=(20.0,) + (0.0,) * 7)
    best, *_ = retry_upside_down(words, read, OrderWeights())
    assert best.texts.tolist() == ["SURE", "OPEN", "HOTEL"]
    assert (0, 3) not in asked
    in_doubt_of_the_pose = scripted(script)
    best, *_ = retry_upside_down(words, in_doubt_of_the_pose, OrderWeights())
    assert best.texts.tolist()[0] == "NEVER"


@pytest.mark.parametrize("little", ["", "l"])
@pytest.mark.parametrize("check", [retry_upside_down, weigh_views])
def test_reading_little_cannot_beat_a_real_word(check, little):
    word = TextBoundaries.from_polygons([rectangle(0, 0, 80, 20)], 16)
    read = scripted([{0: ("Cafe", 0.3), 3: (little, 0.999)}])
    best, *_ = check(Words.unread(word.numpy()), read, OrderWeights())
    assert best.texts.tolist() == ["Cafe"]


def test_character_boxes_are_found_on_the_strip():
    column = TextBoundaries.from_rotated_boxes(torch.tensor([[50.0, 100, 128, 32, -90]]), 16)
    letter = torch.tensor(rectangle(40.2, 46.2, 59.8, 65.8)).float()[None, None]
    boxes = boxes_on_strips(spline_grid(column, (32, 128), (0, 0)), letter)
    assert_close(boxes, torch.tensor([[[10.0, 6, 30, 26]]]), atol=0.6, rtol=0)


def test_the_character_detector_learns_to_spell_in_order():
    detector, size = CharacterDetector(16, num_classes=6), (32, 128)
    assert len(detector.cell_anchors) == 9
    sequences, classes = torch.randn(2, 32, 16), torch.tensor([[3, 3, 1, 5], [2, 4, 0, 0]])
    boxes = torch.tensor([[[4.0 + 31 * i, 4, 30 + 31 * i, 28] for i in range(4)]] * 2)
    optimizer = torch.optim.Adam(detector.parameters(), lr=0.01)
    for _ in range(300):
        optimizer.zero_grad()
        detector.loss(sequences, size, boxes, classes).backward()
        optimizer.step()
    with torch.no_grad():
        found, _ = detector(sequences, size)
    assert [row[row > 0].tolist() for row in found] == [[3, 3, 1, 5], [2, 4]]


def test_a_stored_reader_keeps_the_rows_of_shared_characters():
    shipped = Reader.from_model_file("iats://lite")
    options = {"MODEL.READER.WEIGHTS": "iats://lite", "MODEL.READER.CHARSET": "ΩBA"}
    greek = Reader(small_config("VTI/lite.yaml", options), {})
    rows = [0, *(shipped.charset.characters.index(c) + 1 for c in "BA")]
    assert_close(
        greek.recognizer.classifier.weight[[0, 2, 3]], shipped.recognizer.classifier.weight[rows]
    )
    with pytest.raises(InputError, match="iats://lite: holds no reader like"):
        Reader(small_config("VTI/lite.yaml", options | TINY), {})


def test_words_are_split_where_their_spaces_were_read():
    boxes = torch.tensor([[0, 0, 100, 10], [0, 20, 40, 30]])
    words = worded(
        TextBoundaries.from_boxes(boxes, 16),
        ["a bcd e", "one"],
        alternatives=objects(["x", "auo"]),
        text_scores=np.array([0.5**7, 0.9]),
    )
    places = objects([np.array([0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9])] * 2)
    pieces = split_at_spaces(words, places, objects([np.log([0.5, 0.125, 0.5]), np.log([0.9])]))
    assert pieces.texts.tolist() == ["a", "bcd", "e", "one"]
    assert pieces.alternatives.tolist() == ["", "", "", "auo"]
    assert pieces.text_scores.tolist() == pytest.approx([0.5, 0.125, 0.5, 0.9])
    # A word ends 0.6 heights past its last letter's middle, or 0.1 before a space's.
    wanted = [[4, 0, 16, 10], [24, 0, 76, 10], [84, 0, 96, 10], [0, 20, 40, 30]]
    boxes = TextBoundaries(pieces.boundaries.points).boxes()
    np.testing.assert_allclose(boxes.tensor, wanted, atol=1e-3)
