"""Importing this module loads the compiled library and adds its fake kernels and gradient.

The operators import it when they are called. Python runs an import once, under a lock, and
``torch.compile`` follows one without a graph break.
"""

from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

_REMEDY = "Run `pip install --no-build-isolation -e .` in the source folder of iats_d2."


def _load() -> Any:
    spec = find_spec("._C", __package__)
    if spec is None:
        raise ImportError(f"The native operators are not built. {_REMEDY}")
    try:
        torch.ops.load_library(spec.origin)
    except OSError as error:
        raise ImportError(
            f"The native operators do not load with PyTorch {torch.__version__}. {_REMEDY}"
        ) from error
    return torch.ops.iats_d2


operators = _load()


def _empty_maps(like: Tensor, shape: tuple[int, ...]) -> Tensor:
    return torch.empty(
        shape, dtype=like.dtype, device=like.device, memory_format=torch.channels_last
    )


@torch.library.register_fake("iats_d2::rotated_iou")
def _fake_iou(a: Tensor, b: Tensor, max_angle: float) -> Tensor:
    dtype = torch.float64 if torch.float64 in (a.dtype, b.dtype) else torch.float32
    return a.new_empty((a.shape[0], b.shape[0]), dtype=dtype)


@torch.library.register_fake("iats_d2::inclined_nms")
def _fake_nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    aligned_iou_threshold: float,
    max_angle: float,
) -> Tensor:
    return boxes.new_empty((torch.library.get_ctx().new_dynamic_size(),), dtype=torch.int64)


@torch.library.register_fake("iats_d2::rotated_roi_pool")
def _fake_pool(
    input: Tensor, rois: Tensor, rows: int, columns: int, spatial_scale: float
) -> tuple[Tensor, Tensor]:
    pooled = _empty_maps(input, (rois.shape[0], input.shape[1], rows, columns))
    return pooled, torch.empty_like(pooled, dtype=torch.int32)


@torch.library.register_fake("iats_d2::_rotated_roi_pool_backward")
def _fake_pool_backward(
    grad: Tensor, winners: Tensor, images: int, height: int, width: int
) -> Tensor:
    return _empty_maps(grad, (images, grad.shape[1], height, width))


def _save_winners(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.input_shape = inputs[0].shape
    ctx.save_for_backward(output[1])


@once_differentiable
def _pool_backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    (winners,) = ctx.saved_tensors
    images, _, height, width = ctx.input_shape
    grad_input = operators._rotated_roi_pool_backward(grad, winners, images, height, width)
    return grad_input, None, None, None, None


torch.library.register_autograd(
    "iats_d2::rotated_roi_pool", _pool_backward, setup_context=_save_winners
)
