"""The sets of the accuracy table. Each gives one reader's figures, by the titles of their rows."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from readers import Ours, Reader
from vertical import KINDS, generated_set, scores_by_kind

from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import Record, polygon_of
from iats_d2.data.mapper import record_photo
from iats_d2.evaluation.lexicon import lexicon_for
from iats_d2.evaluation.line_measures import codes_read, line_fair
from iats_d2.evaluation.poses import poses_of
from iats_d2.evaluation.protocols import end_to_end, word_spotting
from iats_d2.evaluation.scoring import Comparison, ScoredPhoto, letters_and_digits, score_crops
from iats_d2.evaluation.token_measures import amounts_read, bag_of_tokens, sure_numbers
from iats_d2.files import find_files
from iats_d2.pipeline.photos import PHOTO_SUFFIXES

type Rows = dict[str, float]
ANGLES = (45, 135, 180, 225, 315)


def total_text(reader: Reader, options: Namespace) -> Rows:
    records = _total_text(options)
    photos = reader.read(records)
    rows = _spotting(photos)
    if isinstance(reader, Ours):
        scores = Comparison(photos, word_spotting, lexicon_for(options.lexicon, records)).scores()
        rows["word-spotting F, Full lexicon"] = scores["end_to_end"]["f"]
        rows["upright words called upside down or mirrored, %"] = _wrongly_turned(photos)
    return rows


def turned(reader: Reader, options: Namespace) -> Rows:
    """Each photo of Total-Text at one of the angles, in turn."""
    variants = zip(*(_total_text(options, f"@rot{angle}") for angle in ANGLES), strict=True)
    return _spotting(reader.read([each[n % len(ANGLES)] for n, each in enumerate(variants)]))


def angles(reader: Reader, options: Namespace) -> Rows:
    """All of Total-Text at each angle, which only our model reads."""
    return {
        f"{angle}°, {title}": figure
        for angle in (ANGLES if isinstance(reader, Ours) else ())
        for title, figure in _spotting(reader.read(_total_text(options, f"@rot{angle}"))).items()
    }


def mirrored(reader: Reader, options: Namespace) -> Rows:
    return _spotting(reader.read(_total_text(options, "@mirror")))


def labelled_words(name: str, reader: Reader, _: Namespace) -> Rows:
    return {"line-fair F": line_fair(reader.read(_val(name)))["f"]}


def receipts(reader: Reader, _: Namespace) -> Rows:
    photos = reader.read(_val("receipts"))
    rows = {
        "bag-of-tokens F": bag_of_tokens(photos)["f"],
        "amounts read exactly, %": amounts_read(photos)["read"],
    }
    if any(each.sure is not None for _, predictions in photos for each in predictions):
        numbers = sure_numbers(photos)
        rows["numbers that are sure, %"] = numbers["sure"]
        rows["sure numbers that are right, %"] = numbers["right"]
    return rows


def containers(reader: Reader, _: Namespace) -> Rows:
    return {"codes read, %": codes_read(reader.read(_val("containers")))["read"]}


def everyday(reader: Reader, options: Namespace) -> Rows:
    """``expected.tsv`` lists the whole text of pictures named ``KIND_NUMBER``."""
    by_kind = defaultdict(list)
    for photo in reader.read(load_dataset(str(options.everyday / "expected.tsv"))):
        by_kind[Path(photo[0]["file_name"]).stem.rpartition("_")[0]].append(photo)
    return {
        f"{kind}, % exact": score_crops(photos)["recognition"]["exact"]
        for kind, photos in by_kind.items()
    }


def crops(reader: Reader, options: Namespace) -> Rows:
    """The upright boxes around Total-Text's words stand in for curved and perspective crops."""
    listed = load_dataset("datasets/words/mlt_val.tsv")
    street: list[ScoredPhoto] = [(each, reader.read_crop(record_photo(each))) for each in listed]
    boxes: list[ScoredPhoto] = []
    for record in _total_text(options):
        photo = record_photo(record)
        for word in record["annotations"]:
            points = polygon_of(word).round().astype(int).clip(min=0)
            (left, top), (right, bottom) = points.min(0), points.max(0)
            crop = photo[top:bottom, left:right]
            if crop.size and not word["iscrowd"] and letters_and_digits(word["text"]):
                boxes.append(({"annotations": [word]}, reader.read_crop(crop)))
    return {
        "MLT's words, % read": score_crops(street)["recognition"]["accuracy"],
        "boxes of Total-Text's words, % read": score_crops(boxes)["recognition"]["accuracy"],
    }


def no_text(reader: Reader, options: Namespace) -> Rows:
    folder = f"datasets/no_text/{'test' if options.split == 'test' else 'train'}"
    records = [{"file_name": str(path)} for path in find_files([folder], PHOTO_SUFFIXES)]
    return {"false words a photo": fmean(len(found) for _, found in reader.read(records))}


def vertical(reader: Reader, options: Namespace) -> Rows:
    truth = generated_set(options.split)
    by_kind = scores_by_kind(truth, reader.read(load_dataset(str(truth))))
    return {f"synthetic {kind}, end-to-end F": by_kind[kind]["end-to-end F"] for kind in KINDS}


SETS: dict[str, Callable[[Reader, Namespace], Rows]] = {
    "total_text": total_text,
    "forms": partial(labelled_words, "forms"),
    "born_digital": partial(labelled_words, "born_digital"),
    "receipts": receipts,
    "containers": containers,
    "everyday": everyday,
    "crops": crops,
    "turned": turned,
    "mirrored": mirrored,
    "no_text": no_text,
    "vertical": vertical,
    "angles": angles,
}


def _val(name: str) -> list[Record]:
    return load_dataset(f"datasets/{name}/val.json")


def _total_text(options: Namespace, variant: str = "") -> list[Record]:
    return load_dataset(f"datasets/total_text/{options.split}.json{variant}")


def _spotting(photos: Sequence[ScoredPhoto]) -> Rows:
    scores = Comparison(photos, word_spotting).scores()
    return {
        "detection F": scores["detection"]["f"],
        "word-spotting F": scores["end_to_end"]["f"],
        "line-fair F": line_fair(photos)["f"],
    }


def _wrongly_turned(photos: Sequence[ScoredPhoto]) -> float:
    """The percentage of found upright words that are called upside down or mirrored."""
    outcomes = Comparison(photos, end_to_end).outcomes
    pairs = [(each.truth, each.prediction) for each in outcomes if each.truth and each.prediction]
    true = poses_of([truth for truth, _ in pairs])
    called = poses_of([{"segmentation": [prediction.polygon]} for _, prediction in pairs])
    return 100 * float(np.isin(called[true == "upright"], ["upside_down", "mirrored"]).mean())
