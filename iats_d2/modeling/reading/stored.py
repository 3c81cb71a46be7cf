"""Starting a reader from the one in a model file."""

import json

from detectron2.config import CfgNode
from torch import Tensor, nn

from ...characters import LOOK_ALIKES, PRINTABLE_ASCII, UNKNOWN_CHARACTER
from ...config import plugin_defaults
from ...errors import InputError
from ...files import StrPath
from ...model_file import SHIPPED_NAME, SUFFIX, ModelFile

# A reader's tensors that have a row for each class.
_PER_CLASS = (
    "classifier.weight",
    "classifier.bias",
    "recognizer.embedding.weight",
    "spelling.embedding.weight",
)
# The settings that a reader's weights belong with.
_STORED_KEYS = {
    "READER": (
        "CHARSET",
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
# These hold no weights that the rest of a reader depends on.
_OPTIONAL_PARTS = ("sampler.", "characters.")


def with_stored_reader(cfg: CfgNode) -> CfgNode:
    """``cfg``, with the architecture in ``MODEL.READER.WEIGHTS`` in place of the default one."""
    if not cfg.MODEL.READER.WEIGHTS:
        return cfg
    return _replaced(
        cfg, plugin_defaults().MODEL, _settings(ModelFile.read(cfg.MODEL.READER.WEIGHTS))
    )


def with_starting_reader(cfg: CfgNode) -> CfgNode:
    """
    ``cfg``, with the charset of the model file in ``MODEL.WEIGHTS`` in place of the default one,
    and with its reader's architecture in place of the shipped reader's.
    """
    path = cfg.MODEL.WEIGHTS
    if path != SHIPPED_NAME and not path.endswith(SUFFIX):
        return cfg
    model_file, cfg = ModelFile.read(path), cfg.clone()
    if cfg.MODEL.READER.CHARSET == PRINTABLE_ASCII:
        cfg.MODEL.READER["CHARSET"] = model_file.charset
    stored = _settings(model_file)
    alike = stored.IATS.READ and stored.READER.SOURCE == cfg.MODEL.READER.SOURCE
    if cfg.MODEL.READER.WEIGHTS or not alike:
        return cfg
    stored.READER.CHARSET = cfg.MODEL.READER.CHARSET
    return _replaced(cfg, _settings(ModelFile.read(SHIPPED_NAME)), stored)


def _settings(model_file: ModelFile) -> CfgNode:
    """Its ``MODEL`` keys, with the defaults of any that came after it was written."""
    cfg = plugin_defaults()
    cfg.merge_from_other_cfg(CfgNode(model_file.config))
    cfg.MODEL.READER.CHARSET = model_file.charset
    return cfg.MODEL


def _replaced(cfg: CfgNode, usual: CfgNode, stored: CfgNode) -> CfgNode:
    """``cfg``, with the ``stored`` reader's value for each key that still has its ``usual`` one."""
    cfg = cfg.clone()
    for group, keys in _STORED_KEYS.items():
        for key in keys:
            # Tuples come back from a model file as lists.
            if json.dumps(cfg.MODEL[group][key]) == json.dumps(usual[group][key]):
                cfg.MODEL[group][key] = stored[group][key]
    return cfg


def load_stored_reader(reader: nn.Module, charset: str, path: StrPath) -> None:
    model_file = ModelFile.read(path)
    state = reader.state_dict()
    tensors = {name.partition("reader.")[2]: tensor for name, tensor in model_file.tensors.items()}
    for part in ("weight", "bias"):
        if (known := tensors.get(f"recognizer.classifier.{part}")) is not None:
            tensors.setdefault(f"characters.step_classifier.{part}", known)
    tensors = match_classes(tensors, model_file.charset, state, charset)
    fitting = {n: t for n, t in tensors.items() if n in state and t.shape == state[n].shape}
    if any(not name.startswith(_OPTIONAL_PARTS) for name in state.keys() - fitting.keys()):
        raise InputError(f"{path}: holds no reader like the one in MODEL.READER")
    reader.load_state_dict(fitting, strict=False)


def match_classes(
    tensors: dict[str, Tensor], stored_charset: str, state: dict[str, Tensor], charset: str
) -> dict[str, Tensor]:
    """
    ``tensors`` with their classes in ``charset``'s order. A new character starts as the Latin
    letter that it looks like, or else as the unknown character, or else keeps its ``state``.
    """
    stored = {character: row for row, character in enumerate(stored_charset, 1)}
    unknown = stored.get(UNKNOWN_CHARACTER)
    sources = [0, *(stored.get(c, stored.get(LOOK_ALIKES.get(c, c), unknown)) for c in charset)]
    new = [row for row, source in enumerate(sources) if source is not None]
    old = [source for source in sources if source is not None]
    matched = dict(tensors)
    for name, tensor in tensors.items():
        if (
            name.endswith(_PER_CLASS)
            and name in state
            and tensor.shape[1:] == state[name].shape[1:]
        ):
            matched[name] = state[name].cpu().clone()
            matched[name][new] = tensor[old].to(state[name].dtype)
    return matched
