"""From results to pre-labels, out to a labelling tool, and back."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from documents import number_of, reds, save_pages, save_video
from helpers import random_boundaries, rectangle, run_cli, sign
from PIL import Image

from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import as_unsure, make_annotation, polygon_of, signed_area, write_text_json
from iats_d2.data.mapper import TextDatasetMapper
from iats_d2.data.review import ORIGINALS
from iats_d2.pipeline.frames import PDF_DPI
from iats_d2.pipeline.photos import read_photo

TOOLS = ["labelme", "ppocr", "label-studio"]
# Texts are joined from these, among which is every mark that a tool or we give a meaning.
PIECES = ["###", "*", "NULL", "待识别", "(?)", "(!)", "text", '"', "\\", "12,500", "É", "<b>", "😀"]
BOX = rectangle(90, 128, 310, 172)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(tool, dataset="set.json"):
    return run_cli("data", "export", dataset, "--to", tool, "--out", "review")


def convert(source_format, labels, *flags):
    assert (
        run_cli("data", "convert", "--from", source_format, labels, "--out", "o.json", *flags) == 0
    )
    return load_dataset("o.json")


def write_photo(name, words, pixels=None, **fields):
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(np.zeros((300, 400, 3), np.uint8) if pixels is None else pixels).save(name)
    return {"file_name": name, "width": 400, "height": 300, "annotations": words, **fields}


def random_dataset(seed, centre):
    rng, records = np.random.default_rng(seed), []
    # In the order of their copies' names. Namesakes, odd names and a photo without words.
    names = {"x/0 #&%+é\t.png": 12, "x/a.png": 12, "y/A.jpg": 12, "x/b.c.tiff": 12, "y/z.png": 0}
    for name, count in names.items():
        words = []
        for _ in range(count):
            shapes = random_boundaries(2, rng.integers(10**6), rng.choice([4, 8, 16]), centre)
            polygon = shapes.tensor.numpy()[rng.integers(2)].astype(float)
            text = rng.choice(["", " "]).join(rng.choice(PIECES, rng.integers(4)))
            word = make_annotation(polygon, text, rng.choice(["line", "stacked"]))
            words.append(rng.choice([word, word, as_unsure(word), word | {"iscrowd": 1}]))
        records.append(write_photo(name, words, model_labelled=bool(rng.integers(2))))
    write_text_json(records, "set.json")
    return load_dataset("set.json")


def paired(sent, returned):
    by_stem = {Path(record["file_name"]).stem: record for record in returned}
    assert len(returned) == len(sent)
    return zip(sent, map(by_stem.get, ["0 #&%+é_", "a", "A-2", "b.c", "z"]), strict=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tool", TOOLS)
def test_every_text_polygon_and_order_comes_back(tool, seed):
    sent = random_dataset(seed, centre=(380, 20))  # Most words reach out of the photo.
    assert export(tool) == 0
    for old, new in paired(sent, convert(tool, "review")):
        assert new.get("model_labelled") == old.get("model_labelled")
        assert [w | {"id": 0} for w in new["annotations"]] == [
            w | {"id": 0} for w in old["annotations"]
        ]


@pytest.mark.parametrize("tool", TOOLS)
def test_the_tools_files_alone_hold_the_texts_and_polygons(tool):
    sent = random_dataset(7, centre=(200, 150))
    assert export(tool) == 0
    Path("review", ORIGINALS).unlink()
    for old, new in paired(sent, convert(tool, "review", "--no-reorder")):
        for before, after in zip(old["annotations"], new["annotations"], strict=True):
            flags = [(word["iscrowd"], word.get("unsure")) for word in (before, after)]
            assert flags[0] == flags[1]
            assert after["text"] == ("" if flags[0] == (1, None) else before["text"])
            polygon = polygon_of(before)
            clockwise = polygon if signed_area(polygon) > 0 else polygon[::-1]
            assert polygon_of(after) == pytest.approx(clockwise, abs=0.011)


def write_results(*results):
    Path("out").mkdir(exist_ok=True)
    Path("out/words.jsonl").write_text("".join(json.dumps(each) + "\n" for each in results))
    return "out/words.jsonl"


def result(name, *instances, **fields):
    words = [{"polygon": BOX.tolist()} | each for each in instances]
    return {"file_name": name, "width": 400, "height": 300, "instances": words, **fields}


def test_only_sure_predictions_are_taught(capsys):
    write_photo("photos/a.png", [])
    mirrored = rectangle(10, 10, 90, 40)[::-1].tolist()
    words = [
        {"text": "###", "sure": True, "polygon": mirrored, "layout": "stacked"},
        {"text": "4.90", "sure": False},
        {"text": None, "raw_text": "ZOO", "sure": False},
        {"text": "old"},
        {},
    ]
    (record,) = convert("predictions", write_results(result("photos/a.png", *words)))
    sure, *others = record["annotations"]
    assert record["model_labelled"] and "4 more words are unsure" in capsys.readouterr().out
    assert (polygon_of(sure).tolist(), sure["layout"]) == (mirrored, "stacked")
    assert [word["text"] for word in others if word["unsure"]] == ["4.90", "ZOO", "old", ""]
    taught = TextDatasetMapper(True, detector="priors")(record)["instances"]
    assert list(taught.gt_transcripts) == ["###"]


def test_predictions_from_another_folder_need_their_photos_named(capsys):
    write_photo("photos/a.png", [])
    results = write_results(result("/elsewhere/photos/a.png"))
    assert run_cli("data", "convert", "--from", "predictions", results, "--out", "o.json") == 1
    assert "is not there; give its folder as --images" in capsys.readouterr().err
    assert convert("predictions", results, "--images", ".")[0]["file_name"] == "photos/a.png"


@pytest.mark.parametrize("flags", [[], ["--images", "."]])
def test_pages_and_frames_become_the_pictures_that_were_read(flags):
    pictures = reds(12)
    save_pages("a.pdf", pictures[:2], resolution=PDF_DPI)
    save_pages("a.tiff", pictures[2:4])
    save_video("a.mp4", pictures[4:], rate=3)
    assert run_cli("read", ".", "--detect-only", "--out", "words.jsonl") == 0
    for _ in range(2):  # The second replaces the first's pictures.
        records = convert("predictions", "words.jsonl", *flags)
    shown = {r["file_name"]: number_of(read_photo(r["file_name"])) for r in records}
    wanted = {"pdf.page-0001": 0, "pdf.page-0002": 1, "tiff.page-0001": 2, "tiff.page-0002": 3}
    wanted |= {"mp4.time-00000.000": 4, "mp4.time-00001.000": 7, "mp4.time-00002.000": 10}
    assert shown == {f"o_pictures/a.{name}.jpg": number for name, number in wanted.items()}


def test_a_page_keeps_its_words_and_is_refused_if_it_is_not_the_one_that_was_read(capsys):
    save_pages("a.tiff", [np.zeros((300, 400, 3), np.uint8), reds(1)[0]])
    first = result("a.tiff", {"text": "EXIT", "sure": True}, page=1)
    write_photo("b.png", [])
    _, record = convert("predictions", write_results(result("b.png"), first))
    assert record["model_labelled"] and record["annotations"][0]["text"] == "EXIT"
    write_photo("o_pictures/a.tiff.page-0004.jpg", [])
    for page, message in enumerate(["is labelled in", "is 64x48", "is not there", "exists"], 1):
        results = write_results(first, first | {"page": page})
        assert run_cli("data", "convert", "--from", "predictions", results, "--out", "o.json") == 1
        assert message in capsys.readouterr().err


def edit_labels(old, new):
    for path in Path("review").iterdir():
        if path.suffix in (".json", ".txt") and path.name != ORIGINALS:
            path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("tool", TOOLS)
def test_a_corrected_word_is_taught_in_its_true_order_and_an_ignored_one_is_not(tool):
    upside_down = np.rot90(sign("MUSEUM", (400, 300)), 2)
    guesses = {"a.png": "Wn3snW", "b.png": "left", "c.png": "right"}
    records = [
        write_photo(name, [as_unsure(make_annotation(BOX, text))], upside_down, model_labelled=True)
        for name, text in guesses.items()
    ]
    write_text_json(records, "set.json")
    assert export(tool) == 0
    edit_labels("Wn3snW (?)", "MUSEUM")
    edit_labels("right (?)", "right")
    edit_labels("left (?)", "left（？）")
    records = convert(tool, "review")
    words = [record["annotations"][0] for record in records]
    assert [(w["text"], w["iscrowd"]) for w in words] == [("MUSEUM", 0), ("left", 1), ("right", 0)]
    assert [polygon_of(w).tolist().index([90, 128]) for w in words] == [2, 0, 0]
    assert ["model_labelled" in record for record in records] == [False, True, False]


def test_a_photo_that_ppocrlabel_saved_is_checked_and_keeps_its_exact_points():
    word = make_annotation(BOX[::-1] + 0.75, "EXIT")
    write_text_json([write_photo("a.png", [word], model_labelled=True)], "set.json")
    assert export("ppocr") == 0
    edit_labels(".75", "")
    Path("review/fileState.txt").write_text("C:\\work\\review\\a.png\t1\n")
    (record,) = convert("ppocr", "review")
    assert "model_labelled" not in record
    assert record["annotations"][0]["segmentation"] == word["segmentation"]


def test_a_photo_with_an_exif_orientation_is_exported_upright():
    (exif := Image.Exif())[0x0112] = 6
    pixels = sign("EXIT", (400, 300))
    record = write_photo("a.jpg", [make_annotation(BOX, "EXIT")])
    Image.fromarray(np.rot90(pixels)).save("a.jpg", exif=exif)
    write_text_json([record], "set.json")
    assert export("labelme") == 0
    assert np.abs(np.array(Image.open("review/a.jpg"), int) - read_photo("a.jpg")).mean() < 1


def test_export_never_writes_over_corrections(capsys):
    write_text_json([write_photo("a.png", [make_annotation(BOX, "EXIT")])], "set.json")
    assert export("labelme") == 0
    edit_labels("EXIT", "OPEN")
    assert export("labelme") == 1 and "is not empty" in capsys.readouterr().err
    assert "OPEN" in Path("review/a.json").read_text()
    shutil.rmtree("review")
    assert export("mlt") == 1 and "label-studio, labelme, ppocr" in capsys.readouterr().err


def test_an_export_that_failed_can_be_run_again(capsys):
    words = [make_annotation(BOX, "EXIT")]
    write_text_json([write_photo(name, words) for name in ("a.png", "b.png")], "set.json")
    Path("b.png").rename("away.png")
    assert export("labelme") == 1 and "b.png" in capsys.readouterr().err
    Path("away.png").rename("b.png")
    assert export("labelme") == 0


def test_a_shells_pattern_may_name_the_exports_own_copy():
    write_text_json([write_photo("a.png", [make_annotation(BOX, "EXIT")])], "set.json")
    assert export("labelme") == 0
    (record,) = convert("labelme", *sorted(Path("review").glob("*.json")))
    assert [word["text"] for word in record["annotations"]] == ["EXIT"]


def annotation(text, **fields):
    """As Label Studio's own OCR template saves a rectangle, here a quarter turn clockwise."""
    box = {"x": 50, "y": 10, "width": 25, "height": 10, "rotation": 90}
    values = {"rectangle": {}, "labels": {"labels": ["Text"]}, "textarea": {"text": [text]}}
    region = {"id": "k3", "original_width": 400, "original_height": 300}
    results = [region | {"type": kind, "value": box | value} for kind, value in values.items()]
    others = [{"id": "c", "value": {"choices": ["Day"]}}, {"type": "relation", "from_id": "k3"}]
    return {"result": results + others, **fields}


@pytest.mark.parametrize(
    "url",
    [
        "/data/upload/3/0a1b2c3d-a_1.png",
        "s3://bucket/day/a_1.png",
        "/data/local-files/?d=a%5F1.png",
    ],
)
def test_label_studios_own_export_converts(url, capsys):
    write_photo("a_1.png", [])
    annotations = [
        annotation("early", updated_at="2025-01-01T10:00:00Z"),
        annotation("late", updated_at="2025-01-02T10:00:00Z"),
        annotation("skipped", updated_at="2025-01-03T10:00:00Z", was_cancelled=True),
    ]
    tasks = [
        {
            "id": 1,
            "data": {"ocr": url, "note": "x"},
            "annotations": annotations,
            "predictions": [4],
        },
        {"id": 2, "data": {"ocr": "b.png"}, "annotations": annotations[2:]},
        {"id": 3, "data": {"ocr": "c.png"}, "predictions": [annotation("guess")]},
    ]
    Path("tasks.json").write_text(json.dumps(tasks))
    (record,) = convert("label-studio", "tasks.json", "--no-reorder")
    (word,) = record["annotations"]
    assert word["text"] == "late" and "model_labelled" not in record
    assert polygon_of(word).tolist() == [[200, 30], [200, 130], [170, 130], [170, 30]]
    assert "Passed over 2 tasks" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"ocr": "a.png", "transcription": "EXIT"}, "not JSON-MIN"),
        ({"data": {"text": "x"}, "annotations": [annotation("a")]}, "task 1: its `data` must name"),
        (
            {"data": {"ocr": "a.png"}, "annotations": [{"result": [{"value": {"rle": [0]}}]}]},
            "task 1: region 0 outlines no word",
        ),
    ],
)
def test_other_label_studio_files_are_refused_by_name(task, message, capsys):
    Path("tasks.json").write_text(json.dumps([task]))
    assert (
        run_cli("data", "convert", "--from", "label-studio", "tasks.json", "--out", "o.json") == 1
    )
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("centre", [(200, 150), (380, 20)])
def test_label_studios_sdk_accepts_the_export(centre):
    sdk = pytest.importorskip("label_studio_sdk.label_interface")
    random_dataset(0, centre)
    assert export("label-studio") == 0
    interface = sdk.LabelInterface(Path("review/config.xml").read_text())
    interface.validate()
    tasks = json.loads(Path("review/tasks.json").read_text())
    assert {key for task in tasks for key in task} == {"data", "annotations", "predictions"}
    for task in tasks:
        assert interface.validate_task({"data": task["data"]})
        assert all(map(interface.validate_annotation, task.get("annotations", ())))
        assert all(map(interface.validate_prediction, task.get("predictions", ())))
