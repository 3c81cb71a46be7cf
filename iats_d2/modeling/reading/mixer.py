"""Blocks that give each column of a strip its context, in place of a BiLSTM."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_HEAD_CHANNELS = 32
_KERNEL_SIZE = 5
_EXPANSION = 3
# In nats a column: how fast the first and the last head's attention fades with distance.
_STEEPEST, _GENTLEST = 0.5, 0.03


class MixerBlock(nn.Module):
    """A convolution along the strip, self-attention and a perceptron, each with a shortcut."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.local = nn.Conv2d(
            channels, channels, (1, _KERNEL_SIZE), groups=channels, padding="same"
        )
        self.attention_norm = nn.LayerNorm(channels)
        self.queries_keys_values = nn.Linear(channels, 3 * channels)
        self.attention_output = nn.Linear(channels, channels)
        self.perceptron = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, _EXPANSION * channels),
            nn.ReLU(inplace=True),
            nn.Linear(_EXPANSION * channels, channels),
        )

    def forward(self, columns: Tensor, bias: Tensor) -> Tensor:
        """``columns`` is (N, T, C), and the attention's ``bias`` (1, heads, T, T)."""
        count, steps, _ = columns.shape
        local = self.local(columns[:, None].permute(0, 3, 1, 2))
        columns = columns + local.permute(0, 2, 3, 1).flatten(1, 2)
        projected = self.queries_keys_values(self.attention_norm(columns))
        queries, keys, values = (
            projected.view(count, steps, 3 * self.heads, -1).transpose(1, 2).chunk(3, 1)
        )
        attended = F.scaled_dot_product_attention(queries, keys, values, bias.to(queries.dtype))
        columns = columns + self.attention_output(attended.transpose(1, 2).flatten(2))
        return columns + self.perceptron(columns)


class ColumnMixer(nn.Module):
    """
    Attention fades with distance and knows no positions, so a line that is longer than any in
    training reads as its parts would.
    """

    slopes: Tensor

    def __init__(self, channels: int, depth: int) -> None:
        super().__init__()
        heads = max(channels // _HEAD_CHANNELS, 1)
        self.blocks = nn.ModuleList(MixerBlock(channels, heads) for _ in range(depth))
        slopes = _STEEPEST * (_GENTLEST / _STEEPEST) ** torch.linspace(0, 1, heads)
        self.register_buffer("slopes", slopes.view(1, -1, 1, 1), persistent=False)

    def forward(self, columns: Tensor) -> Tensor:
        steps = torch.arange(columns.shape[1], device=columns.device)
        bias = (-self.slopes * (steps[:, None] - steps).abs()).contiguous()
        for block in self.blocks:
            columns = block(columns, bias)
        return columns
