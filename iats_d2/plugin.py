from detectron2.config import CfgNode

from . import modeling  # noqa: F401
from .config import add_keys
from .data.builtin import register_builtin_datasets


def add_iats_config(cfg: CfgNode) -> None:
    """Add this plugin's keys to ``cfg``, and register its parts and the papers' datasets."""
    register_builtin_datasets()
    add_keys(cfg)
