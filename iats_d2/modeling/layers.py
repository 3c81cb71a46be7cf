from torch import Tensor, nn


def conv_norm_relu(
    in_channels: int,
    out_channels: int,
    kernel_size: int = 3,
    stride: int | tuple[int, int] = 1,
    dilation: int = 1,
) -> nn.Sequential:
    padding = dilation * (kernel_size // 2)
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
    )


def zero_initialized(layer: nn.Module) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def idle_loss(module: nn.Module) -> Tensor:
    """A zero that depends on every parameter, so that DDP goes on when a batch has no words."""
    first, *others = (parameter.sum() for parameter in module.parameters())
    return sum(others, first) * 0
