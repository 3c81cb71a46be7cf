"""
Writes a model as ONNX: each of its networks becomes an unconnected part of one graph, whose names
all start with the module's path. The geometry between them has no weights, and stays in Python.
"""

import io
import json
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import onnx
import torch
from detectron2.config import CfgNode
from torch import Tensor, nn

from ..errors import InputError
from ..model_file import make_metadata
from ..modeling import IATS
from ..modeling.reading.recognizers import CTCRecognizer
from .configs import stored_settings
from .exported import LARGE_NETWORKS
from .quantization import quantized, typical_inputs

_OPSET = 17
_WORDS = {0: "words"}
_STEPS = {0: "words", 1: "steps"}


class Network(NamedTuple):
    path: str
    module: nn.Module
    # For each input, an example and the names of its dynamic axes.
    inputs: dict[str, tuple[Tensor, dict[int, str]]]
    outputs: tuple[str, ...]


class DetectionFeatures(nn.Module):
    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, images: Tensor) -> Tensor:
        return self.backbone(images)["detection"]


def export(model: nn.Module, cfg: CfgNode, int8: bool = False) -> bytes:
    """``model`` is on the CPU, and was built from ``cfg``."""
    if not isinstance(model, IATS) or model.backbone is None or not _has_plain_networks(model, cfg):
        raise InputError(
            "only IATS models with a detector, a CTC reader of pixels and no deformable "
            "convolutions can be exported, such as the shipped one and its fine-tunings"
        )
    graphs = {network.path: _graph_of(network) for network in _networks(model, cfg)}
    if int8:
        for path, inputs in typical_inputs(model, cfg, graphs.keys() & LARGE_NETWORKS).items():
            graphs[path] = quantized(graphs[path], inputs)
    whole, *parts = (onnx.compose.add_prefix(graph, f"{path}/") for path, graph in graphs.items())
    for part in parts:
        whole.graph.MergeFrom(part.graph)
    preprocessing = {
        "channels": cfg.INPUT.FORMAT,
        "mean": cfg.MODEL.PIXEL_MEAN,
        "std": cfg.MODEL.PIXEL_STD,
        "short_side": cfg.INPUT.MIN_SIZE_TEST,
        "max_long_side": cfg.INPUT.MAX_SIZE_TEST,
        "max_upscale": cfg.INPUT.TEXT.MAX_UPSCALE,
        "size_divisibility": model.backbone.size_divisibility,
        "feature_stride": model.backbone.output_shape()["detection"].stride,
    }
    metadata = make_metadata(stored_settings(cfg), cfg.MODEL.READER.CHARSET)
    onnx.helper.set_model_props(whole, metadata | {"preprocessing": json.dumps(preprocessing)})
    return whole.SerializeToString()


def _has_plain_networks(model: IATS, cfg: CfgNode) -> bool:
    reader = model.reader
    return not cfg.MODEL.TIMM.DEFORMABLE_STAGES and (
        reader is None
        or (
            reader.reads_pixels
            and not reader.characters
            and type(reader.recognizer) is CTCRecognizer
        )
    )


def _networks(model: IATS, cfg: CfgNode) -> Iterator[Network]:
    assert model.backbone is not None and model.detector is not None
    refiner, reader = model.detector.refiner, cfg.MODEL.READER
    channels = cfg.MODEL.FUSION.DETECTION_CHANNELS
    visual = channels + model.detector.ibm.out_channels
    maps = {0: "photos", 2: "rows", 3: "columns"}
    images = torch.rand(2, 3, 64, 96), {0: "photos", 2: "height", 3: "width"}
    yield Network("backbone", DetectionFeatures(model.backbone), {"images": images}, ("features",))

    strips = {0: "words", 3: "strip_width"}
    sequences = torch.rand(2, 8, reader.HIDDEN_SIZE), _STEPS
    rows = reader.HEIGHT
    signatures: dict[str, tuple[Any, ...]] = {
        "detector.ibm.head": ({"features": (torch.rand(2, channels, 16, 24), maps)}, "logits"),
        "detector.refiner.rem": (
            {
                "contours": (torch.rand(2, refiner.contour_points, 2), _WORDS),
                "visual": (torch.rand(2, refiner.contour_points, visual), _WORDS),
            },
            "logits",
        ),
        "detector.refiner.brm.step": (
            {"points": (torch.rand(2, refiner.num_points, refiner.brm.step.in_channels), _WORDS)},
            "steps",
        ),
        "reader.sampler.offset_head": (
            {"strips": (torch.rand(2, 3, rows // cfg.MODEL.DSM.STRIDE, 16), strips)},
            "offsets",
        ),
        "reader.recognizer.encoder": (
            {"strips": (torch.rand(2, 3, rows, 64), strips)},
            "sequences",
        ),
        "reader.recognizer.classifier": ({"sequences": sequences}, "logits"),
        "reader.recognizer.spelling": (
            {"classes": (torch.ones(2, 5, dtype=torch.long), {0: "words", 1: "characters"})},
            "surprises",
        ),
        "reader.pose": ({"sequences": sequences}, "views", "layouts"),
    }
    modules = dict(model.named_modules())
    for path, (inputs, *outputs) in signatures.items():
        if path in modules:
            yield Network(path, modules[path], inputs, tuple(outputs))


def _graph_of(network: Network) -> onnx.ModelProto:
    file = io.BytesIO()
    # With gradients on, transformers keep off their fused path, which has no ONNX form.
    with warnings.catch_warnings(), torch.enable_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.module.eval(),
            tuple(example for example, _ in network.inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(network.inputs),
            output_names=list(network.outputs),
            dynamic_axes={name: axes for name, (_, axes) in network.inputs.items()},
            opset_version=_OPSET,
            dynamo=False,  # That exporter takes ten times as long, and fixes an LSTM's length.
        )
    return onnx.load_from_string(file.getvalue())
