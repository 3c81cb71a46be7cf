import sys
from collections import Counter, defaultdict
from enum import StrEnum
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from ..errors import InputError
from .messages import with_progress
from .options import Device, Weights

data = Typer(help="Convert, export, check and look at labelled photos.", no_args_is_help=True)

Dataset = Annotated[str, Argument(help="A COCO file, a list of word crops, or a registered name.")]
_FORMATS = (
    "adelaidet, coco, ctw1500, icdar2013, icdar2015, label-studio, labelme, mlt, mmocr, polygons, "
    "ppocr, predictions, textocr, total-text or total-text-mat."
)


class Frame(StrEnum):
    stored = "stored"
    viewer = "viewer"


@data.command()
def convert(
    labels: Annotated[list[Path], Argument(help="Label files, folders of them, or zips.")],
    source_format: Annotated[str, Option("--from", help=_FORMATS)],
    out: Annotated[Path, Option(help="The COCO file to write.")],
    images: Annotated[
        Path | None, Option(help="The photos' folder. The labels' own by default.")
    ] = None,
    val: Annotated[Path | None, Option(help="Split a validation set off into this file.")] = None,
    val_share: Annotated[float, Option(min=0, max=1, help="Its share of the photos.")] = 0.1,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same split.")] = 0,
    reorder: Annotated[
        bool | None,
        Option(help="Recover each word's reading order. On for formats that do not carry it."),
    ] = None,
    frame: Annotated[
        Frame | None,
        Option(
            help="What the points were drawn on, where a photo has an EXIF orientation. By "
            "default the stored pixels for benchmarks' formats, and else the viewer's picture."
        ),
    ] = None,
    weights: Weights = None,
    device: Device = None,
) -> None:
    """Turn another tool's labels, or the results of `iats read`, into a dataset."""
    from ..data.conversion import DATASET, split_off, with_photos, write_datasets
    from ..data.formats import carries_order, get_format, read_labels
    from ..data.review import after_review
    from ..data.stills import with_stills
    from ..outputs import check_outputs

    outputs = [out, val] if val else [out]
    records = read_labels(source_format, labels)
    sources = [*labels, *(record["source"] for record in records)]
    check_outputs([(path, DATASET) for path in outputs], sources)
    if images is None and source_format != "predictions":
        images = labels[0] if labels[0].is_dir() else labels[0].parent
    records = _without_passed_over(records)
    stills = [record for record in records if "place" in record]
    if records := [record for record in records if "place" not in record]:
        records = with_photos(records, images, frame or get_format(source_format).frame)
    if stills:
        records += with_stills(stills, images, folder := out.with_name(f"{out.stem}_pictures"))
        print(f"Saved {len(stills)} pages and frames in {folder}")
    if get_format(source_format).write:
        records = list(after_review(records))

    given = [list(record["annotations"]) for record in records]
    if reorder or source_format not in ("coco", "predictions"):
        by_reading = not carries_order(source_format, labels) if reorder is None else reorder
        _put_in_order(records, by_reading, bool(reorder), weights, device)
    _report_changes(records, given)

    parts = split_off(records, val_share, seed) if val else [records]
    write_datasets(datasets := dict(zip(outputs, parts, strict=True)))
    for path, part in datasets.items():
        _report_written(part, path)
    check(list(map(str, outputs)))


@data.command()
def export(
    dataset: Dataset,
    tool: Annotated[str, Option("--to", help="label-studio, labelme or ppocr.")],
    out: Annotated[Path, Option(help="A new folder, for the labels and copies of the photos.")],
) -> None:
    """Write a dataset for correction in a labelling tool. `convert` brings it back."""
    from ..data.catalog import load_dataset, require_text
    from ..data.formats import get_writer
    from ..data.review import export_for_review
    from ..outputs import check_new_folder

    write = get_writer(tool)
    check_new_folder(out)
    require_text(dataset, records := load_dataset(dataset))
    export_for_review(with_progress(records, "Copying"), out, write)
    _report_written(records, out)


@data.command()
def check(datasets: Annotated[list[str], Argument(help="Files or registered names.")]) -> None:
    """List every problem in datasets. Exits with 1 if any is an error."""
    from ..data.checks import check_dataset

    problems = [problem for dataset in datasets for problem in check_dataset(dataset)]
    for problem in problems:
        print(problem, file=sys.stderr)
    errors = sum(problem.is_error for problem in problems)
    print(f"Checked: {errors} errors, {len(problems) - errors} warnings")
    if errors:
        raise Exit(1)


@data.command()
def preview(
    dataset: Dataset,
    out: Annotated[Path, Option(help="The HTML page to write.")] = Path("preview.html"),
    count: Annotated[int, Option(min=1, help="How many photos, drawn at random.")] = 100,
    augment: Annotated[
        bool, Option("--augment", help="Show the photos as training crops and distorts them.")
    ] = False,
    config_file: Annotated[
        Path | None, Option(help="Whose augmentations. The shipped model's by default.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same page.")] = 0,
) -> None:
    """Write a page of the doubtful labels, and of photos with each straightened word."""
    import numpy as np

    from ..data.catalog import load_dataset
    from ..data.checks import load_leniently
    from ..data.mapper import TextDatasetMapper
    from ..data.preview import write_preview
    from ..outputs import PREVIEW, check_outputs
    from ..training.configs import FINE_TUNING_CONFIG, load_config

    check_outputs([(out, PREVIEW)])
    records, errors = load_leniently(dataset, load_dataset)
    if not records:
        raise InputError(f"{dataset}: the dataset has no photos")
    notes, augmentations = [], []
    if count < len(records):
        notes.append(
            f"The photos are a random {count} of {len(records)}. "
            "Broken and doubtful labels were sought in all."
        )
    if augment:
        notes.append("The photos are cropped, turned and distorted, as in training.")
        cfg = load_config(config_file or FINE_TUNING_CONFIG)
        augmentations = TextDatasetMapper(cfg, True).augmentations.augs
    np.random.seed(seed)
    chosen = with_progress(sorted(np.random.permutation(len(records))[:count]), "Drawing")
    malformed = [str(error).removeprefix(f"{dataset}: ") for error in errors]
    title = Path(dataset).name
    write_preview(
        out, records, chosen, augmentations, title=title, notes=notes, malformed=malformed
    )
    print(f"Wrote {out}")


def _without_passed_over(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    sources = defaultdict(list)
    for record in records:
        sources[record.get("passed_over")].append(record["source"])
    notes = [f"{len(s)} {kind}, such as {s[0]}" for kind, s in sources.items() if kind]
    if None not in sources:
        raise InputError(f"nothing to convert but {notes[0]}")
    for note in notes:
        print(f"Passed over {note}", file=sys.stderr)
    return [record for record in records if "passed_over" not in record]


def _put_in_order(
    records: list[dict[str, Any]],
    by_reading: bool,
    all_words: bool,
    weights: str | None,
    device: str | None,
) -> None:
    """Unless ``all_words``, those that a record's ``ordered`` vouches for stay as they are."""
    from ..data.order import clockwise, recover_order
    from ..pipeline.ocr import OCR
    from ..pipeline.photos import read_photo

    load_ocr = cache(partial(OCR, weights, device=device))
    for record in with_progress(records, "Ordering"):
        words, ordered = record["annotations"], None if all_words else record.get("ordered")
        pending = [index for index in range(len(words)) if not (ordered and ordered[index])]
        if pending and by_reading:
            read = partial(load_ocr().read_as_drawn, read_photo(record["file_name"]))
            redrawn = recover_order([words[index] for index in pending], read)
        else:
            redrawn = [clockwise(words[index]) for index in pending]
        for index, word in zip(pending, redrawn, strict=True):
            words[index] = word


def _report_written(records: list[dict[str, Any]], path: Path) -> None:
    from ..data.coco import words_of

    words = [word for record in records for word in words_of(record)]
    cared = sum(not word.get("iscrowd") for word in words)
    print(f"Wrote {len(records)} photos and {cared} words to {path}")
    if by_model := sum(bool(record.get("model_labelled")) for record in records):
        print(f"  {by_model} photos are model-labelled: nobody has checked them")
    if unsure := sum("unsure" in word for word in words):
        print(f"  {unsure} more words are unsure, and don't-care until they are corrected")


def _report_changes(records: list[dict[str, Any]], given: list[list[dict[str, Any]]]) -> None:
    from ..data.order import describe_change

    counts: Counter[str] = Counter()
    for record, old_words in zip(records, given, strict=True):
        for old, new in zip(old_words, record["annotations"], strict=True):
            if not new["iscrowd"] and (change := describe_change(old, new)):
                counts[change] += 1
                print(f"{record['file_name']}: {new['text']!r}: {change}")
    summary = ", ".join(f"{count} {change}" for change, count in counts.items())
    print(f"Changed the order of {counts.total()} words" + (f": {summary}" if counts else ""))
