from pathlib import Path
from typing import Annotated

from typer import Option

from ..files import replacing
from .messages import with_progress

_KINDS = (
    "straight, perspective, curved, upside-down, mirrored, top-to-bottom, bottom-to-top and "
    "stacked, which are the default mix, or crossing, lone, spaced, ornate, prose, label, "
    "table, column, grid, receipt, plate, container, seven-segment, dot-matrix and other-script"
)


def synth(
    out: Annotated[Path, Option(help="A new or empty folder for images/ and labels.json.")],
    count: Annotated[int, Option(min=1, help="How many images.")] = 100,
    seed: Annotated[int, Option(min=0, help="The same seed and inputs give the same images.")] = 0,
    strips: Annotated[
        bool, Option("--strips", help="One word an image, in place of scenes.")
    ] = False,
    size: Annotated[int, Option(min=128, max=4096, help="A scene's side in pixels.")] = 640,
    kind: Annotated[list[str] | None, Option(help=f"Repeatable: {_KINDS}.")] = None,
    fonts: Annotated[list[Path] | None, Option(help="Repeatable: a font file or folder.")] = None,
    words: Annotated[list[Path] | None, Option(help="Repeatable: a word list or dataset.")] = None,
    backgrounds: Annotated[
        list[Path] | None, Option(help="Repeatable: a photo, folder or dataset.")
    ] = None,
    charset: Annotated[
        str | None,
        Option(help="The characters to use, or a file of them. The Latin charset by default."),
    ] = None,
) -> None:
    """Generate a labelled dataset of synthetic scenes or word strips."""
    import numpy as np
    from PIL import Image

    from ..data.coco import write_text_json
    from ..data.synth import Generator
    from ..outputs import check_new_folder
    from ..pipeline.charset_file import characters_of
    from ..structures import LATIN

    check_new_folder(out)
    charset = charset and characters_of(charset)
    generator = Generator(fonts or (), words or (), backgrounds or (), charset or LATIN, kind or ())
    records = []
    for index in with_progress(range(count), "Generating"):
        rng = np.random.default_rng([seed, index])
        record = generator.strip(rng) if strips else generator.scene(rng, (size, size))
        record["file_name"] = f"images/{index:06d}.jpg"
        with replacing(out / record["file_name"]) as partial:
            Image.fromarray(record.pop("pixels")).save(partial, "JPEG", quality=92)
        records.append(record)
    write_text_json(records, out / "labels.json")
    print(f"Wrote {count} images and {out / 'labels.json'}")
