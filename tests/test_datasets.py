import json

import numpy as np
import pytest
from detectron2.data import DatasetCatalog, MetadataCatalog
from helpers import SAMPLES
from PIL import Image

from iats_d2 import InputError, TextDatasetMapper, register_text_instances
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import load_text_json, words_of, write_text_json
from iats_d2.data.photos import read_photo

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
        ("[]", "the top level: not in COCO's format"),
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


def test_photos_load_as_a_viewer_shows_them(tmp_path):
    grey = np.random.randint(256, size=(6, 9), dtype=np.uint8)
    grey[0, 0] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(tmp_path / "turned.png", exif=exif)
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(grey).convert("P").save(tmp_path / "palette.png")
    Image.fromarray(grey).convert("CMYK").save(tmp_path / "print.tif")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_photo(path), np.dstack([grey] * 3), err_msg=path.name)


@pytest.mark.parametrize("ink", [0, 255])
def test_text_on_transparency_does_not_vanish(tmp_path, ink):
    Image.fromarray(np.array([[[ink] * 3 + [255], [ink] * 3 + [0]]], np.uint8)).save(
        tmp_path / "a.png"
    )
    letter, ground = read_photo(tmp_path / "a.png")[0, :, 0].astype(int)
    assert abs(letter - ground) > 100
