"""From the path of a model file or an ONNX file to a model that is ready to run."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.modeling import build_model

from .. import __version__
from ..errors import InputError
from ..files import StrPath, replacing
from ..model_file import SHIPPED_WEIGHTS, ModelFile
from .configs import config_of

EXPORTED_SUFFIX = ".onnx"


def is_exported(path: StrPath) -> bool:
    return Path(path).suffix.lower() == EXPORTED_SUFFIX


def _load_exported(content: bytes, path: StrPath) -> tuple[Any, CfgNode]:
    from .exported import model_of  # A GPU host need not have ONNX Runtime.

    return model_of(content, path)


def load_model(path: StrPath | None, device: torch.device) -> tuple[Any, CfgNode]:
    """Without a path, the shipped model in whichever form is fastest on ``device``."""
    if path is None and device.type == "cpu":
        return _load_exported(_exported_shipped_model(), SHIPPED_WEIGHTS)
    path = SHIPPED_WEIGHTS if path is None else path
    try:
        if is_exported(path):
            if not Path(path).is_file():
                raise InputError(f"{path}: no such weights file")
            if device.type != "cpu":
                raise InputError(f"{path}: exported models run on the CPU, not on {device}")
            return _load_exported(Path(path).read_bytes(), path)
        model_file = ModelFile.read(path)
        cfg = config_of(model_file.config, model_file.charset)
        cfg.MODEL.DEVICE = str(device)
        model = build_model(cfg).eval()
        model.load_state_dict(model_file.tensors)
    except InputError:
        raise
    except (AssertionError, AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path}: its config and weights make no model") from error
    return model, cfg


def _exported_shipped_model() -> bytes:
    """Exporting takes seconds, so the result is kept beside PyTorch's own downloads."""
    digest = hashlib.sha256(SHIPPED_WEIGHTS.read_bytes()).hexdigest()[:16]
    cached = Path(torch.hub.get_dir(), "iats_d2", f"lite-{__version__}-{digest}{EXPORTED_SUFFIX}")
    with suppress(OSError):
        return cached.read_bytes()
    from .export import export

    content = export(*load_model(SHIPPED_WEIGHTS, torch.device("cpu")), int8=True)
    with suppress(OSError), replacing(cached) as partial:  # A read-only home only costs time.
        partial.write_bytes(content)
    return content
