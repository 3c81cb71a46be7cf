import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import InputError


def evaluate(
    truth: Annotated[Path, Option(help="A COCO file, or a path<TAB>text list of crops.")],
    predictions: Annotated[Path, Option(help="The JSON Lines that `iats read` wrote.")],
    protocol: Annotated[str, Option(help="end-to-end or word-spotting.")] = "end-to-end",
    lexicon: Annotated[Path | None, Option(help="Match readings to this file's words.")] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the figures as JSON, unrounded.")
    ] = False,
) -> None:
    """Score predictions as the Total-Text, CTW1500 and ICDAR 2015 benchmarks do."""
    from ..data.catalog import is_word_list
    from ..evaluation.lexicon import Lexicon
    from ..evaluation.prediction_file import pair_with_truth
    from ..evaluation.protocols import get_protocol
    from ..evaluation.scoring import score, score_crops

    rule = get_protocol(protocol)
    photos, strangers = pair_with_truth(truth, predictions)
    if strangers:
        print(f"Left out {strangers} results for photos that are not in {truth}.", file=sys.stderr)
    if is_word_list(truth):
        if lexicon:
            raise InputError(f"{truth}: cropped words are scored without --lexicon")
        scores = score_crops(photos)
    else:
        scores = score(photos, rule, Lexicon.read(lexicon) if lexicon else None)
    if as_json:
        print(json.dumps(scores))
    elif is_word_list(truth):
        print("accuracy {accuracy:.2f}, exact {exact:.2f}".format(**scores["recognition"]))
    else:
        _print_table(scores, protocol)


def _print_table(scores: dict[str, dict[str, float]], protocol: str) -> None:
    print(f"{'':<14}{'precision':>10}{'recall':>10}{'F':>10}")
    for title, key in (("detection", "detection"), (protocol, "end_to_end")):
        print(f"{title:<14}" + "".join(f"{rate:10.2f}" for rate in scores[key].values()))
    if any(scores["polygons"].values()):
        print(
            "Broken polygons: {repaired} repaired, {unrepairable} false positives.".format(
                **scores["polygons"]
            )
        )
