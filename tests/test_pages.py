"""The report of `iats eval`, and the preview of a dataset."""

import html
import json
import re

import numpy as np
import pytest
from helpers import rectangle, run_cli
from PIL import Image

from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import as_unsure, make_annotation, polygon_of, write_text_json
from iats_d2.evaluation.diagnosis import Cause, diagnose
from iats_d2.evaluation.protocols import end_to_end, word_spotting
from iats_d2.evaluation.report import write_report
from iats_d2.evaluation.scoring import Comparison, Prediction


def span(left, right):
    return rectangle(left, 20, right, 40)


BOX = span(0, 100)


def photo_of(truths, predictions):
    record = {"annotations": [make_annotation(*each) for each in truths]}
    return record, [Prediction(*each) for each in predictions]


@pytest.mark.parametrize(
    ("truths", "predictions", "cause", "costs"),
    [
        ([(BOX, "a")], [(BOX, "b")], Cause.MISREAD, (1, 1)),
        ([(BOX, "a")], [(BOX, None)], Cause.UNREAD, (1, 0)),
        ([(BOX, "ab")], [(span(0, 45), "a"), (span(55, 100), "b")], Cause.SPLIT, (1, 2)),
        ([(BOX, "ab")], [(span(0, 70), "a"), (span(75, 100), "b")], Cause.SPLIT, (1, 2)),
        ([(span(0, 45), "a"), (span(55, 100), "b")], [(BOX, "ab")], Cause.MERGED, (2, 1)),
        ([(span(0, 70), "a"), (span(75, 100), "b")], [(BOX, "ab")], Cause.MERGED, (2, 1)),
        ([(BOX, "a")], [(span(0, 300), "a")], Cause.LOOSE, (1, 1)),
        ([(BOX, "a")], [(span(0, 30), "a")], Cause.TIGHT, (1, 1)),
        ([(BOX, "a")], [(span(70, 170), "a")], Cause.SHIFTED, (1, 1)),
        ([(BOX, "a")], [(BOX, "a"), (BOX + 1, "a")], Cause.TWICE, (0, 1)),
        ([(BOX, "a"), (BOX + 1, "a")], [(BOX, "a")], Cause.TAKEN, (1, 0)),
        ([(BOX, "a")], [], Cause.MISSED, (1, 0)),
        ([], [(BOX, "a")], Cause.UNLABELLED, (0, 1)),
    ],
)
def test_each_mistake_has_one_cause(truths, predictions, cause, costs):
    photo = photo_of(truths, predictions)
    (mistake,) = diagnose(photo, Comparison([photo], end_to_end).outcomes)
    assert (mistake.cause, (mistake.lost, mistake.wrong)) == (cause, costs)


def test_the_causes_add_up_to_the_scores():
    rng = np.random.default_rng(0)

    def words(count):
        lefts, texts = rng.integers(200, size=count), rng.choice(["one", "two", "4"], count)
        return [(span(x, x + rng.integers(80)), str(t)) for x, t in zip(lefts, texts, strict=True)]

    for _ in range(100):
        photo = photo_of(words(rng.integers(6)), words(rng.integers(6)))
        outcomes = Comparison([photo], word_spotting).outcomes
        mistakes, wrong = diagnose(photo, outcomes), [each for each in outcomes if each.distance]
        assert sum(each.lost for each in mistakes) == sum(bool(o.truth) for o in wrong)
        assert sum(each.wrong for each in mistakes) == sum(bool(o.prediction) for o in wrong)


def write_dataset(folder, *photos, **fields):
    records = []
    for number, words in enumerate(photos):
        Image.new("RGB", (320, 60)).save(folder / f"{number}.png")
        size = {"width": 320, "height": 60}
        records.append({"file_name": f"{number}.png", "annotations": words} | size | fields)
    write_text_json(records, folder / "set.json")
    return str(folder / "set.json")


def plain(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.partition("<main>")[2])).split())


def report(folder, photos, *flags, **fields):
    """The page for pairs of a photo's truths and predictions."""
    truths = ([make_annotation(*each) for each in truths] for truths, _ in photos)
    truth = write_dataset(folder, *truths, **fields)
    with (folder / "found.jsonl").open("w") as file:
        for number, (_, predictions) in enumerate([*photos, ((), ())]):
            words = [{"polygon": polygon.tolist(), "text": text} for polygon, text in predictions]
            print(json.dumps({"file_name": f"{number}.png", "instances": words}), file=file)
    files = "--predictions", folder / "found.jsonl", "--report", folder / "page.html"
    assert run_cli("eval", "--truth", truth, *files, *flags) == 0
    return (folder / "page.html").read_text()


def test_every_photo_with_a_mistake_appears_the_worst_first(tmp_path):
    photos = [([(BOX, "a")], [(BOX, "b")])] * 70
    photos += [([(BOX, "a")], [(BOX, "a")]), ([(BOX, "a")], [(BOX, "b"), (span(200, 300), "c")])]
    page = report(tmp_path, photos)
    assert re.findall("<h3[^>]*>(.*?).png", page) == list(map(str, [71, *range(70)]))
    assert "71 of 72 photos have mistakes" in page and "the worst 60 of 71" in page


def test_a_close_up_shows_its_neighbours_and_no_far_word(tmp_path):
    right = [(span(105, 130), "near"), (span(280, 320), "far")]
    page = report(tmp_path, [([(BOX, "a"), *right], right)])
    card, photo = (re.findall('<g class="(.*?)"', part) for part in page.split("<h3"))
    assert card == ["truth faint", "prediction faint", "truth"] and len(photo) == 5


def test_a_lexicon_run_agrees_with_the_terminal_and_names_no_folder(tmp_path, capsys):
    (tmp_path / "words.txt").write_text("OPEN\nOVEN\n")
    photos = [([(BOX, "OPEN")], [(BOX, reading)]) for reading in ("OVEM", "SHUT", "OPEM")]
    page = report(tmp_path, photos, "--lexicon", tmp_path / "words.txt", model_labelled=True)
    printed, text = capsys.readouterr(), plain(page)
    assert "lexicon words.txt" in printed.out and "3 photos are model-labelled" in printed.err
    assert all(" ".join(each.split()) in text for each in printed)
    assert "Misread · Truth OPEN · Read OVEM · Lexicon OVEN" in text
    assert "Not in the lexicon · Truth OPEN · Read SHUT" in text and "Not found" not in text
    (tmp_path / "0.png").unlink()
    files = "--predictions", tmp_path / "found.jsonl", "--report", tmp_path / "page.html"
    assert run_cli("eval", "--truth", tmp_path / "set.json", *files) == 0
    page += (tmp_path / "page.html").read_text()
    assert "such as 0.png: No such file" in page and tmp_path.name not in page


def test_predictions_without_text_are_reported_as_detections(tmp_path):
    text = plain(report(tmp_path, [([(BOX, "found"), (span(200, 300), "lost")], [(BOX, None)])]))
    assert "only the detection figures apply" in text
    assert "Not found: 1" in text and "Truth lost" in text and "Truth found" not in text


def test_a_mistake_at_several_angles_has_one_card_that_names_them(tmp_path):
    records = load_dataset(write_dataset(tmp_path, [make_annotation(BOX, "a")]) + "@rot")
    photos = [
        (record, [Prediction(polygon_of(record["annotations"][0]), text)])
        for record, text in zip(records, "abaabb", strict=True)
    ]
    write_report(tmp_path / "page.html", "", "", [], photos, end_to_end)
    page = (tmp_path / "page.html").read_text()
    assert page.count("<figure") == page.count("<h3") == 1
    assert "at 45°, 225°, 315°" in page and "Misread 3 3" in plain(page)


@pytest.mark.parametrize("flags", [[], ["--augment"]])
def test_the_preview_starts_with_broken_and_doubtful_labels_from_all_photos(tmp_path, flags):
    polygons = {
        "Upside down": np.roll(BOX, 2, axis=0),
        "Mirrored": BOX[::-1],
        "Too narrow for its text": np.roll(BOX, 1, axis=0),
        "Crosses itself": BOX[[0, 1, 3, 2]],
        "No area in the photo": BOX + 500,
    }
    photos = [[make_annotation(polygon, "word")] for polygon in [*polygons.values(), BOX]]
    photos += [[as_unsure(make_annotation(BOX, "word"))], [make_annotation(BOX[:2], "word")]]
    flags = "--out", tmp_path / "page.html", "--count", 7, *flags
    assert run_cli("data", "preview", write_dataset(tmp_path, *photos), *flags) == 0
    page = (tmp_path / "page.html").read_text()
    head, malformed, *sections, _ = page.split("<h2")
    assert "a random 7 of 8" in head and ("as in training" in head) == ("--augment" in flags)
    assert "annotation 8: a polygon needs" in malformed and tmp_path.name not in page
    wanted = [*reversed(list(enumerate(polygons, 1))), (7, "Unsure")]
    for section, (id_, title) in zip(sections, wanted, strict=True):
        assert title in section and f"annotation {id_} of {id_ - 1}.png" in section
        assert f'<g class="{"broken" if id_ in (4, 5) else "doubtful"}"' in section
