"""The packaged configs and their models, by the names and calls of ``detectron2.model_zoo``."""

from detectron2.config import CfgNode
from torch import nn

from .errors import InputError
from .model_file import SHIPPED_NAME
from .training.checkpointer import TextCheckpointer
from .training.configs import FINE_TUNING_CONFIG, load_config, packaged_config
from .training.trainer import TextTrainer

__all__ = ["get", "get_checkpoint_url", "get_config", "get_config_file"]


def get_config_file(config_path: str) -> str:
    """The file of a packaged config, such as "IATS/lite.yaml"."""
    return packaged_config(config_path)


def get_checkpoint_url(config_path: str) -> str:
    """What ``MODEL.WEIGHTS`` takes for the model that was trained with this config."""
    if get_config_file(config_path) != get_config_file(FINE_TUNING_CONFIG):
        raise InputError(f"{config_path}: has no trained model; only {FINE_TUNING_CONFIG} has")
    return SHIPPED_NAME


def get_config(config_path: str, trained: bool = False) -> CfgNode:
    """
    The config, set to run on the GPU if there is one.

    Args:
        trained: name the trained model in ``MODEL.WEIGHTS``, and not what training starts from.
    """
    cfg = load_config(get_config_file(config_path))
    cfg.SOLVER.AMP.ENABLED &= cfg.MODEL.DEVICE != "cpu"  # DefaultTrainer's needs CUDA.
    if trained:
        cfg.MODEL.WEIGHTS = get_checkpoint_url(config_path)
    return cfg


def get(config_path: str, trained: bool = False, device: str | None = None) -> nn.Module:
    """The model of ``get_config`` with its ``MODEL.WEIGHTS``, in training mode."""
    cfg = get_config(config_path, trained)
    cfg.MODEL.DEVICE = device or cfg.MODEL.DEVICE
    model = TextTrainer.build_model(cfg)
    TextCheckpointer(model, cfg).load(cfg.MODEL.WEIGHTS)
    return model
