from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import InputError
from ..files import replacing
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
) -> None:
    """Write a model as ONNX, which `iats read --weights` runs faster on a CPU."""
    import torch

    from ..engine.export import export
    from ..engine.loading import is_exported, load_model
    from ..engine.outputs import EXPORT, check_outputs
    from ..model_file import SHIPPED_WEIGHTS

    check_outputs([(out, EXPORT)])
    if weights and is_exported(weights):
        raise InputError(f"{weights}: is exported already")
    model, cfg = load_model(weights or SHIPPED_WEIGHTS, torch.device("cpu"))
    content = export(model, cfg, int8=weights is None if int8 is None else int8)
    with replacing(out) as partial:
        partial.write_bytes(content)
    print(f"Wrote {out}")
