"""
Model files for Detectron2's own checkpointer, which reads only pickles and knows no charsets.

A reader's state names its charset in the ``_metadata`` that PyTorch keeps with every state dict.
"""

import hashlib
import os
import pickle
from collections import OrderedDict
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from detectron2.utils.file_io import PathHandler, PathManager

from .files import replacing
from .model_file import SCHEME, ModelFile, is_shipped

UNREADABLE = (
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    pickle.UnpicklingError,
)


class ModelFileHandler(PathHandler):
    """Resolves ``iats://lite`` and ``iats://PATH`` to a temporary copy in PyTorch's format."""

    @cached_property
    def _folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="iats_d2-")

    def _get_supported_prefixes(self) -> list[str]:
        return [SCHEME]

    def _get_local_path(self, path: str, force: bool = False, **kwargs: Any) -> str:
        model_file = ModelFile.read(path)
        state: Any = OrderedDict(model_file.tensors)
        readers = {name.partition("reader.")[0] + "reader" for name in state if "reader." in name}
        notes = {"charset": model_file.charset, "shipped": is_shipped(path)}
        state._metadata = dict.fromkeys(readers, notes)
        copy = Path(self._folder.name, f"{hashlib.sha256(os.fsencode(path)).hexdigest()}.pth")
        with replacing(copy) as partial:
            torch.save({"model": state}, partial)
        return str(copy)

    def _open(self, path: str, mode: str = "r", buffering: int = -1, **kwargs: Any) -> Any:
        return PathManager.open(self._get_local_path(path), mode, buffering, **kwargs)


PathManager.register_handler(ModelFileHandler())


def read_checkpoint(path: str, mmap: bool = False) -> dict[str, Any]:
    """A PyTorch checkpoint with its ``model``, and its ``charset`` if it has one. No code runs."""
    loaded = torch.load(path, map_location="cpu", weights_only=True, mmap=mmap)
    checkpoint = dict(loaded) if "model" in dict(loaded) else {"model": loaded}
    notes: Mapping[str, Any] = getattr(checkpoint["model"], "_metadata", {})
    for of_module in notes.values():
        if "charset" in of_module:
            checkpoint.setdefault("charset", of_module["charset"])
    return checkpoint


def checkpoint_charset(path: str) -> str | None:
    """That of the reader in a local checkpoint. What is wrong with one is for its loader to say."""
    try:
        checkpoint = read_checkpoint(path, mmap=True)
    except UNREADABLE:
        return None
    has_reader = any("reader." in name for name in checkpoint["model"])
    return checkpoint.get("charset") if has_reader else None
