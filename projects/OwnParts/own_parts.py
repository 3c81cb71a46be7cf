"""A sampler and a recogniser of one's own. Importing this module registers them."""

from typing import Any

from detectron2.config import CfgNode, configurable
from torch import Tensor, nn

from iats_d2.modeling import TEXT_RECOGNIZER_REGISTRY, TEXT_SAMPLER_REGISTRY, CTCRecognizer, Sampler
from iats_d2.structures import TextBoundaries


def add_config(cfg: CfgNode) -> None:
    # The steps of the strip that ContextCTC's own layer sees at once.
    cfg.MODEL.READER.CONTEXT = 5


@TEXT_SAMPLER_REGISTRY.register()
class Quadrilateral(Sampler):
    """Samples between a word's four corners, for text that is never curved, such as plates."""

    def grid(self, boundaries: TextBoundaries, size: tuple[int, int]) -> Tensor:
        down, along = self.shares(size, boundaries.device)
        first, second, third, fourth = boundaries.corners()[:, None, None].unbind(3)
        return first.lerp(second, along).lerp(fourth.lerp(third, along), down)


@TEXT_RECOGNIZER_REGISTRY.register()
class ContextCTC(CTCRecognizer):
    """One more convolution along the strip. It starts at 0, so stored weights read as they did."""

    @configurable
    def __init__(self, *, context: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.context = nn.Conv1d(self.hidden_size, self.hidden_size, context, padding="same")
        for parameter in self.context.parameters():
            nn.init.zeros_(parameter)

    @classmethod
    def from_config(cls, cfg: CfgNode, in_channels: int) -> dict[str, Any]:
        return super().from_config(cfg, in_channels) | {"context": cfg.MODEL.READER.CONTEXT}

    def forward(self, strips: Tensor) -> Tensor:
        sequences = super().forward(strips)
        return sequences + self.context(sequences.mT).mT
