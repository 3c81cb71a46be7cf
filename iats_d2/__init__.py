"""Finds and reads text in photos whichever way it runs. A Detectron2 plugin."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from .errors import HOW_TO_INSTALL, InputError

if TYPE_CHECKING:
    from . import model_zoo
    from .data import TextDatasetMapper, register_text_instances
    from .evaluation.evaluator import TextEvaluator
    from .modeling.spotter import Spotter
    from .pipeline.ocr import OCR
    from .pipeline.page import Page
    from .plugin import add_iats_config
    from .training.trainer import TextTrainer
    from .visualizer import TextVisualizer

# Recent releases of ONNX Runtime would start a telemetry thread, which also crashes a forked child.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"
__all__ = [
    "OCR",
    "InputError",
    "Page",
    "Spotter",
    "TextDatasetMapper",
    "TextEvaluator",
    "TextTrainer",
    "TextVisualizer",
    "add_iats_config",
    "model_zoo",
    "register_text_instances",
]

# Importing Detectron2 takes seconds, so each name is imported on first use.
_MODULE_OF = {
    "OCR": ".pipeline.ocr",
    "Page": ".pipeline.page",
    "Spotter": ".modeling.spotter",
    "TextDatasetMapper": ".data",
    "TextEvaluator": ".evaluation.evaluator",
    "TextTrainer": ".training.trainer",
    "TextVisualizer": ".visualizer",
    "add_iats_config": ".plugin",
    "model_zoo": ".model_zoo",
    "register_text_instances": ".data",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if not _MODULE_OF[name].startswith(".pipeline") and find_spec("detectron2") is None:
        raise ModuleNotFoundError(f"{name} {HOW_TO_INSTALL}", name="detectron2")
    module = import_module(_MODULE_OF[name], __name__)
    return module if name == "model_zoo" else getattr(module, name)
