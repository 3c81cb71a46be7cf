"""The pipeline's stages as PyTorch modules of tensors alone, and as ONNX models."""

import io
import warnings
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from ..structures import FeatureMap

_OPSET = 17
_WORDS = {0: "words"}


class Detect(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.backbone, self.ibm = model.backbone, model.detector.ibm
        # As a convolution, which int8 folds into the backbone's first.
        self.normalization = nn.Conv2d(4, 3, 1)
        order = [2, 1, 0] if model.input_format == "BGR" else [0, 1, 2]
        weight = torch.eye(4)[order, :, None, None] / model.pixel_std[:, None]
        bias = -(model.pixel_mean / model.pixel_std).flatten()
        self.normalization.load_state_dict({"weight": weight, "bias": bias})

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        features = self.backbone(self.normalization(image.permute(0, 3, 1, 2).float()))["detection"]
        return features, self.ibm.priors(self.ibm(features))


class Refine(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.detector, self.stride = model.detector, model.feature_stride

    def forward(self, features: Tensor, priors: Tensor, size: Any, contours: Tensor) -> Tensor:
        image_index = torch.zeros_like(contours[:, 0, 0], dtype=torch.long)
        return self.detector(FeatureMap(features, size, self.stride), priors, image_index, contours)


class Read(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.recognizer, self.pose = model.reader.recognizer, model.reader.pose

    def forward(self, strips: Tensor) -> tuple[Tensor, ...]:
        sequences = self.recognizer(strips.float())
        return self.recognizer.log_probabilities(sequences), *self.pose(sequences)


def stages_of(model: Any) -> dict[str, onnx.ModelProto]:
    """``model`` is an ``IATS`` on the CPU."""
    image = torch.zeros(1, 64, 96, 4, dtype=torch.uint8)
    with torch.no_grad():
        features, priors = Detect(model).eval()(image)
    contours = 60 * torch.rand(3, model.settings.contours.num_points, 2)
    stages = {
        "detect": _traced(
            Detect(model), {"image": (image, {1: "height", 2: "width"})}, "features", "priors"
        ),
        "refine": _traced(
            Refine(model),
            {
                "features": (features, {2: "rows", 3: "columns"}),
                "priors": (priors, {2: "prior_rows", 3: "prior_columns"}),
                "size": (torch.tensor([image.shape[1:3]]), {}),
                "contours": (contours, _WORDS),
            },
            "boundaries",
        ),
    }
    if model.reader is not None:
        strips = torch.zeros(2, 3, model.reader.height, 64, dtype=torch.uint8)
        outputs = "log_probabilities", "view_logits", "layout_logits"
        stages["read"] = _traced(Read(model), {"strips": (strips, _WORDS | {3: "width"})}, *outputs)
        if (spelling := model.reader.recognizer.spelling) is not None:
            classes = torch.ones(2, 5, dtype=torch.long), _WORDS | {1: "characters"}
            stages["spell"] = _traced(spelling, {"classes": classes}, "costs")
    return stages


def _traced(
    module: nn.Module, inputs: dict[str, tuple[Tensor, dict[int, str]]], *outputs: str
) -> onnx.ModelProto:
    """``inputs`` holds an example of each, and the names of its dynamic axes."""
    file = io.BytesIO()
    # With gradients on, transformers keep off their fused path, which has no ONNX form.
    with warnings.catch_warnings(), torch.enable_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(example for example, _ in inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
            opset_version=_OPSET,
            dynamo=False,  # That exporter takes ten times as long, and fixes an LSTM's length.
        )
    return onnx.load_from_string(file.getvalue())
