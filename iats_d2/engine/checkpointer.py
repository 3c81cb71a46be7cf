import pickle
from pathlib import Path
from typing import Any

import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.config import CfgNode
from detectron2.utils.file_io import PathManager
from torch import nn

from ..errors import InputError
from ..files import replacing
from ..model_file import SHIPPED_NAME, SHIPPED_WEIGHTS, SUFFIX, ModelFile
from ..modeling.reading.stored import match_classes
from .configs import resolved, stored_settings


def local_weights(path: str) -> str:
    if path == SHIPPED_NAME:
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
        self.cfg = resolved(cfg)
        started = "reader." if cfg.MODEL.READER.WEIGHTS else None
        self.unloaded = {n for n in self.model.state_dict() if not (started and started in n)}

    def load(self, path: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return super().load(path and local_weights(path), *args, **kwargs)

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
        state, charset = self.model.state_dict(), self.cfg.MODEL.READER.CHARSET
        if "charset" in checkpoint:
            tensors = checkpoint["model"]
            checkpoint["model"] = match_classes(tensors, checkpoint["charset"], state, charset)
        incompatible = super()._load_model(checkpoint)
        missed = {*incompatible.missing_keys, *(name for name, *_ in incompatible.incorrect_shapes)}
        if missed >= state.keys():
            raise InputError(
                f"{self.cfg.MODEL.WEIGHTS}: none of its weights fit the config's model"
            )
        self.unloaded &= missed
        return incompatible
