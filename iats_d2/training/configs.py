"""Configs from YAML files."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from detectron2.config import CfgNode
from detectron2.utils.file_io import PathManager

from ..data.builtin import register_builtin_datasets
from ..data.catalog import class_names
from ..errors import InputError, one_line
from ..files import StrPath
from ..reader_config import with_stored_reader
from ..stored_config import check_device, default_config
from .config_files import merge_file, merge_options

FINE_TUNING_CONFIG = "IATS/lite.yaml"


def load_config(config_file: StrPath, options: Sequence[Any] = ()) -> CfgNode:
    """
    A YAML config with ``KEY VALUE`` options on top. It runs on the GPU if there is one.

    A path that does not exist, such as ``configs/IATS/lite.yaml``, is looked for in the package.
    """
    PathManager.set_logging(False)  # iopath's telemetry prints a traceback where it is not set up.
    if not Path(config_file).is_file():
        config_file = packaged_config(config_file)
    register_builtin_datasets()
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


def packaged_config(name: StrPath) -> str:
    """The file of a config in the package, such as ``IATS/lite.yaml``."""
    packaged = files("iats_d2.configs") / str(name).removeprefix("configs/")
    if not packaged.is_file():
        raise InputError(f"{name}: no such config file")
    return str(packaged)


def resolved(cfg: CfgNode) -> CfgNode:
    """``cfg`` with all that it takes from model files and from its dataset's class names."""
    points = cfg.MODEL.TEXT.NUM_POINTS
    if points < 4 or points % 2:
        raise InputError(f"MODEL.TEXT.NUM_POINTS must be even and at least 4, not {points}")
    cfg = with_stored_reader(cfg)
    wanted = cfg.MODEL.TEXT.CLASSES
    if any(isinstance(each, str) for each in wanted):
        names = class_names(next(iter((*cfg.DATASETS.TRAIN, *cfg.DATASETS.TEST)), None))
        if unknown := [each for each in wanted if isinstance(each, str) and each not in names]:
            raise InputError(f"MODEL.TEXT.CLASSES: {unknown} not among the dataset's {names}")
        cfg.MODEL.TEXT["CLASSES"] = tuple(names.index(c) if c in names else c for c in wanted)
    return cfg
