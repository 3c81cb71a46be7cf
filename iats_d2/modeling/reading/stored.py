"""Giving a reader stored weights, whose charset may be another."""

from typing import Any

from torch import Tensor, nn

from ...characters import LOOK_ALIKES, UNKNOWN_CHARACTER
from ...errors import InputError
from ...model_file import ModelFile
from ...reader_config import stored_model

# A reader's tensors that have a row for each class.
_PER_CLASS = (
    "classifier.weight",
    "classifier.bias",
    "recognizer.embedding.weight",
    "spelling.embedding.weight",
)
# These hold no weights that the rest of a reader depends on.
_OPTIONAL_PARTS = ("sampler.", "characters.")


def load_stored_reader(reader: nn.Module, charset: str, path: str) -> None:
    model_file = ModelFile.read(path)
    state = reader.state_dict()
    tensors = {name.partition("reader.")[2]: tensor for name, tensor in model_file.tensors.items()}
    for part in ("weight", "bias"):
        if (known := tensors.get(f"recognizer.classifier.{part}")) is not None:
            tensors.setdefault(f"characters.step_classifier.{part}", known)
    tensors = match_classes(tensors, model_file.charset, state, charset)
    fitting = {n: t for n, t in tensors.items() if n in state and t.shape == state[n].shape}
    needed = {name for name in state if not name.startswith(_OPTIONAL_PARTS)}
    bases = [base.__name__ for base in type(reader.recognizer).__mro__[1:]]
    if stored_model(path).READER.RECOGNIZER in bases:  # A subclass's own layers start afresh.
        needed = {n for n in needed if n.startswith("pose.")}
        needed |= {name for name in tensors if name.startswith("recognizer.")}
    if needed - fitting.keys():
        raise InputError(f"{path}: holds no reader like the one in MODEL.READER")
    reader.load_state_dict(fitting, strict=False)


def note_charset(reader: Any, state: dict[str, Tensor], prefix: str, notes: dict[str, Any]) -> None:
    """A hook of ``state_dict``, so that every trainer's checkpoints tell their charset."""
    notes["charset"] = reader.charset.characters


def check_charset(
    reader: Any, state: dict[str, Tensor], prefix: str, notes: dict[str, Any], *_: Any
) -> None:
    """A hook of ``load_state_dict``. With another charset's weights it would write nonsense."""
    if notes.get("shipped") and reader.started_from:
        state.update(reader.state_dict(prefix=prefix))
    elif notes.get("charset", reader.charset.characters) != reader.charset.characters:
        raise InputError(
            "these weights have another charset than MODEL.READER.CHARSET: name them in "
            "MODEL.WEIGHTS and leave that unset. To change it, set MODEL.READER.WEIGHTS to "
            "iats://lite if they are the shipped ones, or else train with TextTrainer"
        )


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
