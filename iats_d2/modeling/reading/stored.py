"""Starting a reader from the one in a model file."""

from detectron2.config import CfgNode
from torch import Tensor, nn

from ...config import plugin_defaults
from ...errors import InputError
from ...files import StrPath
from ...model_file import ModelFile
from ...structures.charset import LOOK_ALIKES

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
    ),
    "DSM": ("CHANNELS", "STRIDE", "SCALE"),
}
# These hold no weights that the rest of a reader depends on.
_OPTIONAL_PARTS = ("sampler.", "characters.")


def with_stored_reader(cfg: CfgNode) -> CfgNode:
    """``cfg``, with the architecture in ``MODEL.READER.WEIGHTS`` in place of the default one."""
    if not cfg.MODEL.READER.WEIGHTS:
        return cfg
    defaults = plugin_defaults()
    model_file = ModelFile.read(cfg.MODEL.READER.WEIGHTS)
    stored = CfgNode(model_file.config).MODEL
    stored.READER.CHARSET = model_file.charset
    cfg = cfg.clone()
    for group, keys in _STORED_KEYS.items():
        for key in keys:
            if cfg.MODEL[group][key] == defaults.MODEL[group][key]:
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
    letter that it looks like, or else keeps its ``state``.
    """
    stored = {character: row for row, character in enumerate(stored_charset, 1)}
    sources = [0, *(stored.get(c, stored.get(LOOK_ALIKES.get(c, c))) for c in charset)]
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
