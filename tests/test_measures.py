import json

import pytest
import torch
from detectron2.structures import Instances
from helpers import rectangle, run_cli

from iats_d2.data.coco import make_annotation, write_text_json
from iats_d2.evaluation.evaluator import predictions_of
from iats_d2.evaluation.line_measures import codes_read, line_fair
from iats_d2.evaluation.measures import MEASURES
from iats_d2.evaluation.scoring import Prediction
from iats_d2.evaluation.token_measures import amounts_read, bag_of_tokens, sure_numbers
from iats_d2.structures import TextBoundaries

LEFT, RIGHT = rectangle(0, 0, 40, 20), rectangle(50, 0, 100, 20)
LINE, FAR = rectangle(0, 0, 100, 20), rectangle(0, 50, 100, 70)


def photo(truths, predictions):
    """A truth without text is don't-care."""
    words = [make_annotation(polygon, text, iscrowd=not text) for polygon, text in truths]
    return {"annotations": words}, [Prediction(*each) for each in predictions]


@pytest.mark.parametrize(
    ("predictions", "precision", "recall"),
    [
        ([(LINE, "OLD, town!")], 100, 100),
        ([(LEFT, "old"), (RIGHT, "town")], 100, 100),
        ([(LINE, "oldtown")], 0, 0),
        ([(LINE, "old old")], 50, 50),
        ([(LEFT, "old town")], 50, 50),
        ([(LINE, "old town"), (FAR, "old - hall")], 50, 100),
    ],
)
def test_line_fair_counts_the_tokens_that_cover_their_words(predictions, precision, recall):
    scores = line_fair([photo([(LEFT, "Old"), (RIGHT, "Town.")], predictions)])
    assert (scores["precision"], scores["recall"]) == (precision, recall)


def test_line_fair_excuses_one_token_for_each_dont_care_word():
    truths = [(LEFT, ""), (RIGHT, "Town"), (FAR, "")]
    assert line_fair([photo(truths, [(LINE, "xx town"), (FAR, "a b c")])])["f"] == 100
    assert line_fair([photo(truths, [(LINE, "xx yy town")])])["precision"] == 50


def test_tokens_keep_punctuation_and_stay_with_their_photo():
    first = photo([(LINE, "TOTAL: 4.90 4.90")], [(FAR, "Total:"), (FAR, "4.90 490 CASH")])
    second = photo([(LINE, "CASH")], [])
    assert bag_of_tokens([first, second]) == {"precision": 50, "recall": 50, "f": 50}


def test_an_amount_must_keep_its_sign_and_its_point():
    truth = [(LINE, "RM -7,840.00 4.90 4.90 €3,75 9.000 12 18/01/2018")]
    read = [(LINE, "7,840.00 4.90 490 €3,75 9.000 12")]
    assert amounts_read([photo(truth, read)]) == {"count": 4, "read": 50}


@pytest.mark.parametrize(
    ("predictions", "read"),
    [
        ([(LEFT, "beau"), (RIGHT, "257 687-8"), (FAR, "22G1")], 100),
        ([(rectangle(0, 0, 300, 20), "No. BEAU2576878 22G1")], 100),
        ([(RIGHT, "2576878"), (LEFT, "BEAU")], 0),
        ([(FAR, "BEAU2576878")], 0),
        ([], 0),
    ],
)
def test_a_code_is_read_from_the_pieces_that_lie_on_it(predictions, read):
    truths = [(LINE, "BEAU2576878"), (FAR, "")]
    assert codes_read([photo(truths, predictions)]) == {"count": 1, "read": read}


def test_sure_numbers_count_only_tokens_with_a_digit():
    words = {"TOTAL": True, "4.90": True, "490": True, "A1": False, "7": False}
    scored = photo([(LINE, "TOTAL 4.90 A1")], [(LINE, t, 1, sure) for t, sure in words.items()])
    assert sure_numbers([scored]) == {"count": 4, "sure": 50, "right": 50}


def test_predictions_carry_whether_a_word_is_sure():
    boundaries = TextBoundaries.from_polygons([LEFT, RIGHT], 8)
    words = Instances((20, 100), pred_boundaries=boundaries, scores=torch.ones(2))
    assert [each.sure for each in predictions_of(words)] == [None, None]
    words.sure = torch.tensor([True, False])
    assert [each.sure for each in predictions_of(words)] == [True, False]


def test_eval_adds_the_measures_that_are_asked_for(tmp_path, capsys):
    record, _ = photo([(LEFT, "Tea"), (RIGHT, "4.90")], [])
    truth, found = tmp_path / "truth.json", tmp_path / "found.jsonl"
    write_text_json([record | {"file_name": "a.jpg", "width": 100, "height": 20}], truth)
    line = {"polygon": LINE.tolist(), "text": "tea 4.90", "sure": True}
    found.write_text(json.dumps({"file_name": "a.jpg", "instances": [line]}))
    command = "eval", "--truth", truth, "--predictions", found
    assert run_cli(*command, "--json", *(f"--measure={name}" for name in MEASURES)) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["end_to_end"]["f"] == 0
    assert scores["line_fair"]["f"] == scores["tokens"]["f"] == 100
    assert scores["amounts"]["read"] == scores["codes"]["read"] == 100
    assert scores["sure_numbers"] == {"count": 1, "sure": 100, "right": 100}
    assert run_cli(*command, "--measure", "amounts") == 0
    assert capsys.readouterr().out.endswith("amounts: count 1, read 100\n")
    assert run_cli(*command, "--measure", "fair") != 0
    assert "choose from line-fair" in capsys.readouterr().err
