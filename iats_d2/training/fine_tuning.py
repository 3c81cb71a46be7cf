"""Keeps what the starting model knew while it learns a user's labels."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.engine import HookBase
from torch import nn

from ..characters import UNKNOWN_CHARACTER
from ..data.known_text import Knowledge
from ..data.synth import Generator
from ..errors import InputError
from ..model_file import SHIPPED_NAME, SUFFIX, ModelFile, is_model_file
from ..modeling.loading import load_model
from ..pipeline.ocr import OCR
from ..reader_config import stored_model
from .preflight import are_lines, training_texts

_logger = logging.getLogger("detectron2")
_SAMPLED_TEXTS, _SAMPLED_LENGTH = 5000, 24
# With a larger share of untrained weights, a model has nothing to keep.
_MAX_NEW_WEIGHTS = 0.1


def starts_from_spotter(cfg: CfgNode) -> bool:
    """Whether a run of a whole IATS starts from a model file that finds and reads text."""
    model = cfg.MODEL
    return (
        model.META_ARCHITECTURE == "IATS"
        and is_model_file(model.WEIGHTS)
        and all(
            each.IATS.DETECT and each.IATS.READ for each in (model, stored_model(model.WEIGHTS))
        )
    )


def _load(path: str, detect_only: bool = False) -> OCR:
    weights = None if path == SHIPPED_NAME else path
    return OCR(weights, threads=1, device="cpu", detect_only=detect_only)


def why_nothing_is_kept(cfg: CfgNode, model: nn.Module) -> str | None:
    """None if ``model`` starts as a trained one, with all its characters and nearly its weights."""
    if not starts_from_spotter(cfg):
        return f"it does not start from a {SUFFIX} file of a whole IATS"
    start = ModelFile.read(cfg.MODEL.WEIGHTS)
    if not set(start.charset) <= set(cfg.MODEL.READER.CHARSET):
        return "its charset drops characters"
    stored = {name: each.shape for name, each in start.tensors.items()}
    weights = dict(model.named_parameters())
    new = sum(each.numel() for name, each in weights.items() if stored.get(name) != each.shape)
    total = sum(each.numel() for each in weights.values())
    return None if new < _MAX_NEW_WEIGHTS * total else f"{new / total:.0%} of its weights are new"


def knowledge_to_keep(cfg: CfgNode) -> Knowledge | None:
    if not (cfg.SOLVER.KEEP_KNOWLEDGE and starts_from_spotter(cfg)):
        return None
    ocr, detector = _load(cfg.MODEL.WEIGHTS), _load(cfg.MODEL.WEIGHTS, detect_only=True)
    same_unit = ocr.settings.split_at_spaces == cfg.MODEL.IATS.SPLIT_AT_SPACES
    if are_lines(training_texts(cfg)):
        _logger.info("No generated scenes are replayed, as their labels are words and not lines.")
    elif not can_draw(cfg.MODEL.READER.CHARSET, cfg.SYNTH.FONTS):
        _logger.warning("No generated scenes are replayed: set SYNTH.FONTS to fonts of the script.")
    else:
        return Knowledge(ocr, detector, familiar_words(cfg.MODEL.WEIGHTS), same_unit)
    return Knowledge(ocr, detector, [], same_unit, replay=False)


def can_draw(charset: str, fonts: Sequence[str] = ()) -> bool:
    """Whether the generator can write anything in ``charset``. Its own fonts lack most scripts."""
    generator = Generator(fonts, charset=charset)
    try:
        generator.scene(np.random.default_rng(0), (64, 64))
    except InputError:
        return False
    return True


def familiar_words(weights: str, seed: int = 0) -> list[str]:
    """Words that a model file's spelling model makes up, if it has one."""
    reader = load_model(weights)[0].reader
    if reader.recognizer.spelling is None:
        return []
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
        return cls([n for n in norms if keeping or (n.affine and not n.weight.requires_grad)])

    def before_step(self) -> None:
        for norm in self.norms:
            norm.eval()
