import numpy as np
import pytest
import torch
from detectron2.structures import Instances, RotatedBoxes
from helpers import SAMPLES, sign, small_config, turned, worded
from torch.testing import assert_close

from iats_d2 import InputError, Page, Spotter, TextTrainer
from iats_d2.modeling.rotated.boxes import AxisBoxTransform
from iats_d2.modeling.words import to_words
from iats_d2.pipeline.settings import Settings
from iats_d2.pipeline.words import VERTICAL_KINDS
from iats_d2.structures import TextBoundaries, Transcripts
from iats_d2.structures.maps import to_tensor


@pytest.fixture(scope="module")
def rpn():
    cfg = small_config("VTI/lite.yaml", {"MODEL.RPN.IOU_THRESHOLDS": [0.3, 0.7]})
    return TextTrainer.build_model(cfg).proposal_generator


def boxes(*rows):
    return RotatedBoxes(torch.tensor(rows, dtype=torch.float32).view(-1, 5))


def test_deltas_round_trip_modulo_180_degrees():
    low, span = torch.tensor([0, 0, 10, 10, -45]), torch.tensor([99, 99, 99, 30, 180])
    sources, targets = low + span * torch.rand(2, 200, 5)
    transform = AxisBoxTransform((10, 5, 5, 5, 10))
    deltas = transform.get_deltas(sources, targets)
    assert_close(transform.apply_deltas(deltas, sources), targets, atol=1e-2, rtol=0)
    assert_close(
        transform.get_deltas(sources, targets + torch.tensor([0, 0, 0, 0, 180])),
        deltas,
        atol=1e-3,
        rtol=0,
    )


def test_shifts_are_measured_along_and_across_the_box():
    column, moved = boxes([50, 50, 100, 10, 90]).tensor, boxes([55, 40, 100, 10, 90]).tensor
    deltas = AxisBoxTransform([1] * 5).get_deltas(column, moved)
    assert_close(deltas, torch.tensor([[0.1, 0.5, 0, 0, 0]]))


def test_the_papers_54_anchors(rpn):
    (anchors,) = rpn.anchor_generator([torch.zeros(1, 1, 1, 1)])
    _, _, widths, heights, angles = anchors.tensor.T
    assert len(anchors) == 54
    assert (widths / heights).round().unique().tolist() == [2, 5, 8]
    assert angles.unique().tolist() == [-30, 0, 30, 60, 90, 120]


def test_anchor_labels_need_overlap_and_angle_and_each_word_keeps_its_best(rpn):
    words = boxes([50, 50, 44, 40, 0], [300, 50, 200, 20, 14], [-900, 0, 9, 9, 0])
    anchors = boxes(
        [50, 50, 44, 40, 180],  # The same axis.
        [50, 50, 44, 40, 10],
        [50, 50, 44, 40, 90],  # An IoU above 0.7, but across the word.
        [62, 50, 44, 40, 0],  # Between the thresholds.
        [300, 50, 200, 20, 0],  # The long word's best, at an IoU under 0.3.
        [380, 50, 200, 20, 0],
    )
    (labels,), (targets,) = rpn.label_and_sample_anchors(
        [anchors], [Instances((99, 500), gt_boxes=words)]
    )
    assert labels.tolist() == [1, 1, 0, -1, 1, 0]
    assert_close(targets[4], words.tensor[1])


def test_proposals_keep_a_crossing_word_and_drop_an_aligned_twin(rpn):
    anchors = boxes([50, 50, 80, 20, 0], [70, 50, 80, 20, 0], [50, 50, 80, 20, 90])
    logits, deltas = torch.tensor([[3.0, 2, 1]]), torch.zeros(1, 3, 5)
    (proposals,) = rpn.eval().predict_proposals([anchors], [logits], [deltas], [(99, 99)])
    assert_close(proposals.proposal_boxes.tensor, anchors.tensor[[0, 2]])


def test_each_word_reports_its_vertical_kind():
    angles = [0, 180, -90, 80, -90]
    words = TextBoundaries.from_rotated_boxes(boxes(*([0, 0, 9, 3, a] for a in angles)).tensor, 4)
    kinds = worded(words, "abcde", layouts=np.array([0, 0, 0, 0, 1])).vertical_kinds()
    assert [VERTICAL_KINDS[k] for k in kinds] == [
        None,
        None,
        "top-to-bottom",
        "bottom-to-top",
        "stacked",
    ]


def read_proposal(photo, box, prepare=lambda heads: None):
    """The JSON's word for one proposal, which the box head passes on as it is."""
    model = TextTrainer.build_model(cfg := small_config("VTI/lite.yaml")).eval()
    heads = model.roi_heads
    heads.box_head.predictor.weight.data.zero_()
    heads.box_head.predictor.bias.data = torch.tensor([9.0, 0, 0, 0, 0, 0])
    prepare(heads)
    with torch.no_grad():
        images = model.preprocess_image([{"image": to_tensor(photo)}])
        proposals = [Instances(photo.shape[:2], proposal_boxes=boxes(box, box))]
        (words,), _ = heads(images, model.backbone(images.tensor), proposals)
    page = Page.of("", words.image_size, to_words(words), Settings.from_config(cfg))
    (word,) = page.to_dict()["instances"]
    assert word["vertical"] == VERTICAL_KINDS[words.pred_vertical]
    return word


@pytest.mark.parametrize(("degrees", "kind"), [(90, "bottom-to-top"), (-90, "top-to-bottom")])
def test_reading_decides_which_way_a_sideways_box_runs(degrees, kind):
    word = read_proposal(turned(sign("MARKET"), degrees), [240, 240, 210, 42, 90])
    assert (word["text"], word["vertical"], word["angle"]) == ("MARKET", kind, degrees)


def test_stacked_words_go_through_the_character_detector():
    def spell_xy(heads):
        classes = heads.reader.charset.encode(Transcripts.from_texts(["XY"]))
        heads.reader.characters.forward = lambda *_: (classes, torch.zeros(1))

    word = read_proposal(sign("\n".join("HOTEL")), [240, 240, 265, 44, 90], spell_xy)
    assert (word["text"], word["vertical"], word["angle"]) == ("XY", "stacked", -90)


def test_text_rpn_works_with_the_stock_rotated_heads(tmp_path):
    stock = {
        "MODEL.META_ARCHITECTURE": "GeneralizedRCNN",
        "MODEL.ROI_HEADS.NAME": "RROIHeads",
        "MODEL.ROI_BOX_HEAD.POOLER_TYPE": "ROIAlignRotated",
        "MODEL.RPN.POST_NMS_TOPK_TEST": 20,
        "DATASETS.TEST": (str(SAMPLES),),
        "OUTPUT_DIR": str(tmp_path),
    }
    trainer = TextTrainer(small_config("VTI/lite.yaml", stock))
    trainer.train()
    assert {"loss_rpn_loc", "loss_box_reg", "detection/f"} <= trainer.storage.histories().keys()
    found = Spotter(tmp_path / "model_final.safetensors")(SAMPLES.parent / "images/000000.jpg")
    assert len(found) and isinstance(found.pred_boxes, RotatedBoxes)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"MODEL.META_ARCHITECTURE": "GeneralizedRCNN"}, "META_ARCHITECTURE: TextRCNN"),
        ({"MODEL.ROI_HEADS.NAME": "TextROIHeads"}, "ROI_HEADS.NAME to VTIROIHeads"),
        ({"MODEL.ROI_HEADS.NAME": "RROIHeads"}, "POOLER_TYPE: ROIAlignRotated"),
        ({"MODEL.PROPOSAL_GENERATOR.NAME": "RPN"}, "PROPOSAL_GENERATOR.NAME to TextRPN"),
        ({"MODEL.ANCHOR_GENERATOR.NAME": "DefaultAnchorGenerator"}, "RotatedAnchorGenerator"),
        ({"MODEL.RPN.BBOX_REG_WEIGHTS": (1.0,) * 4}, "five MODEL.RPN.BBOX_REG_WEIGHTS"),
        ({"MODEL.MASK_ON": True}, "MASK_ON"),
    ],
)
def test_an_unsupported_combination_says_what_to_change(options, advice):
    with pytest.raises(InputError, match=advice):
        TextTrainer.build_model(small_config("VTI/lite.yaml", options))
