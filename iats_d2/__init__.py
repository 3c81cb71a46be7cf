"""Finds and reads text in photos whichever way it runs. A Detectron2 plugin."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from .errors import HOW_TO_INSTALL, InputError

if TYPE_CHECKING:
    from .config import add_iats_config
    from .data import TextDatasetMapper, register_text_instances
    from .engine.spotter import Spotter
    from .engine.trainer import TextTrainer
    from .evaluation.evaluator import TextEvaluator

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Spotter",
    "TextDatasetMapper",
    "TextEvaluator",
    "TextTrainer",
    "add_iats_config",
    "register_text_instances",
]

# Importing Detectron2 takes seconds, so each name is imported on first use.
_MODULE_OF = {
    "Spotter": ".engine.spotter",
    "TextDatasetMapper": ".data",
    "TextEvaluator": ".evaluation.evaluator",
    "TextTrainer": ".engine.trainer",
    "add_iats_config": ".config",
    "register_text_instances": ".data",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if find_spec("detectron2") is None:
        raise ModuleNotFoundError(HOW_TO_INSTALL, name="detectron2")
    return getattr(import_module(_MODULE_OF[name], __name__), name)
