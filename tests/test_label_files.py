"""Labels and lists as their tools, Windows and spreadsheets save them."""

import csv
import io
import json
import zipfile

import numpy as np
import pytest
from helpers import run_cli
from PIL import Image
from test_formats import BOX, FILES, NUMBERS, POINTS, TEXTS, codes

from iats_d2 import InputError
from iats_d2.data.catalog import load_dataset, load_labels
from iats_d2.data.coco import polygon_of, signed_area
from iats_d2.data.formats import read_labels
from iats_d2.pipeline.photos import read_photo


def texts_in(folder, name, content):
    """None stands for a don't-care region."""
    path = folder / FILES[name][0]
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    (record,) = read_labels(name, [path])
    assert all(word["segmentation"] == [BOX] for word in record["annotations"])
    return [None if word["iscrowd"] else word["text"] for word in record["annotations"]]


def as_a_spreadsheet_saves(rows, delimiter=",", quoting=csv.QUOTE_MINIMAL, spare_columns=0):
    width, file = max(map(len, rows)) + spare_columns, io.StringIO()
    padded = ([*row, *[""] * (width - len(row))] for row in [*rows, []])
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(padded)
    return file.getvalue().encode("utf-8-sig")


def save_tagged(path, orientation):
    """A photo whose stored pixels are white in BOX."""
    image, exif = Image.new("RGB", (400, 300)), Image.Exif()
    image.paste("white", (100, 200, 300, 240))
    exif[0x0112] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, exif=exif)


def assert_on_the_white(record):
    photo, polygon = read_photo(record["file_name"]), polygon_of(record["annotations"][0])
    y, x = np.nonzero(photo[..., 0] > 128)
    assert [*polygon.min(0), *polygon.max(0)] == [x.min(), y.min(), x.max() + 1, y.max() + 1]
    assert (record["height"], record["width"]) == photo.shape[:2]


def converted(folder, name, orientation, *flags):
    file_name, content = FILES[name]
    (folder / file_name).write_text(content if isinstance(content, str) else json.dumps(content))
    save_tagged(folder / "a.jpg", orientation)
    options = "--from", name, "--no-reorder", "--out", folder / "o.json"
    assert run_cli("data", "convert", folder / file_name, *options, *flags) == 0
    return load_dataset(str(folder / "o.json"))[0]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", sorted(FILES.keys() - {"labelme", "ppocr"}))
def test_benchmark_labels_move_with_their_photos_orientation(tmp_path, name, orientation):
    assert_on_the_white(converted(tmp_path, name, orientation))


@pytest.mark.parametrize(
    ("name", "flags"), [("labelme", []), ("ppocr", []), ("icdar2015", ["--frame", "viewer"])]
)
def test_labelling_tools_files_stay_in_the_viewers_frame(tmp_path, name, flags):
    assert converted(tmp_path, name, 6, *flags)["annotations"][0]["segmentation"] == [BOX]
    assert_on_the_white(converted(tmp_path, name, 6, "--frame", "stored"))


def test_ppocrlabels_placeholders_are_dont_care(tmp_path):
    marks = ["*", "TEMPORARY", "NULL", "待识别", "无法识别"]
    shapes = [{"transcription": text, "difficult": False} for text in ["Null", *marks]]
    shapes.append({"transcription": "blurred", "difficult": True})
    line = json.dumps([shape | {"points": POINTS} for shape in shapes], ensure_ascii=False)
    for content in (f"a.jpg\t{line}", as_a_spreadsheet_saves([["a.jpg", line]], "\t")):
        assert texts_in(tmp_path, "ppocr", content) == ["Null", *[None] * 6]


@pytest.mark.parametrize(
    ("shape", "text"),
    [
        ({"label": "text", "description": "Harbour", "difficult": False}, "Harbour"),
        ({"label": "text", "description": "Harbour"}, "Harbour"),
        ({"label": "question", "description": "Name:", "difficult": False}, "Name:"),
        ({"label": "text", "description": "", "difficult": False}, ""),
        ({"label": "text", "description": "blurred", "difficult": True}, None),
        ({"label": "Harbour", "description": "a remark"}, "Harbour"),
        ({"label": "text", "description": ""}, "text"),
    ],
)
def test_the_word_of_labelme_and_of_x_anylabeling(tmp_path, shape, text):
    shapes = [shape | {"points": POINTS, "shape_type": "rectangle"}]
    content = json.dumps({"imagePath": "a.jpg", "shapes": shapes})
    assert texts_in(tmp_path, "labelme", content) == [text]


@pytest.mark.parametrize("spare_columns", [0, 1, 2])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
@pytest.mark.parametrize("typed_in", [False, True])
@pytest.mark.parametrize("name", ["icdar2015", "mlt", "polygons"])
def test_rows_that_a_spreadsheet_saved(tmp_path, name, typed_in, quoting, spare_columns):
    """Opening a file splits its texts at their commas. A text that is typed in stays whole."""
    start, texts = [*BOX, "Latin"] if name == "mlt" else BOX, ["Harbour", *TEXTS, "###"]
    rows = [[*start, *([text] if typed_in else text.split(","))] for text in texts]
    content = as_a_spreadsheet_saves(rows, ",", quoting, spare_columns)
    assert texts_in(tmp_path, name, content) == [*texts[:-1], None]


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        (["Harbour,,", "###,,", '"###"', '"12,500"'], ["Harbour", None, None, "12,500"]),
        (["CGDB,", '"SCAN"', "EXIT", ",", ""], ["CGDB,", '"SCAN"', "EXIT", ",", ""]),
        (['"We', 'live,here"', "###,"], ['"We', 'live,here"', None]),
        (["Latin, Greek", "Old"], ["Latin, Greek", "Old"]),
    ],
)
def test_commas_and_quotes_that_belong_to_the_text_stay(tmp_path, given, wanted):
    for name in ("icdar2015", "polygons"):
        assert texts_in(tmp_path, name, "".join(f"{NUMBERS},{t}\n" for t in given)) == wanted


def test_a_million_near_the_origin_is_no_fifth_point(tmp_path):
    (tmp_path / "gt_a.txt").write_text("0,0,90,0,90,20,0,20,1,000,000")
    assert read_labels("icdar2015", [tmp_path])[0]["annotations"][0]["text"] == "1,000,000"


@pytest.mark.parametrize("name", ["icdar2015", "mlt"])
def test_mlt_may_name_any_script(tmp_path, name):
    content = f"{NUMBERS},Latin,Harbour\n{NUMBERS},Cyrillic,Порт, 5\n{NUMBERS},None,###"
    assert texts_in(tmp_path, name, content) == ["Harbour", "Порт, 5", None]


def test_an_mlt_file_names_a_script_on_every_line(tmp_path):
    assert texts_in(tmp_path, "mlt", f"{NUMBERS},Greek,Ω") == ["Ω"]
    with pytest.raises(InputError, match="line 2: names no script"):
        texts_in(tmp_path, "mlt", f"{NUMBERS},Latin,Harbour\n{NUMBERS},Road")


def test_a_total_text_record_may_lack_its_closing_bracket(tmp_path):
    content = FILES["total-text"][1].replace("'2019']", "'2019'").replace("'#']", "'#'")
    assert texts_in(tmp_path, "total-text", content) == [*TEXTS, None]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
@pytest.mark.parametrize("name", sorted(FILES.keys() - {"ctw1500"}))
def test_another_encoding_gets_a_message(tmp_path, name, encoding):
    with pytest.raises(InputError, match="not UTF-8"):
        texts_in(tmp_path, name, "café".encode(encoding))


ROWS = [["crops/a.png", '5" nail'], ["crops/b.png", "12,500"], ["crops/c.png", ""]]


@pytest.mark.parametrize(
    "content",
    [
        "".join("\t".join(row) + "\n" for row in ROWS).encode(),
        "".join("\ufeff" + "\t".join(row).replace("/", "\\") + "\r\n" for row in ROWS).encode(),
        as_a_spreadsheet_saves(ROWS, "\t"),
        as_a_spreadsheet_saves([["Crops of May"], ["path", "text"], *ROWS], "\t", spare_columns=1),
        as_a_spreadsheet_saves([["File name", "Label"], *ROWS], "\t", csv.QUOTE_ALL),
    ],
)
def test_a_word_list_with_a_header_or_quoting(tmp_path, content):
    (tmp_path / "w.tsv").write_bytes(content)
    rows = [(r["file_name"], r["annotations"][0]["text"]) for r in load_labels(f"{tmp_path}/w.tsv")]
    assert rows == [(str(tmp_path / name), text) for name, text in ROWS]


def test_a_word_list_keeps_the_quotes_of_its_words(tmp_path):
    texts = ['"ROCKET"', '"ONE', 'YEAR."']
    (tmp_path / "w.tsv").write_text("".join(f"a.png\t{text}\n" for text in texts))
    assert [r["annotations"][0]["text"] for r in load_labels(f"{tmp_path}/w.tsv")] == texts


@pytest.mark.parametrize("above", ["a.pgn\tlost\n", "path\ttext\ncrop_1\tlost\n"])
def test_a_missing_first_crop_is_not_taken_for_a_header(tmp_path, above):
    Image.new("RGB", (20, 20)).save(tmp_path / "b.png")
    (tmp_path / "w.tsv").write_text(f"{above}b.png\tkept\n")
    with pytest.raises(InputError, match=r"(a\.pgn|crop_1) does not exist"):
        load_dataset(f"{tmp_path}/w.tsv")


def test_a_word_list_with_swapped_columns_gets_a_message(tmp_path):
    (tmp_path / "w.tsv").write_text("Harbour\ta.png\n")
    with pytest.raises(InputError, match="paths must be the first column"):
        load_labels(f"{tmp_path}/w.tsv")


def lay_out(root, monkeypatch, images, labels, orientation=1, size=(400, 300)):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(root))
    save_tagged(root / images / "img_1.jpg", orientation)
    dataset = {
        "images": [{"id": 1, "file_name": "img_1.jpg", "width": size[0], "height": size[1]}],
        "annotations": [{"image_id": 1, "rec": codes("Hi"), "polys": BOX}],
    }
    (root / labels).parent.mkdir(exist_ok=True)
    (root / labels).write_text(json.dumps(dataset))


@pytest.mark.parametrize(
    ("name", "folder", "images", "labels"),
    [
        line.split()
        for line in """\
        total_text_train totaltext train_images train.json
        total_text_train totaltext train_images train_96voc.json
        total_text_test totaltext test_images test.json
        ctw1500_train CTW1500 ctwtrain_text_image annotations/train_ctw1500_maxlen100_v2.json
        ctw1500_train ctw1500 train_images train_96voc.json
        ctw1500_test CTW1500 ctwtest_text_image annotations/test_ctw1500_maxlen100.json
        ctw1500_test ctw1500 test_images test.json
        icdar2013_train icdar2013 train_images ic13_train.json
        icdar2013_train ic13 train_images train_96voc.json
        icdar2015_train icdar2015 train_images ic15_train.json
        icdar2015_train ic15 train_images train_96voc.json
        icdar2015_test icdar2015 test_images ic15_test.json
        icdar2015_test ic15 test_images test.json
        synthtext150k_part1 syntext1 images annotations/train.json
        synthtext150k_part2 syntext2 train_images annotations/train_96voc.json
        mlt2017_train mlt2017 images annotations/train.json
        mlt2017_train mlt2017 train_images train_96voc.json
        inverse_text_test inversetext test_images test.json""".splitlines()
    ],
)
def test_either_projects_layout_loads_with_its_labels_on_the_words(
    tmp_path, monkeypatch, name, folder, images, labels
):
    lay_out(tmp_path, monkeypatch, f"{folder}/{images}", f"{folder}/{labels}", orientation=6)
    (record,) = load_dataset(name)
    assert_on_the_white(record)


def test_labels_that_state_the_turned_size_are_not_moved(tmp_path, monkeypatch):
    lay_out(tmp_path, monkeypatch, "ic15/train_images", "ic15/train_96voc.json", 6, (300, 400))
    assert load_dataset("icdar2015_train")[0]["annotations"][0]["segmentation"] == [BOX]


@pytest.mark.parametrize(
    ("orientation", "size"), [(1, (400, 300)), (8, (400, 300)), (5, (300, 400))]
)
def test_icdar2015_loads_its_own_truth(tmp_path, monkeypatch, orientation, size):
    lay_out(tmp_path, monkeypatch, "ic15/test_images", "ic15/test.json", orientation, size)
    (tmp_path / "evaluation").mkdir()
    with zipfile.ZipFile(tmp_path / "evaluation/gt_icdar2015.zip", "w") as archive:
        archive.writestr("gt_img_1.txt", f"\ufeff{NUMBERS},6,000\r\n{NUMBERS},###\r\n")
    (record,) = load_dataset("icdar2015_test")
    assert [(w["text"], w["iscrowd"]) for w in record["annotations"]] == [("6,000", 0), ("", 1)]
    assert signed_area(polygon_of(record["annotations"][0])) > 0
    assert_on_the_white(record)
