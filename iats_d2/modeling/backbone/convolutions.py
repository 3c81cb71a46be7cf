"""Replacements for a pretrained network's convolutions, which keep its weights and their names."""

import torch
from torch import Tensor, nn
from torchvision.ops import deform_conv2d

from ..layers import zero_initialized


class Float32Conv(nn.Conv2d):
    """
    Stays in float32 under CPU autocast. In bfloat16, a depthwise convolution's backward is many
    times slower there, and a deformable one is missing.
    """

    def __init__(self, conv: nn.Conv2d) -> None:
        geometry = ("kernel_size", "stride", "padding", "dilation", "groups")
        super().__init__(
            conv.in_channels, conv.out_channels, **{name: getattr(conv, name) for name in geometry}
        )
        self.weight, self.bias = conv.weight, conv.bias

    def forward(self, x: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return self.convolve(x)
        with torch.autocast("cpu", enabled=False):
            return self.convolve(x.float()).to(x.dtype)

    def convolve(self, x: Tensor) -> Tensor:
        return super().forward(x)


class DeformableConv(Float32Conv):
    """DCN on torchvision's operator, since Detectron2's cannot train on a CPU."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__(conv)
        taps = conv.weight[0, 0].numel()
        self.offset = zero_initialized(
            nn.Conv2d(conv.in_channels, 2 * taps, 3, self.stride, self.padding, self.dilation)  # type: ignore[arg-type]
        )

    def convolve(self, x: Tensor) -> Tensor:
        offsets = self.offset(x)
        return deform_conv2d(
            x, offsets, self.weight, self.bias, self.stride, self.padding, self.dilation
        )
