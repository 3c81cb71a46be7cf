import pickle
from pathlib import Path
from typing import Any

import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.config import CfgNode
from detectron2.utils.file_io import PathManager
from torch import Tensor, nn

from ..errors import InputError
from ..files import replacing
from ..model_file import SHIPPED_WEIGHTS, SUFFIX, ModelFile
from ..modeling import Reader
from .configs import stored_settings

# In MODEL.WEIGHTS, the model that comes with the package.
SHIPPED = "iats://lite"
# A recogniser's tensors that have a row for each class.
_PER_CLASS = (
    "recognizer.classifier.weight",
    "recognizer.classifier.bias",
    "recognizer.embedding.weight",
)


def local_weights(path: str) -> str:
    if path == SHIPPED:
        return str(SHIPPED_WEIGHTS)
    local = PathManager.get_local_path(path)
    if not Path(local).is_file():
        raise InputError(f"{path}: no such weights file")
    return local


def read_weights(path: str) -> dict[str, Any]:
    """A model file or a PyTorch checkpoint, as a checkpoint. Neither can run code."""
    path = local_weights(path)
    if path.endswith(SUFFIX):
        model_file = ModelFile.read(path)
        return {"model": model_file.tensors, "charset": model_file.charset}
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (EOFError, IndexError, KeyError, OSError, RuntimeError, pickle.UnpicklingError) as error:
        raise InputError(f"{path}: not a whole checkpoint or model file") from error
    return checkpoint if "model" in checkpoint else {"model": checkpoint}


class TextCheckpointer(DetectionCheckpointer):
    """
    Also reads and writes model files, saves atomically, and matches classes by character.

    ``unloaded`` names the model's tensors that no file has filled yet.
    """

    def __init__(self, model: nn.Module, cfg: CfgNode, **checkpointables: Any) -> None:
        super().__init__(model, cfg.OUTPUT_DIR, **checkpointables)
        self.cfg = cfg
        self.unloaded = set(self.model.state_dict())

    def resume_or_load(self, path: str, *, resume: bool = True) -> dict[str, Any]:
        if resume and self.has_checkpoint():
            return self.load(self.get_checkpoint_file())
        extras = self.load(path, checkpointables=[])
        if self.cfg.MODEL.READER.WEIGHTS:
            self._load_reader(self.cfg.MODEL.READER.WEIGHTS)
        return extras

    def load(self, path: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        extras = super().load(path and local_weights(path), *args, **kwargs)
        if path and len(self.unloaded) == len(self.model.state_dict()):
            raise InputError(f"{path}: none of its weights fit the config's model")
        return extras

    def save(self, name: str, **kwargs: Any) -> None:
        if not self.save_to_disk:
            return
        states = {key: each.state_dict() for key, each in self.checkpointables.items()}
        states.update(kwargs, model=self.model.state_dict(), charset=self.cfg.MODEL.READER.CHARSET)
        with replacing(Path(self.save_dir, f"{name}.pth")) as partial:
            torch.save(states, partial)
        with replacing(Path(self.save_dir, "last_checkpoint")) as partial:
            partial.write_text(f"{name}.pth")
        self.logger.info("Saved %s.pth", Path(self.save_dir, name))

    def save_model_file(self, name: str) -> None:
        """Write the weights alone, as a file that ``Spotter`` takes without a config."""
        if self.save_to_disk:
            charset, path = self.cfg.MODEL.READER.CHARSET, Path(self.save_dir, name + SUFFIX)
            ModelFile(self.model.state_dict(), stored_settings(self.cfg), charset).write(path)
            self.logger.info("Saved %s", path)

    def _load_file(self, filename: str) -> dict[str, Any]:
        if filename.endswith((".pkl", ".pyth")):  # The model zoo's formats.
            return super()._load_file(filename)
        return read_weights(filename)

    def _load_model(self, checkpoint: dict[str, Any]) -> Any:
        _match_classes(checkpoint, self.model.state_dict(), self.cfg.MODEL.READER.CHARSET)
        incompatible = super()._load_model(checkpoint)
        misshapen = {name for name, *_ in incompatible.incorrect_shapes}
        self.unloaded &= {*incompatible.missing_keys, *misshapen}
        return incompatible

    def _load_reader(self, path: str) -> None:
        """Fill the model's reader from another model's, wherever each keeps it."""
        checkpoint = read_weights(path)
        tensors = {name.partition("reader.")[2]: t for name, t in checkpoint["model"].items()}
        state = self.model.state_dict()
        owners = (name for name, module in self.model.named_modules() if isinstance(module, Reader))
        prefix = next(owners, "")
        renamed = {f"{prefix}.{name}": tensor for name, tensor in tensors.items() if name}
        checkpoint["model"] = {name: tensor for name, tensor in renamed.items() if name in state}
        offered = any(".recognizer." in name for name in checkpoint["model"])
        if not offered or self._load_model(checkpoint).incorrect_shapes:
            raise InputError(f"{path}: holds no reader like the config's MODEL.READER")


def _match_classes(checkpoint: dict[str, Any], state: dict[str, Tensor], charset: str) -> None:
    """Reorder the checkpoint's classes as ``charset``; new characters keep ``state``'s rows."""
    stored = checkpoint.get("charset", charset)
    shared = [character for character in charset if character in stored]
    new, old = ([0, *(each.index(c) + 1 for c in shared)] for each in (charset, stored))
    for name, tensor in checkpoint["model"].items():
        if (
            name.endswith(_PER_CLASS)
            and name in state
            and tensor.shape[1:] == state[name].shape[1:]
        ):
            rows = state[name].cpu().clone()
            rows[new] = tensor[old].to(rows.dtype)
            checkpoint["model"][name] = rows
