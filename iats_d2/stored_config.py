"""A config to and from the settings that a model file stores."""

import os
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import torch
from detectron2.config import CfgNode, get_cfg

from .config import plugin_defaults
from .errors import InputError, one_line

# Names the user's own modules, between commas. Only it, never a model file, has code imported.
MODULES_VARIABLE = "IATS_MODULES"
# These tell of the machine that trained a model, or are stored apart.
_UNSTORED_KEYS = frozenset({"WEIGHTS", "DEVICE", "PRETRAINED", "CHARSET"})


def default_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def default_config() -> CfgNode:
    cfg = plugin_defaults()
    cfg.MODEL.DEVICE = default_device()
    _import_users_modules(cfg)
    return cfg


def _import_users_modules(cfg: CfgNode) -> None:
    """Importing registers their classes. For ``module:function``, the function adds its keys."""
    for name in os.environ.get(MODULES_VARIABLE, "").replace(",", " ").split():
        try:
            named = resolve_name(name)
        except (AttributeError, ImportError, ValueError) as error:
            raise InputError(
                f"{MODULES_VARIABLE}: {name}: {one_line(error)}. Give a module's name, with its "
                "folder on PYTHONPATH"
            ) from error
        if callable(named):
            named(cfg)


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
    test = {"DETECTIONS_PER_IMAGE": cfg.TEST.DETECTIONS_PER_IMAGE}
    return changed({"MODEL": cfg.MODEL, "TEST": test}, get_cfg()) | {"INPUT": inputs}


def config_of(settings: dict[str, Any], charset: str) -> CfgNode:
    """The reverse of ``stored_settings``."""
    cfg = default_config()
    cfg.set_new_allowed(True)  # The keys of the user's own parts.
    cfg.merge_from_other_cfg(CfgNode(settings))
    cfg.MODEL.READER.CHARSET = charset
    cfg.MODEL.TIMM.PRETRAINED = False
    return cfg
