import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ..errors import InputError
from ..files import find_files
from .messages import report, with_progress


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
    weights: Annotated[
        Path | None, Option(help="A model file, in place of the shipped one.")
    ] = None,
    device: Annotated[
        str | None, Option(help="Such as cpu or cuda. The GPU if there is one.")
    ] = None,
) -> None:
    """Read the text in photos, and write one line of JSON for each."""
    from ..data.photos import PHOTO_SUFFIXES, read_photo
    from ..engine.overlay import draw_overlay
    from ..engine.results import photo_result
    from ..engine.spotter import Spotter

    photos = list(dict.fromkeys(find_files(paths, PHOTO_SUFFIXES)))
    overlays = _overlay_paths(photos, vis) if vis else {}
    inputs = {path.resolve() for path in (*photos, weights) if path}
    for output in (out, *overlays.values()):
        if output and output.resolve() in inputs:
            raise InputError(f"{output}: is an input, and would be overwritten")
    if out and out.suffix.lower() in PHOTO_SUFFIXES:
        raise InputError(f"{out}: --out takes a JSON Lines file; --vis saves pictures")
    spotter = Spotter(weights, device)

    failed = False
    with ExitStack() as stack:
        file = None
        if out:
            out.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(out.open("w", encoding="utf-8", errors="backslashreplace"))
        for path in with_progress(photos, "Reading"):
            try:
                photo = read_photo(path)
            except InputError as error:
                report(error)
                failed = True
                continue
            result = photo_result(
                str(path), spotter.read_crop(photo) if cropped else spotter(photo)
            )
            if text:
                print(_plain_text(result), flush=True)
            if file or not text:
                print(json.dumps(result, ensure_ascii=False), file=file, flush=True)
            if vis:
                overlays[path].parent.mkdir(parents=True, exist_ok=True)
                draw_overlay(photo, result["instances"]).save(overlays[path], quality=90)
    if failed:
        raise Exit(1)


def _overlay_paths(photos: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """Overlays keep the photos' folders and whole names, so that no two share a path."""
    absolute = [Path(os.path.abspath(photo)) for photo in photos]
    root = os.path.commonpath([path.parent for path in absolute])
    return {
        photo: folder / f"{path.relative_to(root)}.overlay.jpg"
        for photo, path in zip(photos, absolute, strict=True)
    }


def _plain_text(result: dict[str, Any]) -> str:
    lines = [
        " ".join(word.get("text", "?") for word in words)
        for _, words in groupby(result["instances"], key=lambda word: word["line"])
    ]
    return "\n  ".join([f"{result['file_name']}:", *(lines or ["(no text)"])])
