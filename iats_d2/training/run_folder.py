"""Decides whether a training run may write to a folder."""

import os
from pathlib import Path

from ..errors import InputError
from ..files import StrPath
from ..model_file import SUFFIX
from ..outputs import Kind, check_outputs, destination, first_line_has, head_matches
from .checkpointer import LAST_CHECKPOINT

_LOG = Kind("run's log", head_matches(rb"^\[\d\d/\d\d [\d:]{8}\] "))
_METRICS = Kind("run's metrics", first_line_has("iteration"))
# Detectron2 dumps every key, in sorted order.
_CONFIG = Kind("run's config", head_matches(rb"^CUDNN_BENCHMARK: \w+\r?\nDATALOADER:"))


def check_run_folder(folder: Path, config_file: StrPath, resume: bool, eval_only: bool) -> None:
    """A run's models are replaced only by resuming it, and evaluating only adds to its log."""
    outputs: list[tuple[Path | None, Kind]] = [(folder / "log.txt", _LOG)]
    if not eval_only:
        if (destination(folder) / LAST_CHECKPOINT).exists():
            if not resume:
                raise InputError(f"{folder}: holds a run; add --resume, or choose another --out")
        elif any(path.suffix in (SUFFIX, ".pth") for path in destination(folder).glob("model_*")):
            raise InputError(f"{folder}: holds a trained model; choose another --out")
        outputs += (folder / "metrics.json", _METRICS), (config_copy(folder, config_file), _CONFIG)
    check_outputs(outputs)


def config_copy(folder: Path, config_file: StrPath) -> Path | None:
    """Where a run saves its full config: nowhere, if that is the file that it started from."""
    path = folder / "config.yaml"
    return None if os.path.realpath(path) == os.path.realpath(config_file) else path
