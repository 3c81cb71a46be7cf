"""A config to and from the settings that a model file stores."""

from collections.abc import Mapping
from typing import Any

import torch
from detectron2.config import CfgNode, get_cfg

from .config import plugin_defaults
from .errors import InputError

# These tell of the machine that trained a model, or are stored apart.
_UNSTORED_KEYS = frozenset({"WEIGHTS", "DEVICE", "PRETRAINED", "CHARSET"})


def default_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def default_config() -> CfgNode:
    cfg = plugin_defaults()
    cfg.MODEL.DEVICE = default_device()
    return cfg


def check_device(device: str) -> None:
    try:
        torch.empty(0, device=device)
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"the device {device!r} cannot be used here") from error


def stored_settings(cfg: CfgNode) -> dict[str, Any]:
    """What builds and runs a model. Detectron2's defaults are left out: its keys come and go."""

    def changed(node: Mapping[str, Any], stock: Mapping[str, Any]) -> dict[str, Any]:
        values = {
            key: changed(value, stock.get(key, {})) if isinstance(value, Mapping) else value
            for key, value in node.items()
            if key not in _UNSTORED_KEYS and value != stock.get(key)
        }
        return {key: value for key, value in values.items() if value != {}}

    inputs = {key: cfg.INPUT[key] for key in ("FORMAT", "MIN_SIZE_TEST", "MAX_SIZE_TEST")}
    scales = "MAX_UPSCALE", "COARSE_SCALE", "MIN_FINE_SCALE", "TEST_HEIGHTS"
    inputs["TEXT"] = {key: cfg.INPUT.TEXT[key] for key in scales}
    return changed({"MODEL": cfg.MODEL}, get_cfg()) | {"INPUT": inputs}


def config_of(settings: dict[str, Any], charset: str) -> CfgNode:
    """The reverse of ``stored_settings``."""
    cfg = default_config()
    cfg.merge_from_other_cfg(CfgNode(settings))
    cfg.MODEL.READER.CHARSET = charset
    cfg.MODEL.TIMM.PRETRAINED = False
    return cfg
