"""
Reading order through `OCR`: on synthetic pictures, on real receipts, and what it costs.

    python benchmarks/layout.py [--count N] [--fonts FOLDER ...] [pictures] [receipts] [speed]
"""

import argparse
import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from common import row
from layout_sheets import ITEMS, KINDS, PROSE, Picture, Sheet

from iats_d2 import OCR
from iats_d2.data.synth.fonts import dejavu_folder
from iats_d2.geometry.boundaries import Boundaries
from iats_d2.pipeline.layout import in_reading_order
from iats_d2.pipeline.page import Page
from iats_d2.pipeline.photos import read_photo
from iats_d2.pipeline.words import Words, objects

RECEIPTS = Path("datasets/receipts/val.json")
_AMOUNT = re.compile(r"\d\.\d\d(?!\d)")
_UNUSUAL_FONT = re.compile("Display|LastResort|Math|Light|STIX|^cm")


def posed_pictures(kind: str, seed: int, fonts: Sequence[Path]) -> list[Picture]:
    """One picture as it was made, turned by any angle, and both mirrored and turned."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    picture = KINDS[kind](Sheet(rng, fonts))
    return [picture, *(picture.turned(rng.uniform(0, 360), mirrored) for mirrored in (False, True))]


def is_exact(page: Page, picture: Picture) -> bool:
    return page.text.split() == [word for line in picture.lines for word in line]


def is_in_order(page: Page, picture: Picture) -> bool:
    """Whether the words found, however they were read, come in the true order and lines."""
    true_lines = np.arange(len(picture.lines)).repeat(list(map(len, picture.lines)))
    found = [(true, page.words[word].line) for word, true in _matches(page, picture.boxes)]
    return bool(found) and all(
        true <= next_true and (line == next_line) == (true_lines[true] == true_lines[next_true])
        for (true, line), (next_true, next_line) in pairwise(found)
    )


def amounts_in_their_rows(page: Page, labels: Sequence[dict[str, Any]]) -> Iterator[bool | None]:
    """
    For each labelled amount that shares a printed row with other labels, whether its output line
    holds a word of each of them and of no other row. It is None if it or they were not found.

    Labels share a row if they overlap by over half the lower one's height, and plainly do not if
    by under a fifth.
    """
    boxes = np.array([np.reshape(label["segmentation"], (4, 2)) for label in labels])
    tops, bottoms = boxes[..., 1].min(1), boxes[..., 1].max(1)
    lines: list[set[int]] = [set() for _ in labels]
    for word, index in _matches(page, boxes):
        lines[index].add(page.words[word].line)
    for index, label in enumerate(labels):
        overlaps = np.minimum(bottoms, bottoms[index]) - np.maximum(tops, tops[index])
        overlaps /= np.minimum(bottoms - tops, bottoms[index] - tops[index])
        mates = [lines[other] for other in np.flatnonzero(overlaps > 0.5) if other != index]
        if not mates or not _AMOUNT.search(label["text"]):
            continue
        own, strangers = lines[index], (lines[other] for other in np.flatnonzero(overlaps < 0.2))
        if not own or not any(mates):
            yield None
        else:
            yield all(own & mate for mate in mates if mate) and all(map(own.isdisjoint, strangers))


def _matches(page: Page, boxes: np.ndarray) -> list[tuple[int, int]]:
    """Each word in turn, with the box that covers most of it, if any covers a third."""
    truths, matches = shapely.make_valid(shapely.polygons(boxes)), []
    for index, word in enumerate(page.words):
        outline = shapely.make_valid(shapely.Polygon(word.polygon))
        areas = shapely.area(shapely.intersection(truths, outline))
        if areas.max() > outline.area / 3:
            matches.append((index, int(areas.argmax())))
    return matches


def receipts() -> Iterator[tuple[Path, list[dict[str, Any]]]]:
    dataset = json.loads(RECEIPTS.read_text("utf-8"))
    for image in dataset["images"]:
        labels = [each for each in dataset["annotations"] if each["image_id"] == image["id"]]
        yield RECEIPTS.parent / image["file_name"], labels


def usual_fonts(folders: Sequence[Path]) -> list[Path]:
    files = (file for folder in folders for file in sorted(folder.glob("*.ttf")))
    return [file for file in files if not _UNUSUAL_FONT.search(file.name)]


def report_pictures(ocr: OCR, fonts: Sequence[Path], count: int) -> None:
    row(f"% of {count} pictures", "Exact", "turned", "mirrored", "In order", "turned", "mirrored")
    for kind in KINDS:
        results = []
        for seed in range(count):
            pairs = [(ocr(each.pixels), each) for each in posed_pictures(kind, seed, fonts)]
            results.append([check(*pair) for check in (is_exact, is_in_order) for pair in pairs])
        row(kind, *(f"{share:.0f}" for share in 100 * np.mean(results, 0)))


def report_receipts(ocr: OCR) -> None:
    kept = [
        each for path, labels in receipts() for each in amounts_in_their_rows(ocr(path), labels)
    ]
    right, found = kept.count(True), len(kept) - kept.count(None)
    row("Amounts that share a printed row", "Count", "Kept, %")
    row("All", str(len(kept)), 100 * right / len(kept))
    row("Those that were found, with some of their row", str(found), 100 * right / found)


def report_speed(ocr: OCR, fonts: Sequence[Path]) -> None:
    row("CPU time of a photo", "All, ms", "Layout", "%")
    sets = {
        "Synthetic pictures": [posed_pictures(kind, 0, fonts)[0].pixels for kind in KINDS],
        "Receipts": [read_photo(path) for path, _ in receipts()][::6],
        "Total-Text": list(map(read_photo, sorted(Path("datasets/total_text/val").iterdir())[::8])),
    }
    for name, photos in sets.items():
        whole = layout = 0.0
        for photo in photos:
            whole += _cpu_ms(partial(ocr, photo))
            layout += _cpu_ms(partial(in_reading_order, ocr.backend.spot([photo])[0]))
        row(name, whole / len(photos), layout / len(photos), 100 * layout / whole)
    counts = (50, 500, 5000)
    row("CPU time of layout, in ms, by the number of words", *map(str, counts))
    for name, make in (("Four columns", _columns), ("A table", _table), ("Scattered", _scattered)):
        calls = (partial(in_reading_order, make(count)) for count in counts)
        row(name, *(min(_cpu_ms(call) for _ in range(3)) for call in calls))


def _cpu_ms(function: Callable[[], Any]) -> float:
    start = time.process_time()
    function()
    return 1000 * (time.process_time() - start)


def _columns(count: int) -> Words:
    rows, places = np.divmod(np.arange(count), 20)
    return _words_at(70 * places + 50 * (places // 5), 30 * rows, PROSE.split())


def _table(count: int) -> Words:
    rows, places = np.divmod(np.arange(count), 10)
    return _words_at(150 * places, 30 * rows, [ITEMS.split(",")[0], *["4.50", "large", "12"] * 3])


def _scattered(count: int) -> Words:
    x, y = np.random.default_rng(0).uniform(0, 150 * count**0.5, (2, count))
    return _words_at(x, y, PROSE.split())


def _words_at(x: np.ndarray, y: np.ndarray, texts: Sequence[str]) -> Words:
    boxes = np.column_stack([x, y])[:, None] + [[0.0, 0], [60, 0], [60, 20], [0, 20]]
    words = Words.unread(Boundaries.from_polygons(list(boxes), 16))
    words.texts = objects(texts[index % len(texts)] for index in range(len(x)))
    return words


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["pictures", "receipts", "speed"])
    parser.add_argument("--count", type=int, default=20, help="pictures of each kind")
    parser.add_argument("--fonts", type=Path, action="append", help="a folder, beside DejaVu's")
    options = parser.parse_args()
    reader, faces = OCR(threads=1), usual_fonts([dejavu_folder(), *(options.fonts or ())])
    reports = {
        "pictures": partial(report_pictures, reader, faces, options.count),
        "receipts": partial(report_receipts, reader),
        "speed": partial(report_speed, reader, faces),
    }
    for part in options.parts:
        reports[part]()
