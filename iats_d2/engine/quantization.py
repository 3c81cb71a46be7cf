"""Turns a model's large networks into 8-bit ones, which a CPU runs about twice as fast."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from detectron2.config import CfgNode
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from onnxruntime.quantization.quant_utils import add_pre_process_metadata
from torch import nn

from ..data import TextDatasetMapper
from ..data.synth import Generator

_SCENES, _SCENE_SHAPE = 6, (384, 384)
_OPERATORS = ["Conv", "MatMul", "Add", "Relu", "Resize", "Concat", "Pad"]
# ONNX Runtime's fast int8 convolution takes channels in groups of this many.
_CHANNEL_GROUP = 4


def typical_inputs(
    model: nn.Module, cfg: CfgNode, paths: Iterable[str]
) -> dict[str, list[np.ndarray]]:
    """What the modules at ``paths`` get for a few generated scenes, so that no data is needed."""
    inputs: dict[str, list[np.ndarray]] = {path: [] for path in paths}
    hooks = [
        model.get_submodule(path).register_forward_pre_hook(
            lambda _, arguments, seen=seen: seen.append(arguments[0].contiguous().numpy())
        )
        for path, seen in inputs.items()
    ]
    generator, rng = Generator(), np.random.default_rng(0)
    mapper = TextDatasetMapper(cfg, is_train=False, give_boundaries=True)
    with torch.no_grad():
        for _ in range(_SCENES):
            labelled = mapper(generator.scene(rng, _SCENE_SHAPE))
            model([{"image": labelled["image"]}])
            model([labelled])  # The reader has its turn even if the detector finds nothing.
    for hook in hooks:
        hook.remove()
    return inputs


class _Feeds(CalibrationDataReader):
    def __init__(self, name: str, arrays: Iterable[np.ndarray]) -> None:
        self._feeds = ({name: array} for array in arrays)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantized(network: onnx.ModelProto, inputs: Iterable[np.ndarray]) -> onnx.ModelProto:
    """``network``, which has one input, with the ranges that its values take on ``inputs``."""
    _fill_channel_groups(network.graph)
    add_pre_process_metadata(network)  # PyTorch has folded the norms, which is all it would ask.
    with tempfile.TemporaryDirectory() as folder:
        quantize_static(
            network,
            path := Path(folder, "network.onnx"),
            _Feeds(network.graph.input[0].name, inputs),
            op_types_to_quantize=_OPERATORS,
            activation_type=QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # Sums of full 8-bit weights overflow on CPUs without VNNI.
        )
        return onnx.load(path)


def _fill_channel_groups(graph: onnx.GraphProto) -> None:
    """Give the first convolution blank channels beside R, G and B, which make it far faster."""
    index, conv = next((i, node) for i, node in enumerate(graph.node) if node.op_type == "Conv")
    stored = next(each for each in graph.initializer if each.name == conv.input[1])
    weight = numpy_helper.to_array(stored)
    if not (missing := -weight.shape[1] % _CHANNEL_GROUP):
        return
    pads = np.array([(0, 0), (0, missing), (0, 0), (0, 0)], np.int64)
    stored.CopyFrom(numpy_helper.from_array(np.pad(weight, pads), stored.name))
    graph.initializer.append(numpy_helper.from_array(pads.T.flatten(), "blank_channels"))
    graph.node.insert(index, helper.make_node("Pad", [conv.input[0], "blank_channels"], ["filled"]))
    conv.input[0] = "filled"
