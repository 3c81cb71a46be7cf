from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import InputError
from ..files import replacing
from .options import Weights


def export(
    out: Annotated[Path, Option(help="The .onnx file to write.")], weights: Weights = None
) -> None:
    """Write a model as ONNX, which `iats read --weights` runs faster on a CPU."""
    import torch

    from ..engine.export import export
    from ..engine.loading import is_exported, load_model
    from ..model_file import SHIPPED_WEIGHTS

    if not is_exported(out):
        raise InputError(f"{out}: --out takes the name of an .onnx file")
    if weights and is_exported(weights):
        raise InputError(f"{weights}: is exported already")
    content = export(*load_model(weights or SHIPPED_WEIGHTS, torch.device("cpu")))
    with replacing(out) as partial:
        partial.write_bytes(content)
    print(f"Wrote {out}")
