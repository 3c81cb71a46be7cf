from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import InputError
from ..files import find_files, replacing
from .options import Weights


def export(
    out: Annotated[Path, Option(help="The .onnx file to write.")],
    weights: Weights = None,
    int8: Annotated[
        bool | None,
        Option(
            "--int8/--float",
            help="8-bit networks are faster, and floats read just as PyTorch does. By default, "
            "as `iats read` has it: int8 without --weights.",
        ),
    ] = None,
    calibrate: Annotated[
        list[Path] | None,
        Option(
            help="Photos like yours, which set int8's ranges beside generated ones. Repeatable."
        ),
    ] = None,
) -> None:
    """Write a model as ONNX, which `iats read --weights` runs faster, and without PyTorch."""
    from ..export import export_model_file
    from ..model_file import SHIPPED_WEIGHTS
    from ..outputs import EXPORT, check_outputs
    from ..pipeline.export_file import is_named_as_export
    from ..pipeline.photos import PHOTO_SUFFIXES

    check_outputs([(out, EXPORT)])
    if weights and is_named_as_export(weights):
        raise InputError(f"{weights}: is exported already")
    int8 = weights is None if int8 is None else int8
    if calibrate and not int8:
        raise InputError("--calibrate is for --int8")
    photos = find_files(calibrate or (), PHOTO_SUFFIXES)
    content = export_model_file(weights or SHIPPED_WEIGHTS, int8, photos)
    with replacing(out) as partial:
        partial.write_bytes(content)
    print(f"Wrote {out}")
