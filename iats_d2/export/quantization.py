"""Turns a stage's large layers into 8-bit ones, which a CPU runs two to four times as fast."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import (
    CalibrationDataReader,
    QuantType,
    quantize_dynamic,
    quantize_static,
)
from onnxruntime.quantization.quant_utils import add_pre_process_metadata

from .calibration import Feed

_OPERATORS = ["Conv", "Add", "Relu", "Resize", "Concat", "Pad"]
# ONNX Runtime's fast int8 convolution takes channels in groups of this many.
_CHANNEL_GROUP = 4
# Sums of full 8-bit weights overflow on CPUs without VNNI.
_WEIGHTS = {"per_channel": True, "reduce_range": True}


class _Feeds(CalibrationDataReader):
    def __init__(self, feeds: Iterable[Feed]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self._feeds, None)


def quantized(stage: onnx.ModelProto, feeds: Iterable[Feed]) -> onnx.ModelProto:
    """
    The convolutional trunk takes the ranges that its values have on ``feeds``. After it, only the
    products with weights are int8, each with the range of its own input. The mixer's residual
    stream, norms, softmax and depthwise convolutions stay in float.
    """
    _fill_channel_groups(stage.graph)
    add_pre_process_metadata(stage)  # PyTorch has folded the norms, which is all it would ask.
    with tempfile.TemporaryDirectory() as folder:
        static, dynamic = Path(folder, "static.onnx"), Path(folder, "dynamic.onnx")
        quantize_static(
            stage,
            static,
            _Feeds(feeds),
            op_types_to_quantize=_OPERATORS,
            nodes_to_quantize=_trunk(stage.graph),
            activation_type=QuantType.QUInt8,
            **_WEIGHTS,
        )
        stage = onnx.load(static)
        add_pre_process_metadata(stage)
        quantize_dynamic(stage, dynamic, op_types_to_quantize=["MatMul"], **_WEIGHTS)
        return onnx.load(dynamic)


def _trunk(graph: onnx.GraphProto) -> list[str]:
    """The nodes from the first convolution to the last before the mixer, and its activation."""
    nodes = graph.node
    convs = [i for i, n in enumerate(nodes) if n.op_type == "Conv" and "/mixer/" not in n.name]
    span = nodes[convs[0] - 1 : convs[-1] + 2]
    return [node.name for node in span if node.op_type in _OPERATORS]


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
    graph.node.insert(index, helper.make_node("Pad", [conv.input[0], "blank_channels"], ["filled"], "fill"))
    conv.input[0] = "filled"
