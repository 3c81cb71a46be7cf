"""Keeps what the starting model knew while it learns a user's labels."""

from collections.abc import Sequence

import torch
from detectron2.config import CfgNode
from detectron2.engine import HookBase
from torch import nn

from ..characters import UNKNOWN_CHARACTER
from ..data.known_text import Knowledge
from ..model_file import SHIPPED_NAME, ModelFile, is_model_file
from ..modeling.reading import Reader
from ..pipeline.ocr import OCR

_SAMPLED_TEXTS, _SAMPLED_LENGTH = 5000, 24
# With a larger share of untrained weights, a model has nothing to keep.
_MAX_NEW_WEIGHTS = 0.1


def starting_model(cfg: CfgNode) -> OCR | None:
    """The model that a run of a whole IATS starts from, if that finds and reads text."""
    path, iats = cfg.MODEL.WEIGHTS, cfg.MODEL.IATS
    if cfg.MODEL.META_ARCHITECTURE != "IATS" or not (iats.DETECT and iats.READ):
        return None
    if not is_model_file(path):
        return None
    ocr = OCR(None if path == SHIPPED_NAME else path, threads=1, device="cpu")
    return ocr if ocr.settings.detects and ocr.settings.reads else None


def can_keep_knowledge(cfg: CfgNode, model: nn.Module) -> bool:
    """Whether ``model`` starts as a trained one, with all its characters and nearly its weights."""
    start = starting_model(cfg)
    if start is None or not set(start.settings.charset) <= set(cfg.MODEL.READER.CHARSET):
        return False
    stored = {name: each.shape for name, each in ModelFile.read(cfg.MODEL.WEIGHTS).tensors.items()}
    weights = dict(model.named_parameters())
    new = sum(each.numel() for name, each in weights.items() if stored.get(name) != each.shape)
    return new < _MAX_NEW_WEIGHTS * sum(each.numel() for each in weights.values())


def knowledge_to_keep(cfg: CfgNode) -> Knowledge | None:
    if not cfg.SOLVER.KEEP_KNOWLEDGE or (ocr := starting_model(cfg)) is None:
        return None
    same_unit = ocr.settings.split_at_spaces == cfg.MODEL.IATS.SPLIT_AT_SPACES
    return Knowledge(ocr, familiar_words(cfg.MODEL.WEIGHTS), same_unit)


def familiar_words(weights: str, seed: int = 0) -> list[str]:
    """Words that a model file's spelling model makes up, if it has one."""
    if not any(".spelling." in name for name in ModelFile.read(weights).tensors):
        return []
    reader = Reader.from_model_file(weights)
    assert reader.recognizer.spelling is not None
    generator = torch.Generator().manual_seed(seed)
    classes = reader.recognizer.spelling.sample(_SAMPLED_TEXTS, _SAMPLED_LENGTH, generator)
    words = " ".join(reader.charset.decode(classes)).split()
    return [word for word in words if word.isalpha() and UNKNOWN_CHARACTER not in word]


class FreezeNorms(HookBase):
    """Keeps the statistics of some batch norms, which evaluation puts back into training mode."""

    def __init__(self, norms: Sequence[nn.Module]) -> None:
        self.norms = norms

    @classmethod
    def of(cls, model: nn.Module, cfg: CfgNode) -> "FreezeNorms":
        """All of a model that is to keep its knowledge, or else those of its frozen modules."""
        norms = [each for each in model.modules() if isinstance(each, nn.BatchNorm2d)]
        keeping = cfg.SOLVER.KEEP_KNOWLEDGE
        return cls(
            [n for n in norms if keeping or not any(p.requires_grad for p in n.parameters())]
        )

    def before_step(self) -> None:
        for norm in self.norms:
            norm.eval()
