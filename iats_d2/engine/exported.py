"""Runs an exported model: the same ``IATS``, with ONNX Runtime in the place of each network."""

import json
from collections import defaultdict
from typing import Any

import cv2
import onnx
import onnxruntime
import torch
from detectron2.config import CfgNode
from detectron2.layers import ShapeSpec
from detectron2.modeling import Backbone
from google.protobuf.message import DecodeError
from torch import Tensor, nn

from ..errors import InputError
from ..files import StrPath
from ..model_file import parse_metadata
from ..modeling import IATS
from .configs import config_of
from .cores import own_cores

# These get threads and int8. The other networks are too small to be worth either.
LARGE_NETWORKS = ("backbone", "detector.ibm.head", "reader.recognizer.encoder")


def _session(model: onnx.ModelProto, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Sizes change from call to call, and idle threads must leave the cores to the next network.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


class OnnxNetwork(nn.Module):
    def __init__(self, model: onnx.ModelProto, threads: int) -> None:
        super().__init__()
        # A session's threads are fixed, and would slow photos that each have but one core.
        self.narrow = _session(model, 1)
        self.wide = _session(model, threads) if threads > 1 else self.narrow
        self.input_names = [each.name for each in self.narrow.get_inputs()]

    def forward(self, *inputs: Tensor) -> Any:
        session = self.narrow if own_cores.get() == 1 else self.wide
        arrays = (each.contiguous().numpy() for each in inputs)
        outputs = session.run(None, dict(zip(self.input_names, arrays, strict=True)))
        return (
            tuple(map(torch.from_numpy, outputs)) if outputs[1:] else torch.from_numpy(outputs[0])
        )


class OnnxBackbone(Backbone):
    def __init__(self, network: OnnxNetwork, shape: ShapeSpec, size_divisibility: int) -> None:
        super().__init__()
        self.network = network
        self._shape = shape
        self._size_divisibility = size_divisibility

    @property
    def size_divisibility(self) -> int:
        return self._size_divisibility

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return {"detection": self.network(images)}

    def output_shape(self) -> dict[str, ShapeSpec]:
        return {"detection": self._shape}


def model_of(content: bytes, path: StrPath) -> tuple[IATS, CfgNode]:
    """The model in what ``export`` gave. ``path`` names it in errors."""
    try:
        whole = onnx.load_from_string(content)
    except DecodeError as error:
        raise InputError(f"{path}: not a whole ONNX file") from error
    metadata = {each.key: each.value for each in whole.metadata_props}
    cfg = config_of(*parse_metadata(path, metadata))
    cfg.MODEL.DEVICE = "cpu"
    # OpenCV's idle threads would spin on the cores that the networks need, for 200 ms a call.
    cv2.setNumThreads(1)
    networks = {
        name: OnnxNetwork(part, torch.get_num_threads() if name in LARGE_NETWORKS else 1)
        for name, part in _parts(whole).items()
    }
    told = json.loads(metadata["preprocessing"])
    shape = ShapeSpec(channels=cfg.MODEL.FUSION.DETECTION_CHANNELS, stride=told["feature_stride"])
    backbone = OnnxBackbone(networks.pop("backbone"), shape, told["size_divisibility"])
    model = IATS(cfg, backbone=backbone)
    for name, network in networks.items():
        parent, _, child = name.rpartition(".")
        setattr(model.get_submodule(parent), child, network)
    if untrained := [name for name, _ in model.named_parameters()]:
        raise InputError(f"{path}: has no network for {untrained[0]}")
    return model.eval(), cfg


def _parts(whole: onnx.ModelProto) -> dict[str, onnx.ModelProto]:
    parts: dict[str, onnx.ModelProto] = defaultdict(
        lambda: onnx.ModelProto(ir_version=whole.ir_version, opset_import=whole.opset_import)
    )
    for field in ("node", "initializer", "input", "output"):
        for entry in getattr(whole.graph, field):
            name = entry.output[0] if field == "node" else entry.name
            getattr(parts[name.partition("/")[0]].graph, field).append(entry)
    return parts
