"""`iats data convert`, and the readers behind it."""

import json
import re
import zipfile

import numpy as np
import pytest
from helpers import SAMPLES, SHARED, needs_shared, random_boundaries, rectangle, run_cli, sign
from PIL import Image
from scipy.io import savemat

from iats_d2 import InputError
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import make_annotation, polygon_of
from iats_d2.data.conversion import with_photos
from iats_d2.data.formats import FORMATS, read_labels
from iats_d2.data.order import recover_order
from iats_d2.pipeline.photos import read_photo

BOX = [100, 200, 300, 200, 300, 240, 100, 240]
POINTS = np.reshape(BOX, (4, 2)).tolist()
NUMBERS = ",".join(map(str, BOX))
TEXTS = ["12,500", "2019", 'a"b', "two words", "1,000,000"]
SIZE = {"width": 400, "height": 300}


def lines(pattern, dont_care="###", texts=TEXTS):
    return "".join(pattern.replace("TEXT", text) + "\n" for text in [*texts, dont_care])


def codes(text):
    return [ord(character) - 32 for character in text] + [96] * (25 - len(text))


# For each format, a file that holds TEXTS and then a don't-care region, all in BOX.
FILES = {
    "icdar2013": ("gt_a.txt", lines('100 200 300 240 "TEXT"')),
    "icdar2015": ("gt_a.txt", lines(f"{NUMBERS},TEXT")),
    "mlt": ("gt_a.txt", lines(f"{NUMBERS},Latin,TEXT")),
    "polygons": ("a.jpg.txt", lines(f"{NUMBERS},TEXT")),
    "total-text": (
        "poly_gt_a.txt",
        lines(
            "x: [[100 300\n 300 100]], y: [[200 200 240 240]], ornt: [u'h'], "
            "transcriptions: [u'TEXT']",
            "#",
        ),
    ),
    "ctw1500": (
        "a.xml",
        "<Annotations><image file='a.jpg'>\n"
        + lines(f"<box><label>TEXT</label><segs>{NUMBERS}</segs></box>")
        + "</image></Annotations>",
    ),
    "ppocr": (
        "Label.txt",
        "photos/a.jpg\t"
        + json.dumps([{"transcription": text, "points": POINTS} for text in [*TEXTS, "###"]])
        + "\n",
    ),
    "labelme": (
        "a.json",
        {
            "imagePath": "..\\photos\\a.jpg",
            "shapes": [
                {"label": text, "points": [POINTS[2], POINTS[0]], "shape_type": "rectangle"}
                for text in [*TEXTS, "###"]
            ],
        },
    ),
    "mmocr": (
        "set.json",
        {
            "data_list": [
                SIZE
                | {
                    "img_path": "imgs/a.jpg",
                    "instances": [
                        {"polygon": BOX, "text": text, "ignore": not text} for text in [*TEXTS, ""]
                    ],
                }
            ]
        },
    ),
    "textocr": (
        "set.json",
        {
            "imgs": {"k": SIZE | {"file_name": "train/a.jpg"}},
            "anns": {
                text: {"image_id": "k", "points": BOX, "utf8_string": text}
                for text in [*TEXTS, "."]
            },
        },
    ),
    "adelaidet": (
        "set.json",
        {
            "images": [SIZE | {"id": 4, "file_name": "a.jpg"}],
            "annotations": [
                {"image_id": 4, "polys": BOX, "rec": codes(text)} for text in [*TEXTS, ""]
            ],
        },
    ),
}


def convert(folder, name, *flags):
    (folder / "photos").mkdir(exist_ok=True)
    Image.new("RGB", (400, 300)).save(folder / "photos/a.JPG")
    files = folder / "labels", "--images", folder / "photos", "--out", folder / "out/set.json"
    return run_cli("data", "convert", "--from", name, *files, *flags)


def write_labels(folder, name, content):
    (folder / "labels").mkdir(exist_ok=True)
    (folder / "labels" / name).write_bytes(content.encode())
    return folder / "labels" / name


def assert_converted(folder):
    (record,) = load_dataset(str(folder / "out/set.json"))
    *words, dont_care = record["annotations"]
    assert [word["text"] for word in words] == TEXTS and dont_care["iscrowd"]
    assert all(word["segmentation"] == [BOX] and not word["iscrowd"] for word in words)
    assert (record["width"], record["height"]) == (400, 300)


@pytest.mark.parametrize("as_windows_saves", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_each_format_converts(tmp_path, name, as_windows_saves):
    file_name, content = FILES[name]
    content = content if isinstance(content, str) else json.dumps(content, indent=1)
    if as_windows_saves:
        content = "\ufeff" + content.replace("\n", " \r\n\r\n").replace(
            NUMBERS, ", ".join(map(str, BOX))
        )
        file_name = re.sub(r"\.\w+$", lambda suffix: suffix[0].upper(), file_name)
    write_labels(tmp_path, file_name, content)
    assert convert(tmp_path, name, "--no-reorder") == 0
    assert_converted(tmp_path)


def test_matlab_files_convert(tmp_path):
    rows = np.empty((len(TEXTS) + 1, 6), object)
    for row, text in zip(rows, [*TEXTS, "#"], strict=True):
        row[:] = "x:", np.int16(BOX[::2]), "y:", np.int16(BOX[1::2]), text, "h"
    savemat(write_labels(tmp_path, "poly_gt_a.mat", ""), {"polygt": rows})
    assert convert(tmp_path, "total-text-mat", "--no-reorder") == 0
    assert_converted(tmp_path)


def test_a_zip_of_backward_polygons_converts(tmp_path):
    backwards = ",".join(str(number) for point in POINTS[::-1] for number in point)
    with zipfile.ZipFile(tmp_path / "labels.zip", "w") as archive:
        archive.writestr("gt/a.txt", lines(f"{backwards},####TEXT"))
    Image.new("RGB", (400, 300)).save(tmp_path / "a.png")
    flags = "--from", "polygons", "--no-reorder", "--out", tmp_path / "out/set.json"
    assert run_cli("data", "convert", tmp_path / "labels.zip", *flags) == 0
    assert_converted(tmp_path)


def test_the_help_names_every_format(capsys):
    assert run_cli("data", "convert", "--help") == 0
    printed = "".join(capsys.readouterr().out.split())
    assert all(name in printed for name in FORMATS)


def test_polygon_lines_keep_any_text_whole_or_say_that_they_cannot(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for points in random_boundaries(200, num_points=14, centre=(600, 500)).tensor.numpy():
        points = points[np.sort(rng.permutation(14)[: rng.choice([4, 6, 8, 14])])].astype(int)
        text = rng.choice([f"{rng.integers(10 ** rng.integers(1, 10)):,}", "a,b", "3,5kg", ","])
        path = write_labels(tmp_path, "a.txt", ",".join([*map(str, points.ravel()), text]))
        try:
            (word,) = read_labels("polygons", [path])[0]["annotations"]
            assert (word["text"], polygon_of(word).tolist()) == (text, points.tolist())
        except InputError:
            refused += 1
    assert refused < 10


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("polygons", f"\n{NUMBERS}", "line 2: cannot tell where the points end; put ####"),
        ("polygons", f"{NUMBERS},7,EXIT", "line 1: cannot tell"),
        ("polygons", f"{NUMBERS},150,240,500", "line 1: cannot tell"),
        ("icdar2015", f"{NUMBERS},90,220,EXIT", "line 1: seems to have more than four points"),
        ("icdar2015", "1;2;3;4;5;6;7;8;EXIT", "line 1: expected 8 numbers"),
        ("icdar2013", f"{NUMBERS},EXIT", "line 1: expected x1 y1 x2 y2"),
        ("icdar2013", '1,2,9,8," ""EXIT"""', "line 1: its quotes are doubled"),
        ("labelme", '{"shapes": [], "imagePath": "a", "imageWidth": 1e999}', "cannot convert"),
        ("total-text", FILES["total-text"][1] + "x: [[1", "line 13: expected x:"),
        ("ppocr", "a.jpg []", "line 1: expected a path, a tab"),
        ("ppocr", 'a.jpg\t[{"points": []}]', "line 1: 'transcription' is missing"),
        ("ppocr", "b.jpg\t[]", "line 1: no photo under"),
        ("ppocr", "a.jpg\t[]\na.jpg\t[]", "line 2: .*a.JPG is labelled in .* too"),
        ("ctw1500", "<image", "not valid XML"),
        ("mmocr", "{}", "'data_list' is missing"),
    ],
)
def test_an_ambiguous_or_broken_file_is_named_with_its_line(
    tmp_path, capsys, name, content, message
):
    write_labels(tmp_path, FILES[name][0], content)
    assert convert(tmp_path, name) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(f"{FILES[name][0]}: {message}", line)
    assert not (tmp_path / "out").exists()


@needs_shared
@pytest.mark.parametrize(
    ("name", "path", "photos", "texts"),
    [
        ("icdar2015", "icdar2015", 3, {"Genaxis Theatre", "$5,000", "6,000", "(US$1,57", "CGDB,"}),
        ("icdar2013", "icdar2013", 2, {"Tiredness", "319"}),
        ("polygons", "total_text_db", 3, {"alpaca", "4", "PERUNDING"}),
        ("total-text-mat", "total_text_mat", 2, {"PETROSAINS", "1996"}),
        ("adelaidet", "adelaidet/ctw1500_96voc.json", 3, {"DOUGLASTON"}),
        ("adelaidet", "adelaidet/icdar2015_96voc.json", 3, {"Accessories"}),
        ("adelaidet", "adelaidet/total_text_37voc.json", 3, {"avon"}),
        ("mmocr", "mmocr", 2, {""}),
    ],
)
def test_real_label_files(name, path, photos, texts):
    records = read_labels(name, [SHARED / "formats" / path])
    assert len(records) == photos
    assert texts <= {word["text"] for record in records for word in record["annotations"]}


def test_the_validation_split_is_seeded_and_loses_nothing(tmp_path):
    def split(seed):
        paths = tmp_path / "train.json", tmp_path / "val.json"
        flags = "--out", paths[0], "--val", paths[1], "--val-share", 0.5, "--seed", seed
        assert run_cli("data", "convert", "--from", "coco", SAMPLES, *flags) == 0
        return [[r["file_name"][-10:] for r in load_dataset(str(path))] for path in paths]

    train, val = split(0)
    assert len({*train, *val}) == len(train + val) == 4 and len(val) == 2
    assert split(0) == [train, val] != split(3)
    assert run_cli("data", "convert", "--from", "coco", SAMPLES, "--out", SAMPLES) == 1


def test_conversion_finds_and_reports_the_reading_order(tmp_path, capsys):
    Image.fromarray(np.rot90(sign("MUSEUM", (400, 300)), 2)).save(tmp_path / "a.png")
    box = rectangle(90, 128, 310, 172)
    shapes = [{"transcription": "Museum", "points": box.tolist()}]
    (tmp_path / "Label.txt").write_text(f"a.png\t{json.dumps(shapes)}")
    assert (
        run_cli("data", "convert", "--from", "ppocr", tmp_path, "--out", tmp_path / "o.json") == 0
    )
    assert "a.png: 'Museum': restarted" in capsys.readouterr().out
    (word,) = load_dataset(str(tmp_path / "o.json"))[0]["annotations"]
    assert polygon_of(word).tolist() == np.roll(box, 2, axis=0).tolist()


def test_shuffled_polygons_of_any_pose_get_their_order_back(spotter):
    rng, restored = np.random.default_rng(0), []
    for record in load_dataset(str(SAMPLES)):
        words = [word for word in record["annotations"] if len(word["text"]) > 2]
        polygons = [
            np.roll(polygon_of(w), rng.integers(32), 0)[:: rng.choice([1, -1])] for w in words
        ]
        shuffled = [make_annotation(p, w["text"]) for p, w in zip(polygons, words, strict=True)]
        photo = read_photo(record["file_name"])
        found = recover_order(
            shuffled, lambda each, photo=photo: spotter.read_as_drawn(photo, each)
        )
        restored += [
            (new["segmentation"], new["layout"]) == (old["segmentation"], old["layout"])
            for new, old in zip(found, words, strict=True)
        ]
    assert np.mean(restored) > 0.85


def test_labels_never_go_to_a_namesake(tmp_path):
    (tmp_path / "day1").mkdir()
    for name in ("1.jpg", "01.jpg"):
        Image.new("RGB", (9, 9)).save(tmp_path / "day1" / name)
    with pytest.raises(InputError, match=r"is named day2/1\.jpg"):
        with_photos([{"source": "Label.txt", "file_name": "day2/1.jpg"}], tmp_path)
    (record,) = with_photos(read_labels("mlt", [write_labels(tmp_path, "gt_1.txt", "")]), tmp_path)
    assert record["file_name"] == str(tmp_path / "day1/1.jpg")
