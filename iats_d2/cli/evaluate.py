import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..errors import InputError
from .messages import with_progress
from .options import Device, Weights

if TYPE_CHECKING:
    from ..evaluation.scoring import ScoredPhoto


def evaluate(
    truth: Annotated[
        str, Option(help="A COCO file, a registered name, or a path<TAB>text list of crops.")
    ],
    predictions: Annotated[
        Path | None, Option(help="The JSON Lines of `iats read`. Without it, the photos are read.")
    ] = None,
    protocol: Annotated[str, Option(help="end-to-end or word-spotting.")] = "end-to-end",
    lexicon: Annotated[
        Path | None, Option(help="A file of words, a folder with one for each photo, or `full`.")
    ] = None,
    ap: Annotated[bool, Option("--ap", help="Add COCO-style AP on the polygons.")] = False,
    measure: Annotated[
        list[str] | None,
        Option(help="Add line-fair, tokens, amounts, codes or sure-numbers. Can be repeated."),
    ] = None,
    report: Annotated[
        Path | None, Option(help="Write an HTML page of the mistakes, by cause and photo.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the figures as JSON, unrounded.")
    ] = False,
    weights: Weights = None,
    device: Device = None,
) -> None:
    """Score predictions or a model as the Total-Text, CTW1500 and ICDAR 2015 benchmarks do."""
    from ..data.catalog import is_word_list, load_dataset, load_labels, require_text
    from ..data.dataset_variants import split_variant
    from ..evaluation.average_precision import average_precision
    from ..evaluation.lexicon import lexicon_for
    from ..evaluation.measures import get_measure
    from ..evaluation.prediction_file import pair_with_truth
    from ..evaluation.protocols import get_protocol
    from ..evaluation.report import write_report
    from ..evaluation.scoring import Comparison, only_detect, score_crops
    from ..outputs import REPORT, check_outputs

    dataset, variant = split_variant(truth)
    rule, cropped = get_protocol(protocol), is_word_list(dataset)
    measures = {name: get_measure(name) for name in measure or ()}
    if variant and predictions:
        raise InputError(f"{truth}: a variant's photos are drawn to be read, so drop --predictions")
    if cropped and (lexicon or ap or measures or report):
        raise InputError(
            f"{truth}: cropped words are scored without --lexicon, --ap, --measure or --report"
        )
    if lexicon and measures:
        raise InputError("--measure scores the readings as they are, so drop --lexicon")
    if predictions and weights:
        raise InputError("give either --predictions or --weights")
    check_outputs([(report, REPORT)], [dataset, predictions, lexicon, weights])
    records = load_labels(truth) if predictions else load_dataset(truth)
    require_text(truth, records)
    lexicon_of = lexicon_for(lexicon, records) if lexicon else None
    notes = []
    if predictions:
        photos, unmatched, missing = pair_with_truth(records, truth, predictions)
        if unmatched:
            notes.append(f"Left out {unmatched} results for photos not in {Path(truth).name}.")
        if missing:
            notes.append(
                f"{missing} of {len(records)} photos have no result; their words count as missed."
            )
    else:
        photos = _read(records, cropped, weights, device)
    if by_model := sum("model_labelled" in each.get("original", each) for each in records):
        notes.append(
            f"{by_model} of {len(records)} photos are model-labelled, "
            "so their scores show only agreement with that model."
        )
    if only_detect(photos):
        notes.append("The predictions have no text, so only the detection figures apply.")

    if cropped:
        scores = score_crops(photos)
        table = "accuracy {accuracy:.2f}, exact {exact:.2f}".format(**scores["recognition"])
    else:
        scores = Comparison(photos, rule, lexicon_of).scores()
        if ap:
            scores["average_precision"] = average_precision(photos)
        table = _table(scores, protocol)
        for name, function in measures.items():
            figures = scores[name.replace("-", "_")] = function(photos)
            listed = ", ".join(f"{key} {round(value, 2):g}" for key, value in figures.items())
            table += f"\n{name}: {listed}"
        if lexicon:
            table += f"\nReadings were matched to the lexicon {lexicon.absolute().name}."
        if report:
            title = f"{Path(truth).name}, {protocol}"
            notes += write_report(report, title, table, notes, photos, rule, lexicon_of)
    for note in notes:
        print(note, file=sys.stderr)
    print(json.dumps(scores) if as_json else table)


def _read(
    records: list[dict[str, Any]], cropped: bool, weights: str | None, device: str | None
) -> "list[ScoredPhoto]":
    from ..data.mapper import record_photo
    from ..evaluation.evaluator import predictions_of
    from ..modeling.spotter import Spotter

    spotter = Spotter(weights, device)
    photos = map(record_photo, with_progress(records, "Reading"))
    results = map(spotter.read_crop, photos) if cropped else spotter.read_many(photos)
    return list(zip(records, map(predictions_of, results), strict=True))


def _table(scores: dict[str, Any], protocol: str) -> str:
    row, heading = "{:<14}{:>10.2f}{:>10.2f}{:>10.2f}", "{:<14}{:>10}{:>10}{:>10}"
    lines = [
        heading.format("", "precision", "recall", "F"),
        row.format("detection", *scores["detection"].values()),
        row.format(protocol, *scores["end_to_end"].values()),
        "",
        heading.format("", "words", "found", "read"),
    ]
    for pose, rates in scores["poses"].items():
        if rates["words"]:
            words, found, read = rates.values()
            lines.append(
                heading.format(pose.replace("_", " "), words, f"{found:.2f}", f"{read:.2f}")
            )
    notes = {
        "edit_distance": "Normalised edit distance: {found:.2f} on found words, {all:.2f} on all.",
        "average_precision": "AP {AP:.2f}, AP50 {AP50:.2f}, AP75 {AP75:.2f}.",
        "polygons": "Broken polygons: {repaired} repaired, {unrepairable} false positives.",
    }
    lines.append("")
    lines += (
        note.format(**scores[k]) for k, note in notes.items() if any(scores.get(k, {}).values())
    )
    return "\n".join(lines).rstrip()
