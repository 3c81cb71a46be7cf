"""From a model file to a PyTorch model that is ready to run."""

from typing import Any

from detectron2.config import CfgNode
from detectron2.modeling import build_model

from ..errors import InputError
from ..files import StrPath
from ..model_file import ModelFile
from ..stored_config import config_of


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
        raise InputError(f"{path}: its config and weights make no model") from error
    return model, cfg
