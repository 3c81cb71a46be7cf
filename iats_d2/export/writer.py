"""Puts a model's stages and settings into one file."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from detectron2.config import CfgNode
from onnx import TensorProto, helper, numpy_helper

from ..errors import InputError
from ..files import StrPath
from ..model_file import local_path
from ..modeling import IATS
from ..modeling.loading import load_model
from ..modeling.reading import DSM, TPS, CTCRecognizer
from ..pipeline.export_file import ExportFile
from ..stored_config import stored_settings
from .calibration import typical_inputs
from .quantization import quantized
from .stages import stages_of


def export_model_file(path: StrPath, int8: bool = False, photos: Sequence[StrPath] = ()) -> bytes:
    model, cfg = load_model(path)
    return export(model, cfg, int8, photos, source=digest_of(path))


def digest_of(path: StrPath) -> str:
    """What an export knows its model file by."""
    return hashlib.sha256(Path(local_path(path)).read_bytes()).hexdigest()


def export(
    model: Any, cfg: CfgNode, int8: bool = False, photos: Sequence[StrPath] = (), source: str = ""
) -> bytes:
    """
    Args:
        model: on the CPU, and built from ``cfg``.
        photos: set the ranges of ``int8``, beside generated scenes.
    """
    if not isinstance(model, IATS) or model.backbone is None or not _has_plain_networks(model, cfg):
        raise InputError(
            "only IATS models with a detector, a CTC reader of pixels with TPS or DSM, and no "
            "deformable convolutions can be exported, such as the shipped one and its fine-tunings"
        )
    config = stored_settings(cfg)
    config["MODEL"]["READER"]["CHARSET"] = cfg.MODEL.READER.CHARSET
    preprocessing = {
        "channels": "RGB",
        "mean": list(cfg.MODEL.PIXEL_MEAN)[:: -1 if cfg.INPUT.FORMAT == "BGR" else 1],
        "size_divisibility": max(model.backbone.size_divisibility, 1),
        "feature_stride": model.feature_stride,
    }
    stages = stages_of(model)
    serialized = {name: stage.SerializeToString() for name, stage in stages.items()}
    file = ExportFile(serialized, config, preprocessing, source)
    if int8:
        for name, inputs in typical_inputs(file, photos).items():
            file.stages[name] = quantized(stages[name], inputs).SerializeToString()
    return _container(file, stages["detect"]).SerializeToString()


def _has_plain_networks(model: IATS, cfg: CfgNode) -> bool:
    reader = model.reader
    return not cfg.MODEL.TIMM.DEFORMABLE_STAGES and (
        reader is None
        or (
            reader.reads_pixels
            and not reader.characters
            and type(reader.sampler) in (TPS, DSM)
            and type(reader.recognizer) is CTCRecognizer
        )
    )


def _container(file: ExportFile, like: onnx.ModelProto) -> onnx.ModelProto:
    stages = {name: np.frombuffer(stage, np.uint8) for name, stage in file.stages.items()}
    graph = helper.make_graph(
        nodes=[],
        name="iats_d2",
        inputs=[],
        outputs=[
            helper.make_tensor_value_info(name, TensorProto.UINT8, stage.shape)
            for name, stage in stages.items()
        ],
        initializer=[numpy_helper.from_array(stage, name) for name, stage in stages.items()],
    )
    container = helper.make_model(
        graph, ir_version=like.ir_version, opset_imports=like.opset_import
    )
    helper.set_model_props(container, file.metadata())
    return container
