import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from textwrap import indent
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ..errors import InputError
from ..files import find_files, replacing
from .messages import report, with_progress
from .options import Device, Threads, Weights


def read(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Photos, or folders of them.")],
    out: Annotated[
        Path | None, Option(help="Write the JSON Lines here, not to standard output.")
    ] = None,
    vis: Annotated[Path | None, Option(help="Save overlays in this folder.")] = None,
    text: Annotated[
        bool, Option("--text", help="Print the lines of text in place of JSON.")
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
    """Read the text in photos, and write one line of JSON for each."""
    from ..outputs import OVERLAY, OVERLAY_COMMENT, RESULTS, check_outputs
    from ..pipeline.charset_file import characters_of
    from ..pipeline.ocr import OCR
    from ..pipeline.photos import PHOTO_SUFFIXES

    photos = find_files(paths, PHOTO_SUFFIXES)
    if vis:  # An earlier run's overlays may lie among them.
        drawn = vis.glob(f"**/*{OVERLAY.suffix}")
        own = set(map(os.path.abspath, drawn)).difference(map(os.path.abspath, paths))
        photos = [photo for photo in photos if os.path.abspath(photo) not in own] or photos
    overlays = _overlay_paths(photos, vis, OVERLAY.suffix) if vis else {}
    outputs = [(out, RESULTS), *((path, OVERLAY) for path in overlays.values())]
    check_outputs(outputs, [*photos, weights, lexicon])
    ocr = OCR(weights, threads, allow and characters_of(allow), lexicon, device)

    def read_crop(path: Path) -> Any:
        try:
            return ocr.read_crop(path)
        except InputError as error:
            return error

    results = map(read_crop, photos) if cropped else ocr.read_many(photos, return_errors=True)
    failures = 0
    with ExitStack() as stack:
        file = None
        if out:
            partial = stack.enter_context(replacing(out))
            file = stack.enter_context(
                partial.open("w", encoding="utf-8", errors="backslashreplace")
            )
        for path, page in zip(with_progress(photos, "Reading"), results, strict=True):
            if isinstance(page, InputError):
                report(page)
                failures += 1
                continue
            if text:
                print(f"{path}:", indent(page.text or "(no text)", "  "), sep="\n", flush=True)
            if file or not text:
                print(json.dumps(page.to_dict(), ensure_ascii=False), file=file, flush=True)
            if vis:
                overlay = page.draw(path)
                with replacing(overlays[path]) as picture:
                    overlay.save(picture, "JPEG", quality=90, comment=OVERLAY_COMMENT)
        if failures == len(photos):  # Leaving from in here keeps an earlier --out.
            raise Exit(1)
    if failures:
        raise Exit(1)


def _overlay_paths(photos: Sequence[Path], folder: Path, suffix: str) -> dict[Path, Path]:
    """Overlays keep the photos' folders and whole names, so that no two share a path."""
    absolute = [Path(os.path.abspath(photo)) for photo in photos]
    root = os.path.commonpath([path.parent for path in absolute])
    return {
        photo: folder / f"{path.relative_to(root)}{suffix}"
        for photo, path in zip(photos, absolute, strict=True)
    }
