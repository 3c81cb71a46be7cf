"""The ``iats`` command. Commands import what they need when they run, so that help is quick."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from .. import __version__
from ..errors import HOW_TO_INSTALL, InputError
from .data import data
from .evaluate import evaluate
from .export import export
from .messages import report
from .read import read
from .serve import serve
from .synth import synth
from .train import train

# What the light install lacks.
_TRAINING_MODULES = frozenset(
    {"detectron2", "fontTools", "matplotlib", "onnx", "pycocotools", "rapidfuzz", "safetensors"}
    | {"scipy", "timm", "torch", "torchvision", "yaml"}
)

app = typer.Typer(
    help="Find and read text in photos, whichever way it runs.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"iats {__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


app.command()(read)
app.command("eval")(evaluate)
app.add_typer(data, name="data")
app.command()(synth)
app.command()(export)
app.command()(serve)
app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)(train)


def main(argv: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # File names need not be UTF-8.
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", "torch.meshgrid")  # Detectron2's own call, for anchors.
    # A bad video gets one line, ours.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    try:
        app(argv, prog_name="iats")
    except (FloatingPointError, InputError, OSError) as error:
        report(error)
        sys.exit(1)
    except ModuleNotFoundError as error:
        if error.name is None or error.name.partition(".")[0] not in _TRAINING_MODULES:
            raise
        report(InputError(f"this command {HOW_TO_INSTALL}"))
        sys.exit(1)
