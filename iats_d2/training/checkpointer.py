import errno
from pathlib import Path
from typing import Any

import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.config import CfgNode
from detectron2.utils.file_io import PathManager
from torch import nn

from ..errors import InputError
from ..files import remove_abandoned_partials, replacing
from ..model_file import SUFFIX, ModelFile, local_path
from ..modeling.reading.stored import match_classes
from ..reader_config import keeps_own_reader
from ..stock_checkpoints import UNREADABLE, read_checkpoint
from ..stored_config import stored_settings
from .configs import resolved

LAST_CHECKPOINT = "last_checkpoint"
_MODEL_ZOO_SUFFIXES = (".pkl", ".pyth")
# What a reader that trains alone has for a backbone.
_READER_TRUNK = "reader.recognizer.encoder.convs."


def local_weights(path: str) -> str:
    local = PathManager.get_local_path(local_path(path))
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
        return read_checkpoint(path)
    except UNREADABLE as error:
        raise InputError(f"{path}: not a whole checkpoint or model file") from error


def stored_charset(cfg: CfgNode, resume: bool) -> str | None:
    """The charset of the weights that ``resume_or_load`` will give the reader, if they have one."""
    marker = Path(cfg.OUTPUT_DIR, LAST_CHECKPOINT)
    path = cfg.MODEL.WEIGHTS
    if resume and marker.is_file():
        path = str(marker.with_name(marker.read_text().strip()))
    if not path or path.endswith(_MODEL_ZOO_SUFFIXES) or keeps_own_reader(cfg, path):
        return None
    return read_weights(path).get("charset")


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

    def resume_or_load(self, path: str, *, resume: bool = True) -> dict[str, Any]:
        # The optimiser's state has a row for each class too.
        resuming = resume and self.has_checkpoint()
        if resuming and stored_charset(self.cfg, resume) not in (
            None,
            self.cfg.MODEL.READER.CHARSET,
        ):
            raise InputError(
                f"{self.get_checkpoint_file()}: a run cannot resume with another charset"
            )
        return super().resume_or_load(path, resume=resume)

    def load(self, path: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        extras = super().load(path and local_weights(path), *args, **kwargs)
        # Weights stand in for a pretrained backbone, so without one the run would be wasted.
        part = "backbone." if getattr(self.model, "backbone", None) else _READER_TRUNK
        sizes = {n: p.numel() for n, p in self.model.named_parameters() if n.startswith(part)}
        if path and 2 * sum(sizes[n] for n in self.unloaded & sizes.keys()) > sum(sizes.values()):
            raise InputError(f"{path}: most of its weights do not fit the config's model")
        return extras

    def save(self, name: str, **kwargs: Any) -> None:
        if not self.save_to_disk:
            return
        states = {key: each.state_dict() for key, each in self.checkpointables.items()}
        states.update(kwargs, model=self.model.state_dict(), charset=self.cfg.MODEL.READER.CHARSET)
        remove_abandoned_partials(self.save_dir)
        with replacing(Path(self.save_dir, f"{name}.pth")) as partial:
            try:
                torch.save(states, partial)
            except RuntimeError as error:  # PyTorch's writer drops the system's own error.
                raise OSError(errno.EIO, "could not be written; is the disk full?") from error
        with replacing(Path(self.save_dir, LAST_CHECKPOINT)) as partial:
            partial.write_text(f"{name}.pth")
        self.logger.info("Saved %s.pth", Path(self.save_dir, name))

    def save_model_file(self, name: str) -> None:
        """Write the weights alone, as a file that ``Spotter`` takes without a config."""
        if self.save_to_disk:
            charset, path = self.cfg.MODEL.READER.CHARSET, Path(self.save_dir, name + SUFFIX)
            ModelFile(self.model.state_dict(), stored_settings(self.cfg), charset).write(path)
            self.logger.info("Saved %s", path)

    def _load_file(self, filename: str) -> dict[str, Any]:
        if filename.endswith(_MODEL_ZOO_SUFFIXES):
            try:
                return super()._load_file(filename)
            except UNREADABLE as error:
                raise InputError(f"{filename}: not a whole model-zoo checkpoint") from error
        checkpoint = read_weights(filename)
        if keeps_own_reader(self.cfg, filename):
            tensors = checkpoint["model"].items()
            checkpoint["model"] = {name: t for name, t in tensors if not name.startswith("reader.")}
        return checkpoint

    def _load_model(self, checkpoint: dict[str, Any]) -> Any:
        state, charset = self.model.state_dict(), self.cfg.MODEL.READER.CHARSET
        if "charset" in checkpoint:
            tensors = checkpoint["model"]
            checkpoint["model"] = match_classes(tensors, checkpoint["charset"], state, charset)
        incompatible = super()._load_model(checkpoint)
        misshapen = (name for name, *_ in incompatible.incorrect_shapes)
        self.unloaded &= {*incompatible.missing_keys, *misshapen}
        return incompatible
