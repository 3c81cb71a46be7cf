import json
import re
import zipfile

import numpy as np
import pytest
from detectron2.data import DatasetCatalog, MetadataCatalog
from helpers import SAMPLES, run_cli
from PIL import Image

from iats_d2 import InputError, TextDatasetMapper, register_text_instances
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import load_text_json, words_of, write_text_json
from iats_d2.data.word_crops import WordCutter

SQUARE = [[1, 1, 30, 1, 30, 15, 1, 15]]


def write_dataset(folder, annotations, **fields):
    Image.new("RGB", (40, 20)).save(folder / "a.png")
    dataset = {
        "images": [{"id": 5, "file_name": "a.png", "width": 40, "height": 20}],
        "annotations": [{"id": 7, "image_id": 5, "category_id": 1} | each for each in annotations],
        "categories": [{"id": 1, "name": "text"}],
    }
    (folder / "d.json").write_text(json.dumps(dataset | fields))
    return str(folder / "d.json")


def test_a_dataset_is_written_and_read_back_whole(tmp_path):
    records = load_text_json(SAMPLES)
    write_text_json(records, tmp_path / "copy.json")
    assert load_text_json(tmp_path / "copy.json") == records


def test_registration_gives_records_and_metadata():
    register_text_instances("registered_samples", SAMPLES)
    assert DatasetCatalog.get("registered_samples") == load_dataset(str(SAMPLES))
    assert MetadataCatalog.get("registered_samples").thing_classes == ["text"]


def test_a_byte_order_mark_and_decomposed_accents_change_nothing(tmp_path):
    write_dataset(tmp_path, [{"segmentation": SQUARE, "text": "cafe\u0301"}])
    path = tmp_path / "d.json"
    path.write_text(path.read_text(), encoding="utf-8-sig")
    assert load_text_json(path)[0]["annotations"][0]["text"] == "café"


def test_other_categories_stay_ordinary_objects(tmp_path):
    car = {
        "category_id": 9,
        "bbox": [2, 2, 9, 9],
        "segmentation": [[2, 2, 5, 2, 5, 5], [6, 6, 11, 6, 11, 11]],
    }
    categories = [{"id": 9, "name": "car"}, {"id": 1, "name": "sign"}]
    path = write_dataset(
        tmp_path, [car, {"segmentation": SQUARE, "text": "STOP"}], categories=categories
    )
    (record,) = load_dataset(path)
    assert [word["text"] for word in words_of(record)] == ["STOP"]
    instances = TextDatasetMapper(True)(record)["instances"]
    assert instances.gt_classes.tolist() == [1, 0]
    assert instances.gt_whole.tolist() == [False, True]
    assert [len(polygons) for polygons in instances.gt_masks.polygons] == [2, 1]


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        ({"segmentation": SQUARE}, "annotation 7: 'text' is missing"),
        ({"segmentation": SQUARE, "text": 2019}, "annotation 7: 'text' must be a string"),
        ({"segmentation": SQUARE * 2, "text": "a"}, "annotation 7: .* one polygon"),
        ({"segmentation": [[1, 2, 3, 4]], "text": "a"}, "annotation 7: .* three or more points"),
        ({"segmentation": [[1, 1, 9, 1, 9, float("nan")]], "text": "a"}, "annotation 7: .* finite"),
        ({"segmentation": SQUARE, "text": "a", "layout": "up"}, "annotation 7: 'layout'"),
        (
            {"segmentation": SQUARE, "text": "a", "image_id": 6},
            "annotation 7: no image has the id 6",
        ),
        (
            {"segmentation": SQUARE, "text": "ab", "char_boxes": SQUARE},
            "annotation 7: 'char_boxes'",
        ),
    ],
)
def test_a_bad_annotation_is_named(tmp_path, annotation, message):
    with pytest.raises(InputError, match=rf"d\.json: {message}"):
        load_dataset(write_dataset(tmp_path, [annotation]))


def test_a_bad_dataset_is_named(tmp_path):
    with pytest.raises(InputError, match=r"d\.json: the dataset has no photos"):
        load_dataset(write_dataset(tmp_path, [], images=[]))
    path = write_dataset(tmp_path, [])
    Image.new("RGB", (20, 40)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a\.png: is 20x40 .* labelled as 40x20"):
        TextDatasetMapper(False)(load_dataset(path)[0])
    (tmp_path / "a.png").unlink()
    with pytest.raises(InputError, match=r"a\.png does not exist"):
        load_dataset(path)
    for content, message in (
        ("{", "not valid JSON"),
        ("[]", "the top level: not in the expected format"),
    ):
        (tmp_path / "d.json").write_text(content)
        with pytest.raises(InputError, match=rf"d\.json: {message}"):
            load_dataset(path)
    with pytest.raises(InputError, match="my_set: neither a registered dataset"):
        load_dataset("my_set")


def test_a_word_list_as_windows_saves_it(tmp_path):
    Image.new("RGB", (40, 20)).save(tmp_path / "a b.png")
    (tmp_path / "w.tsv").write_bytes(b'\xef\xbb\xbfa b.png\t12,500 a"b \r\n\r\n')
    (record,) = load_dataset(str(tmp_path / "w.tsv"))
    assert record["annotations"][0]["text"] == '12,500 a"b'
    assert record["annotations"][0]["bbox"] == [0, 0, 40, 20]
    (tmp_path / "w.tsv").write_text("\na b.png,word")
    with pytest.raises(InputError, match=r"w\.tsv: line 2: expected a path, a tab"):
        load_dataset(str(tmp_path / "w.tsv"))


def test_check_lists_every_problem_with_its_annotation(tmp_path, capsys):
    polygons = {
        1: [-3, 1, 30, 1, 30, 1, 30, 15, 1, 15],
        2: [1, 1, 5, 5, 9, 9],
        3: [1, 1, 9, 1, 9, float("nan")],
        4: [50, 1, 60, 1, 60, 9, 50, 9],
        5: [1, 1, 30, 15, 30, 1, 1, 12],
    }
    images = [
        {"id": id_, "file_name": name, "width": 40, "height": 20}
        for id_, name in enumerate(("a.png", "gone.png", "turned.jpg", "cut.jpg"), 5)
    ]
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (20, 40)).save(tmp_path / "turned.jpg", exif=exif)
    Image.effect_noise((40, 20), 99).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:-200])
    words = [{"id": id_, "segmentation": [each], "text": "a"} for id_, each in polygons.items()]
    assert run_cli("data", "check", write_dataset(tmp_path, words, images=images)) == 1
    wanted = [
        r"error: .*d\.json: annotation 3: .* finite",
        r"error: .*d\.json: annotation 2 of .*a\.png: its polygon has no area",
        r"error: .*d\.json: annotation 4 of .*a\.png: it lies outside",
        r"warning: .*d\.json: annotation 5 of .*a\.png: its polygon crosses itself",
        r"error: .*gone\.png: No such file",
        r"warning: .*turned\.jpg: has an EXIF orientation",
        r"error: .*cut\.jpg: .*truncated",
    ]
    for pattern, line in zip(wanted, capsys.readouterr().err.splitlines(), strict=True):
        assert re.match(pattern, line)
    assert run_cli("data", "check", SAMPLES) == 0


@pytest.mark.parametrize("flags", [[], ["--augment"]])
def test_the_preview_shows_each_strip_beside_its_label(tmp_path, flags):
    path = write_dataset(tmp_path, [{"segmentation": SQUARE, "text": "<script>"}])
    assert run_cli("data", "preview", path, "--out", tmp_path / "page.html", *flags) == 0
    page = (tmp_path / "page.html").read_text()
    assert page.count("data:image/jpeg") == 2 and "<polyline" in page
    assert "<code>&lt;script&gt;</code>" in page and "<script" not in page


@pytest.mark.parametrize(
    ("view", "count"), [("rot45", 1), ("rot-90", 1), ("mirror", 1), ("rot", 6)]
)
def test_a_view_moves_pixels_and_polygons_together(view, count):
    def strips(record):
        crops = WordCutter(16, 32, (128,))(np.random.default_rng(0), record)
        return np.concatenate([crop.pixels.ravel() for crop in crops]).astype(int)

    records, views = load_dataset(str(SAMPLES)), load_dataset(f"{SAMPLES}@{view}")
    assert len({record["image_id"] for record in views}) == count * len(records)
    assert np.median(abs(strips(views[-1]) - strips(records[-1]))) < 3
    assert views[-1]["annotations"][0]["bbox"] != records[-1]["annotations"][0]["bbox"]


def test_benchmarks_load_by_name_from_adelaidets_layout(tmp_path, monkeypatch):
    if "total_text_test" in DatasetCatalog:  # As in a process that has made no config.
        DatasetCatalog.remove("total_text_test")
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    with pytest.raises(InputError, match=r"totaltext/test\.json is missing"):
        load_dataset("total_text_test")
    for folder in ("totaltext/test_images", "evaluation"):
        (tmp_path / folder).mkdir(parents=True)
    Image.new("RGB", (40, 20)).save(tmp_path / "totaltext/test_images/0000003.jpg")
    labels = {
        "images": [{"id": 3, "file_name": "0000003.jpg", "width": 40, "height": 20}],
        "annotations": [{"image_id": 3, "rec": [40, 73, 96], "polys": SQUARE[0]}],
    }
    (tmp_path / "totaltext/test.json").write_text(json.dumps(labels))
    assert [word["text"] for word in load_dataset("total_text_test")[0]["annotations"]] == ["Hi"]

    with zipfile.ZipFile(tmp_path / "evaluation/gt_totaltext.zip", "w") as archive:
        archive.writestr("0000003.txt", "1,15,30,15,30,1,1,1,####Hi!\n2,9,9,9,9,2,2,2,#######\n")
    word, dont_care = load_dataset("total_text_test")[0]["annotations"]
    assert (word["text"], word["segmentation"], dont_care["iscrowd"]) == ("Hi!", SQUARE, 1)
