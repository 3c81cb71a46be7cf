"""What a run settles about its data before step 0."""

import logging
from collections.abc import Sequence

from detectron2.config import CfgNode
from detectron2.utils import comm

from ..data.catalog import load_labels
from ..data.checks import check_dataset, is_right_to_left
from ..data.coco import words_of
from ..errors import InputError
from ..structures import PRINTABLE_ASCII, UNKNOWN_CHARACTER
from .configs import resolved

_logger = logging.getLogger("detectron2")
_MAX_LOGGED = 20
# Where more of the labels hold a space, they are lines and not words.
_LINE_SHARE = 0.05


def check_datasets(cfg: CfgNode) -> None:
    """The checks of ``iats data check``, on one rank for all."""
    names = dict.fromkeys(
        [*cfg.DATASETS.TRAIN, *cfg.DATASETS.TEST] if comm.is_main_process() else []
    )
    problems = comm.all_gather([problem for name in names for problem in check_dataset(name)])[0]
    for problem in problems[:_MAX_LOGGED]:
        _logger.warning("%s", problem)
    if len(problems) > _MAX_LOGGED:
        _logger.warning("`iats data check` lists %d more.", len(problems) - _MAX_LOGGED)
    if errors := [problem.message for problem in problems if problem.is_error]:
        more = f" (`iats data check` lists all {len(errors)} errors)" if len(errors) > 1 else ""
        raise InputError(errors[0] + more)


def fitted_to_labels(cfg: CfgNode) -> CfgNode:
    """``resolved(cfg)``, with the alphabet and the unit of text that its training labels use."""
    wanted = cfg.MODEL.READER.CHARSET
    cfg = resolved(cfg)
    if not cfg.MODEL.IATS.READ:
        return cfg
    texts = training_texts(cfg)
    if cfg.MODEL.IATS.SPLIT_AT_SPACES and are_lines(texts):
        cfg.MODEL.IATS["SPLIT_AT_SPACES"] = False
        _logger.info("The labels hold lines of several words, which the model will keep whole.")

    reader, used = cfg.MODEL.READER, set("".join(texts))
    if any(map(is_right_to_left, used)):
        _logger.warning("Right-to-left scripts are not supported: they train only the detector.")
    new = "".join(sorted(filter(_can_be_learnt, used.difference(reader.CHARSET))))
    if new and (not wanted or (wanted == PRINTABLE_ASCII and reader.EXTEND_CHARSET)):
        reader["CHARSET"] += new
        _logger.info("Added the data's characters to the charset: %s", new)
    elif new:
        _logger.warning("Words with these characters will train only the detector: %s", new)
    return cfg


def training_texts(cfg: CfgNode) -> list[str]:
    records = (record for name in cfg.DATASETS.TRAIN for record in load_labels(name))
    return [word["text"] for record in records for word in words_of(record) if word["text"]]


def are_lines(texts: Sequence[str]) -> bool:
    return sum(" " in text for text in texts) > _LINE_SHARE * len(texts)


def _can_be_learnt(character: str) -> bool:
    return (
        character.isprintable()
        and character != UNKNOWN_CHARACTER
        and not is_right_to_left(character)
    )
