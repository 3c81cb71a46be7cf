"""Configs from YAML files, and to and from the settings that a model file stores."""

import unicodedata
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
import yaml
from detectron2.config import CfgNode, get_cfg
from detectron2.utils.file_io import PathManager

from ..config import plugin_defaults
from ..data.catalog import class_names
from ..errors import InputError, one_line
from ..files import StrPath
from ..modeling.reading.stored import with_starting_reader, with_stored_reader
from ..structures import LATIN, UNKNOWN_CHARACTER
from .config_files import merge_file, merge_options

FINE_TUNING_CONFIG = "IATS/lite.yaml"
# In a config, the shipped model's charset.
LATIN_NAME = "iats://latin"
# These tell of the machine that trained a model, or are stored apart.
_UNSTORED_KEYS = frozenset({"WEIGHTS", "DEVICE", "PRETRAINED", "CHARSET"})


def default_config() -> CfgNode:
    cfg = plugin_defaults()
    cfg.MODEL.DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
    return cfg


def load_config(config_file: StrPath, options: Sequence[Any] = ()) -> CfgNode:
    """
    A YAML config with ``KEY VALUE`` options on top. It runs on the GPU if there is one.

    A path that does not exist, such as ``configs/IATS/lite.yaml``, is looked for in the package.
    """
    PathManager.set_logging(False)  # iopath's telemetry prints a traceback where it is not set up.
    if not Path(config_file).is_file():
        packaged = files("iats_d2.configs") / str(config_file).removeprefix("configs/")
        if not packaged.is_file():
            raise InputError(f"{config_file}: no such config file")
        config_file = str(packaged)
    cfg = default_config()
    source = str(config_file)
    try:
        merge_file(cfg, source)
        source = "the command line"
        merge_options(cfg, options)
    except InputError:
        raise
    except (
        AssertionError,
        AttributeError,
        KeyError,
        OSError,
        TypeError,
        ValueError,
        yaml.YAMLError,
    ) as error:
        raise InputError(f"{source}: {one_line(error)}") from error
    check_device(cfg.MODEL.DEVICE)
    return cfg


def check_device(device: str) -> None:
    try:
        torch.empty(0, device=device)
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"the device {device!r} cannot be used here") from error


def resolved(cfg: CfgNode) -> CfgNode:
    """``cfg`` with all that it takes from model files and from its dataset's class names."""
    points = cfg.MODEL.TEXT.NUM_POINTS
    if points < 4 or points % 2:
        raise InputError(f"MODEL.TEXT.NUM_POINTS must be even and at least 4, not {points}")
    cfg = with_starting_reader(with_stored_reader(cfg)).clone()
    cfg.MODEL.READER["CHARSET"] = unicodedata.normalize("NFC", cfg.MODEL.READER.CHARSET)
    if cfg.MODEL.READER.CHARSET == LATIN_NAME:
        cfg.MODEL.READER["CHARSET"] = LATIN + UNKNOWN_CHARACTER
    wanted = cfg.MODEL.TEXT.CLASSES
    if any(isinstance(each, str) for each in wanted):
        names = class_names(next(iter((*cfg.DATASETS.TRAIN, *cfg.DATASETS.TEST)), None))
        if unknown := [each for each in wanted if isinstance(each, str) and each not in names]:
            raise InputError(f"MODEL.TEXT.CLASSES: {unknown} not among the dataset's {names}")
        cfg.MODEL.TEXT["CLASSES"] = tuple(names.index(c) if c in names else c for c in wanted)
    return cfg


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
    scales = "MAX_UPSCALE", "COARSE_SCALE", "MIN_FINE_SCALE"
    inputs["TEXT"] = {key: cfg.INPUT.TEXT[key] for key in scales}
    return changed({"MODEL": cfg.MODEL}, get_cfg()) | {"INPUT": inputs}


def config_of(settings: dict[str, Any], charset: str) -> CfgNode:
    """The reverse of ``stored_settings``."""
    cfg = default_config()
    cfg.merge_from_other_cfg(CfgNode(settings))
    cfg.MODEL.READER.CHARSET = charset
    cfg.MODEL.TIMM.PRETRAINED = False
    return cfg
