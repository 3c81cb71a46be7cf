"""From a model file to a PyTorch model that is ready to run."""

import re
from typing import Any

from detectron2.config import CfgNode
from detectron2.modeling import build_model

from ..errors import InputError
from ..files import StrPath
from ..model_file import ModelFile
from ..stored_config import MODULES_VARIABLE, config_of


def load_model(path: StrPath, device: str = "cpu") -> tuple[Any, CfgNode]:
    try:
        model_file = ModelFile.read(path)
        cfg = config_of(model_file.config, model_file.charset)
        cfg.MODEL.DEVICE = device
        model = build_model(cfg).eval()
        model.load_state_dict(model_file.tensors)
    except InputError:
        raise
    except (AssertionError, AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        cause = unregistered(error) or "its config and weights make no model"
        raise InputError(f"{path}: {cause}") from error
    return model, cfg


def unregistered(error: Exception) -> str | None:
    """What to do, if ``error`` is a registry's for a name that it lacks."""
    missing = re.search(r"No object named ('.*') found in '(.*)' registry", str(error))
    return missing and (
        f"the {missing[2]} registry has no {missing[1]}. If that is a class of your own, import "
        f"its module first, or name the module in the environment variable {MODULES_VARIABLE}"
    )
