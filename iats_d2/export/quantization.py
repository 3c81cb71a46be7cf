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
    stream, norms, softmax and depthwise convolutions stay in float. So does an LSTM, whose int8
    results would vary with the number of threads.
    """
    graph, overrides = stage.graph, {}
    first, second = [node for node in graph.node if node.op_type == "Conv"][:2]
    if takes_bytes := first.name.startswith("/normalization/"):
        pixels, centred = _input_of(graph, first), first.output[0]
        grey = _fold_normalization(graph, first, second)
        overrides[centred] = [{"scale": np.ones((), np.float32), "zero_point": grey}]
    else:
        _fill_channel_groups(graph, first)
    add_pre_process_metadata(stage)  # PyTorch has folded the norms, which is all it would ask.
    with tempfile.TemporaryDirectory() as folder:
        quantize_dynamic(stage, path := Path(folder, "stage.onnx"), ["MatMul"], **_WEIGHTS)
        add_pre_process_metadata(stage := onnx.load(path))
        quantize_static(
            stage,
            path,
            _Feeds(feeds),
            op_types_to_quantize=_OPERATORS,
            nodes_to_quantize=_trunk(stage.graph),
            activation_type=QuantType.QUInt8,
            extra_options={"TensorQuantOverrides": overrides},
            **_WEIGHTS,
        )
        stage = onnx.load(path)
        if takes_bytes:
            _skip_quantizing(stage.graph, centred, pixels)
        return stage


def _trunk(graph: onnx.GraphProto) -> list[str]:
    """The nodes from the first convolution to the last before the mixer, and its activation."""
    nodes = graph.node
    convs = [i for i, n in enumerate(nodes) if n.op_type == "Conv" and "/mixer/" not in n.name]
    return [node.name for node in nodes[convs[0] : convs[-1] + 2] if node.op_type in _OPERATORS]


def _stored(graph: onnx.GraphProto, name: str) -> onnx.TensorProto:
    return next(each for each in graph.initializer if each.name == name)


def _input_of(graph: onnx.GraphProto, node: onnx.NodeProto) -> str:
    """The input of the node that feeds ``node``."""
    return next(each.input[0] for each in graph.node if node.input[0] in each.output)


def _fold_normalization(
    graph: onnx.GraphProto, normalization: onnx.NodeProto, conv: onnx.NodeProto
) -> np.ndarray:
    """Moves the normalisation into ``conv``, but for taking away a grey, which is returned."""
    if len(conv.input) < 3:
        zeros = np.zeros(_stored(graph, conv.input[1]).dims[0], np.float32)
        graph.initializer.append(numpy_helper.from_array(zeros, "first_bias"))
        conv.input.append("first_bias")
    stored = [_stored(graph, name) for node in (normalization, conv) for name in node.input[1:]]
    scales, shifts, weight, bias = map(numpy_helper.to_array, stored)
    scales = scales[:, :, 0, 0]
    grey = np.round((-shifts / scales.sum(1)).mean())
    folded = (
        np.einsum("oihw,ij->ojhw", weight, scales),
        bias + weight.sum((2, 3)) @ (shifts + grey * scales.sum(1)),
    )
    for tensor, values in zip(stored[1:], (grey, *folded), strict=True):
        tensor.CopyFrom(numpy_helper.from_array(np.asarray(values, np.float32), tensor.name))
    graph.initializer.remove(stored[0])
    inputs = [normalization.input[0], stored[1].name]
    normalization.CopyFrom(helper.make_node("Sub", inputs, normalization.output, "centring"))
    return np.asarray(grey, np.uint8)


def _skip_quantizing(graph: onnx.GraphProto, centred: str, pixels: str) -> None:
    """The centred pixels, once quantised, are the photo's own bytes."""
    cast = next(node for node in graph.node if pixels in node.input)
    centring = next(node for node in graph.node if centred in node.output)
    quantizing = next(node for node in graph.node if centred in node.input)
    quantizing.CopyFrom(helper.make_node("Identity", [pixels], quantizing.output))
    graph.initializer.remove(_stored(graph, centring.input[1]))
    graph.node.remove(cast)
    graph.node.remove(centring)


def _fill_channel_groups(graph: onnx.GraphProto, conv: onnx.NodeProto) -> None:
    """Give the first convolution blank channels beside R, G and B, which make it far faster."""
    stored = _stored(graph, conv.input[1])
    weight = numpy_helper.to_array(stored)
    pads = np.array([(0, 0), (0, -weight.shape[1] % _CHANNEL_GROUP), (0, 0), (0, 0)], np.int64)
    stored.CopyFrom(numpy_helper.from_array(np.pad(weight, pads), stored.name))
    graph.initializer.append(numpy_helper.from_array(pads.T.flatten(), "blank_channels"))
    padding = helper.make_node("Pad", [conv.input[0], "blank_channels"], ["filled"], "filling")
    conv.input[0] = "filled"
    graph.node.insert(list(graph.node).index(conv), padding)
