"""What a config leaves to its weights: the reader's charset and architecture."""

import json
import unicodedata

from detectron2.config import CfgNode

from .characters import LATIN, PRINTABLE_ASCII, UNKNOWN_CHARACTER
from .config import plugin_defaults
from .model_file import SHIPPED_NAME, is_model_file, is_shipped, read_header
from .stock_checkpoints import checkpoint_charset
from .stored_config import config_of

# In a config, the shipped model's charset.
LATIN_NAME = "iats://latin"
# The settings that a reader's weights belong with.
_STORED_KEYS = {
    "READER": (
        "SOURCE",
        "RECOGNIZER",
        "HEIGHT",
        "WIDTHS",
        "MARGIN",
        "CONVS",
        "HIDDEN_SIZE",
        "MIXER_BLOCKS",
        "MAX_LENGTH",
        "SPELLING_WEIGHT",
        "CALIBRATION",
        "ORDER_WEIGHTS",
    ),
    "DSM": ("CHANNELS", "STRIDE", "SCALE"),
}


def with_stored_reader(cfg: CfgNode) -> CfgNode:
    """
    A copy of ``cfg`` that describes the reader which its weights hold. Keys that the user has
    changed stay. It reads only the files' headers, and changes nothing when it is applied again.
    """
    cfg = cfg.clone()
    model, reader = cfg.MODEL, cfg.MODEL.READER
    if reader.WEIGHTS:
        _replace(model, plugin_defaults().MODEL, stored_model(reader.WEIGHTS))
    elif is_model_file(model.WEIGHTS):
        stored = stored_model(model.WEIGHTS)
        if stored.IATS.READ and stored.READER.SOURCE == reader.SOURCE:
            _replace(model, stored_model(SHIPPED_NAME), stored)
    if reader.CHARSET == PRINTABLE_ASCII:
        start = "" if keeps_own_reader(cfg, model.WEIGHTS) else model.WEIGHTS
        reader["CHARSET"] = _charset_in(start) or _charset_in(reader.WEIGHTS) or PRINTABLE_ASCII
    elif reader.CHARSET == LATIN_NAME:
        reader["CHARSET"] = LATIN + UNKNOWN_CHARACTER
    reader["CHARSET"] = unicodedata.normalize("NFC", reader.CHARSET)
    return cfg


def keeps_own_reader(cfg: CfgNode, path: str) -> bool:
    """The user's MODEL.READER.WEIGHTS give way to a model that they trained, but not to ours."""
    return bool(cfg.MODEL.READER.WEIGHTS) and is_shipped(path)


def stored_model(path: str) -> CfgNode:
    """A model file's ``MODEL`` keys, with the defaults of any that came after it was written."""
    return config_of(*read_header(path)).MODEL


def _charset_in(path: str) -> str | None:
    if not is_model_file(path):
        return checkpoint_charset(path)
    stored = stored_model(path)
    return stored.READER.CHARSET if stored.IATS.READ else None


def _replace(model: CfgNode, usual: CfgNode, stored: CfgNode) -> None:
    """Gives each key that still has its ``usual`` value the ``stored`` one."""
    for group, keys in _STORED_KEYS.items():
        for key in keys:
            # Tuples come back from a model file as lists.
            if json.dumps(model[group][key]) == json.dumps(usual[group][key]):
                model[group][key] = stored[group][key]
