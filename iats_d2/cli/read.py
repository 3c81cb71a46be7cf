import math
import os
import sys
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

from typer import Argument, Exit, Option

from .. import __version__
from ..errors import InputError
from .messages import report, with_progress
from .options import Device, Threads, Weights


class FormatName(StrEnum):
    jsonl = "jsonl"
    text = "text"
    csv = "csv"


def read(
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH...", help="Photos, PDFs, videos, folders of them, or datasets."),
    ],
    out: Annotated[
        Path | None, Option(help="Write the results here, not to standard output.")
    ] = None,
    format_name: Annotated[
        FormatName, Option("--format", help="Of the results.")
    ] = FormatName.jsonl,
    resume: Annotated[
        bool, Option("--resume", help="Go on where a stopped run with this --out left off.")
    ] = False,
    vis: Annotated[Path | None, Option(help="Save overlays in this folder.")] = None,
    text: Annotated[
        bool, Option("--text", help="Print the lines of text, also beside --out.")
    ] = False,
    every: Annotated[
        float, Option(metavar="SECONDS", min=0, help="Between a video's frames. 0 reads them all.")
    ] = 1.0,
    min_score: Annotated[
        float, Option(min=0, max=1, help="Leave out the words whose score is lower.")
    ] = 0.0,
    detect_only: Annotated[
        bool, Option("--detect-only", help="Only outline the text, legible or not.")
    ] = False,
    cropped: Annotated[
        bool, Option("--cropped", help="Each picture is one word: only read it.")
    ] = False,
    lexicon: Annotated[
        Path | None, Option(help="A file of the only words that can occur, one a line.")
    ] = None,
    allow: Annotated[
        str | None, Option(help="The only characters that can occur, or a file of them.")
    ] = None,
    weights: Weights = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Read the text in photos, pages and video frames, and write one line of JSON for each."""
    from ..batch.formats import FORMATS, Format
    from ..batch.inputs import Tally, find_inputs, is_dataset
    from ..batch.journal import journal_for, stamp
    from ..batch.overlays import Overlays
    from ..batch.run import read_files
    from ..files import is_stream, replacing
    from ..outputs import check_outputs
    from ..pipeline.charset_file import characters_of
    from ..pipeline.export_file import SHIPPED_EXPORT
    from ..pipeline.ocr import OCR

    resumable = out is not None and not is_stream(out)
    if resume and not resumable:
        raise InputError("--resume needs --out, and that must be a file")
    if detect_only and (cropped or text or format_name is FormatName.text):
        raise InputError("--detect-only reads nothing, so drop --cropped, --text and --format text")
    if text and not out and format_name is FormatName.csv:
        raise InputError("--text and --format csv cannot share standard output; add --out")
    if not math.isfinite(every):
        raise InputError("--every must be a finite number")

    inputs, form = find_inputs(paths, vis), FORMATS[format_name.value]
    overlays = Overlays(vis, inputs.files) if vis else None
    outputs = [(out, form.kind), *(overlays.outputs() if overlays else ())]
    check_outputs(outputs, [*paths, *inputs.files, weights, lexicon])
    allow = allow and characters_of(allow)
    ocr = OCR(weights, threads, allow, lexicon, device, detect_only)
    # All that a result or its overlay depends on, but for its own file.
    options = {
        "the version": [__version__, stamp(SHIPPED_EXPORT)],
        "--weights": stamp(weights) or weights,
        "--lexicon": stamp(lexicon),
        "--allow": allow,
        "--cropped": cropped,
        "--detect-only": detect_only,
        "--min-score": min_score,
        "--vis": vis and os.path.abspath(vis),
    }

    for error in inputs.errors:
        report(error)
    unsearched = {error.filename for error in inputs.errors}
    tally = Tally(len(inputs.files) + len(unsearched), inputs.passed_over, unsearched)

    def finish() -> None:
        if any(path.is_dir() or is_dataset(path) for path in paths):
            print(tally.summary(), file=sys.stderr)
        if tally.failed:
            raise Exit(1)

    with ExitStack() as stack:
        journal = None
        streams: list[tuple[TextIO, Format]] = []
        if out and resumable:
            journal = stack.enter_context(journal_for(out, options, resume))
            if resume:
                print(f"Resuming with {len(journal):,} results in hand.", file=sys.stderr)
        if out:
            partial = stack.enter_context(replacing(out))
            file = partial.open("w", encoding=form.encoding, errors="backslashreplace", newline="")
            streams.append((stack.enter_context(file), form))
        if text or not out:
            streams.append((sys.stdout, FORMATS["text"] if text else form))
        for stream, each in streams:
            stream.write(each.header)
        files = with_progress(inputs.files, "Reading")
        for place, result in read_files(ocr, files, every, cropped, min_score, overlays, journal):
            if isinstance(result, InputError):
                report(result)
                tally.failed.add(place.file_name)
                continue
            tally.results += 1
            for stream, each in streams:
                print(each.lines(result), end="", file=stream, flush=True)
        if not tally.results:  # Leaving from in here keeps an earlier --out.
            finish()
    finish()
