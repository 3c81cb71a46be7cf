import json

import numpy as np
import pytest
import torch
from detectron2.structures import Instances
from helpers import SAMPLES, SHARED, needs_shared, rectangle, run_cli
from rapidfuzz.distance import Levenshtein

from iats_d2 import InputError, TextEvaluator
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import load_text_json, make_annotation, write_text_json
from iats_d2.data.targets import word_instances
from iats_d2.evaluation.average_precision import average_precision
from iats_d2.evaluation.lexicon import Lexicon, lexicon_for
from iats_d2.evaluation.prediction_file import pair_with_truth
from iats_d2.evaluation.protocols import end_to_end, word_spotting
from iats_d2.evaluation.scoring import Comparison, Prediction
from iats_d2.structures import Transcripts

BOX, FAR = rectangle(0, 0, 100, 20), rectangle(0, 50, 100, 70)
FULL = ["--protocol", "word-spotting", "--lexicon"]


@needs_shared
@pytest.mark.parametrize(
    ("name", "options", "measure", "wanted"),
    [
        ("total_text", [], "detection", (78.4367, 78.8618, 78.6486)),
        ("total_text", [], "end_to_end", (62.9380, 63.2791, 63.1081)),
        ("total_text", FULL[:2], "end_to_end", (62.2064, 62.5137, 62.3597)),
        (
            "total_text",
            [*FULL, "lexicons/weak_voc_new.txt"],
            "end_to_end",
            (76.6520, 76.3996, 76.5256),
        ),
        (
            "total_text",
            [*FULL, "lexicons/weak_voc_pair_list.txt"],
            "end_to_end",
            (76.6520, 76.3996, 76.5256),
        ),
        (
            "total_text",
            [*FULL, "lexicons/weak_voc_new.txt"],
            "detection",
            (78.4367, 78.8618, 78.6486),
        ),
        ("ctw1500", [], "detection", (80.1855, 80.3943, 80.2898)),
        ("ctw1500", [], "end_to_end", (63.4137, 63.5789, 63.4962)),
        ("ctw1500", FULL[:2], "end_to_end", (57.9511, 60.4948, 59.1956)),
    ],
)
def test_the_benchmarks_known_scores(name, options, measure, wanted, capsys, monkeypatch):
    monkeypatch.chdir(SHARED / "scoring")
    files = "--truth", f"{name}_truth.json", "--predictions", f"{name}_predictions.jsonl"
    assert run_cli("eval", *files, "--json", *options) == 0
    rates = json.loads(capsys.readouterr().out)[measure]
    assert (rates["precision"], rates["recall"], rates["f"]) == pytest.approx(wanted, abs=0.001)


def test_protocols():
    assert end_to_end("(Hi!") == {"(HI!", "HI!", "(HI", "HI"}
    assert end_to_end("a-b") == {"A-B"}
    for truth, word in {
        "Joe's": "JOE",
        "-well-": "WELL",
        '"Café."': "CAFÉ",
        "x-ray": "X-RAY",
    }.items():
        assert word_spotting(truth) == {word}
    for truth in ("of", "A4s", "a.b.c", "two words", "a×b", "R&B"):
        assert not word_spotting(truth)


def scores_of(truths, predictions, protocol=end_to_end, lexicon=None):
    annotations = [make_annotation(box, text or "", iscrowd=text is None) for box, text in truths]
    photo = {"annotations": annotations}, [Prediction(*each) for each in predictions]
    return Comparison([photo], protocol, lexicon and (lambda _: lexicon)).scores()


def test_a_wrong_reading_uses_up_its_pair():
    scores = scores_of([(BOX, "Open")], [(BOX, "OPEM"), (BOX, "OPEN")])
    assert scores["detection"] == pytest.approx({"precision": 50, "recall": 100, "f": 200 / 3})
    assert scores["end_to_end"]["f"] == scores["recognition"]["rate"] == 0


def test_iou_must_be_above_a_half_whatever_the_winding():
    assert scores_of([(BOX, "a")], [(rectangle(0, 0, 50, 20), "a")])["detection"]["f"] == 0
    assert scores_of([(BOX, "a")], [(rectangle(0, 0, 51, 20)[::-1], "A")])["end_to_end"]["f"] == 100


def test_dont_care_regions_drop_what_lies_mostly_inside():
    truths = [(BOX, "word"), (FAR, None)]
    for left, precision in ((79, 100), (80, 50)):
        scores = scores_of(truths, [(BOX, "word"), (rectangle(left, 50, left + 40, 70), "x")])
        assert scores["end_to_end"]["precision"] == precision
    spotted = scores_of([(BOX, "word"), (FAR, "42")], [(BOX, "word"), (FAR, "47")], word_spotting)
    assert spotted["end_to_end"]["f"] == 100


def test_broken_polygons_are_repaired_or_count_as_false():
    twisted = np.array([[0, 0], [90, 0], [100, 20], [100, 0], [90, 20], [0, 20]], float)
    scores = scores_of([(BOX, "a")], [(twisted, "a"), (np.ones((4, 2)), "a"), (BOX[:2], "a")])
    assert scores["polygons"] == {"repaired": 1, "unrepairable": 2}
    assert scores["end_to_end"] == pytest.approx({"precision": 100 / 3, "recall": 100, "f": 50})


def test_nothing_scores_zero():
    for scores in (
        scores_of([(BOX, "a")], []),
        scores_of([], [(BOX, "a")]),
        Comparison([], end_to_end).scores(),
    ):
        assert scores["detection"] == scores["end_to_end"] == {"precision": 0, "recall": 0, "f": 0}


def test_lexicon_takes_the_first_nearest_entry_in_its_spelling(tmp_path):
    (tmp_path / "voc_new.txt").write_text("cart\ncare\ntullys\n")
    (tmp_path / "voc_pair_list.txt").write_text("TULLYS TULLY'S\n")
    lexicon = Lexicon.read(tmp_path / "voc_new.txt")
    assert list(map(lexicon.match, ["carx", "CARE", "tully", "cxxt"])) == [
        "cart",
        "care",
        "TULLY'S",
        None,
    ]
    scores = scores_of([(BOX, "cart")], [(BOX, "zzz"), (BOX, "carl")], lexicon=lexicon)
    assert (scores["end_to_end"]["f"], scores["detection"]["precision"]) == (100, 50)


def pair(tmp_path, true_names, predicted_names):
    word = make_annotation(BOX, "a")
    records = [
        {"file_name": name, "width": 9, "height": 9, "annotations": [word]} for name in true_names
    ]
    write_text_json(records, truth := tmp_path / "set" / "truth.json")
    lines = [
        {"file_name": n, "instances": [{"polygon": BOX.tolist(), "text": n}]}
        for n in predicted_names
    ]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, lines)))
    photos, unmatched, _ = pair_with_truth(load_text_json(truth), str(truth), tmp_path / "p.jsonl")
    return [[each.text for each in predictions] for _, predictions in photos], unmatched


def test_predictions_find_their_photos_from_any_folder(tmp_path):
    names = ["a/1.jpg", "b/1.jpg", "b/é 2.jpg", "b/3.jpg"]
    predicted = ["../set/b/1.jpg", "/elsewhere/a/1.jpg", "é 2.jpg", "c/1.jpg"]
    assert pair(tmp_path, names, predicted) == (
        [[predicted[1]], [predicted[0]], [predicted[2]], []],
        1,
    )
    assert pair(tmp_path, names, []) == ([[]] * 4, 0)
    for predicted, message in (
        (["1.jpg"], r"line 1: 1\.jpg fits several"),
        (["a/1.jpg", "set/a/1.jpg"], "line 2: a second result"),
        (["9.jpg"], r"no photo, such as 9\.jpg"),
    ):
        with pytest.raises(InputError, match=message):
            pair(tmp_path, names, predicted)


def test_cropped_words_are_scored_from_a_list(tmp_path, capsys):
    (tmp_path / "w.tsv").write_text("1.jpg\tIt's\n2.jpg\tEXIT\n3.jpg\t7\n4.jpg\tunread\n")
    readings = {"1.jpg": "ITS", "2.jpg": "EXIT", "3.jpg": "1"}
    lines = [
        {"file_name": n, "instances": [{"polygon": BOX.tolist(), "text": t}]}
        for n, t in readings.items()
    ]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert (
        run_cli(
            "eval", "--truth", tmp_path / "w.tsv", "--predictions", tmp_path / "p.jsonl", "--json"
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out) == {"recognition": {"accuracy": 50, "exact": 25}}


def test_the_evaluator_scores_a_models_instances():
    evaluator, records = TextEvaluator(str(SAMPLES)), load_dataset(str(SAMPLES))
    total = sum(len(record["annotations"]) for record in records)
    for record in records:
        truth = word_instances(record["annotations"], (9, 9), 32)
        texts = Transcripts.from_texts(["wrong", *truth.gt_transcripts.tolist()[1:], ""])
        boundaries = truth.gt_boundaries[torch.tensor([*range(len(truth)), 0])]
        words = Instances((9, 9), pred_boundaries=boundaries, pred_transcripts=texts)
        words.scores = torch.ones(len(words))
        evaluator.process([record], [{"instances": words}])
    scores = evaluator.evaluate()
    assert scores["detection"]["f"] == 100
    assert scores["end_to_end"]["f"] == pytest.approx(100 * (total - len(records)) / total)


def test_the_lexicons_index_finds_what_a_scan_would():
    rng = np.random.default_rng(0)
    entries, readings = (
        ["".join(rng.choice(list("ABC"), rng.integers(1, 7))) for _ in range(count)]
        for count in (60, 500)
    )
    lexicon = Lexicon.of(entries)
    for reading in readings:
        nearest = min(entries, key=lambda entry: Levenshtein.distance(entry, reading))
        wanted = nearest if Levenshtein.distance(nearest, reading) <= 1 else None
        assert lexicon.match(reading) == wanted


def test_strong_and_full_lexicons(tmp_path):
    records = [
        {"file_name": f"a/img_{number}.jpg", "annotations": [make_annotation(BOX, text)]}
        for number, text in ((1, "Cart"), (11, "dog"))
    ]
    assert lexicon_for("full", records)(records[1]).match("CARE") == "Cart"
    (tmp_path / "new_voc_img_1.txt").write_text("tullys\n")
    (tmp_path / "pair_voc_img_1.txt").write_text("TULLYS Tully's\n")
    with pytest.raises(InputError, match=r"has no img_11\.txt"):
        lexicon_for(tmp_path, records)
    (tmp_path / "voc_img_11.txt").write_text("tulle\n")
    strong = lexicon_for(tmp_path, records)
    assert [strong(record).match("tully") for record in records] == ["Tully's", "tulle"]


def test_edit_distance_counts_misses_and_false_words_as_whole_errors():
    scores = scores_of([(BOX, "open"), (FAR, "shut")], [(BOX, "OPEM"), (BOX + 500, "x")])
    assert scores["edit_distance"] == pytest.approx({"found": 25, "all": 75})


def test_scores_are_broken_down_by_pose():
    turned = BOX[:, ::-1] * [-1, 1]
    shapes = [BOX, turned, np.roll(BOX, 2, axis=0), BOX[::-1], turned]
    words = [make_annotation(shape + 300 * i, "ab") for i, shape in enumerate(shapes)]
    words[-1]["layout"] = "stacked"
    readings = {0: "ab", 1: "xx", 3: "AB", 4: None}
    predictions = [Prediction(shapes[i] + 300 * i, text) for i, text in readings.items()]
    poses = Comparison([({"annotations": words}, predictions)], end_to_end).scores()["poses"]
    assert {pose: tuple(row.values()) for pose, row in poses.items()} == {
        "upright": (1, 100, 100),
        "turned": (1, 100, 0),
        "upside_down": (1, 0, 0),
        "mirrored": (1, 100, 100),
        "stacked": (1, 100, 0),
    }


def test_average_precision_follows_overlap_and_rank_without_a_cap():
    def of(boxes, predictions):
        record = {"annotations": [make_annotation(box, "a") for box in boxes]}
        return average_precision([(record, [Prediction(p, None, s) for p, s in predictions])])

    loose = of([BOX], [(rectangle(0, 0, 62, 20), 1)])
    assert loose == pytest.approx({"AP": 30, "AP50": 100, "AP75": 0})
    assert of([BOX], [(BOX, 0.5), (FAR, 0.9)])["AP"] == pytest.approx(50)
    many = [BOX + np.array([0, 25 * row]) for row in range(120)]
    assert of(many, [(box, 1) for box in many])["AP"] == pytest.approx(100)
    assert of([BOX], [])["AP"] == of([], [(BOX, 1)])["AP"] == 0


def test_the_report_shows_errors_as_text_and_follows_an_edited_label(tmp_path, capsys):
    truth, found, page = (tmp_path / name for name in ("t.json", "p.jsonl", "report.html"))
    name = str(SAMPLES.parent / "images/000000.jpg")
    instances = [{"polygon": BOX.tolist(), "text": "<script>"}]
    found.write_text(json.dumps({"file_name": name, "instances": instances}))
    for label, wanted in (("<script>", 100), ("<b>", 0)):
        words = [make_annotation(BOX, label)]
        write_text_json(
            [{"file_name": name, "width": 512, "height": 512, "annotations": words}], truth
        )
        assert (
            run_cli("eval", "--truth", truth, "--predictions", found, "--report", page, "--json")
            == 0
        )
        assert json.loads(capsys.readouterr().out)["end_to_end"]["f"] == wanted
    html = page.read_text()
    assert "&lt;script&gt;" in html and "&lt;b&gt;" in html and "data:image/jpeg" in html
    assert "<script" not in html and "<b>" not in html


def test_eval_reads_a_view_of_a_dataset_itself(capsys):
    counts = []
    for view in ("", "@mirror"):
        assert run_cli("eval", "--truth", f"{SAMPLES}{view}", "--json") == 0
        scores = json.loads(capsys.readouterr().out)
        assert scores["end_to_end"]["f"] > 50
        counts.append({pose: row["words"] for pose, row in scores["poses"].items()})
    level = sum(counts[0][pose] for pose in ("upright", "turned", "upside_down"))
    assert counts[1]["mirrored"] == level


def test_namesakes_keep_their_own_results_and_lexicons(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.jpg").write_text(folder * ord(folder))
        (tmp_path / folder / "1.txt").write_text(folder)
    records = [{"file_name": str(tmp_path / folder / "1.jpg")} for folder in "ab"]
    lines = (json.dumps(record | {"instances": []}) for record in records)
    (tmp_path / "found.jsonl").write_text("\n".join(lines))
    assert pair_with_truth(records[:1], tmp_path / "a/l.json", tmp_path / "found.jsonl")[1] == 1
    assert [lexicon_for(tmp_path, records)(each).match("x") for each in records] == ["a", "b"]
