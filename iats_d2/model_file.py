"""A model file: one safetensors file with a format version, the config and the charset."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from .errors import InputError, located
from .files import StrPath, replacing

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
SHIPPED_WEIGHTS = Path(__file__).parent / "weights" / f"lite{SUFFIX}"
# Before a model file's path, it lets Detectron2's checkpointer read the file. Newer releases of
# that drop the slashes before an absolute path.
SCHEME = "iats:"
# In a config, the model that comes with the package.
SHIPPED_NAME = f"{SCHEME}//lite"


@dataclass
class ModelFile:
    """``config`` holds the nested settings that build the model whose state is ``tensors``."""

    tensors: dict[str, Tensor]
    config: dict[str, Any]
    charset: str

    @classmethod
    def read(cls, path: StrPath) -> "ModelFile":
        with _opened(path) as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if "checksum" in metadata and metadata["checksum"] != _checksum(tensors):
            raise InputError(f"{path}: is damaged: its weights do not match their checksum")
        return cls(tensors, *parse_metadata(path, metadata))

    def write(self, path: StrPath) -> None:
        """Matrices are stored in half precision; biases and norms' statistics need their range."""
        tensors = {
            name: tensor.to("cpu", torch.float16 if tensor.dim() > 1 else None).contiguous()
            for name, tensor in self.tensors.items()
        }
        metadata = make_metadata(self.config, self.charset) | {"checksum": _checksum(tensors)}
        with replacing(path) as partial:
            partial.write_bytes(save(tensors, metadata))


def is_model_file(path: str) -> bool:
    return path.startswith(SCHEME) or path.endswith(SUFFIX)


def local_path(path: StrPath) -> str:
    """The file that ``path`` names, with or without the scheme."""
    if (path := os.fspath(path)) == SHIPPED_NAME:
        return str(SHIPPED_WEIGHTS)
    return path.removeprefix(SCHEME).removeprefix("//") if path.startswith(SCHEME) else path


def is_shipped(path: StrPath) -> bool:
    return local_path(path) == str(SHIPPED_WEIGHTS)


def read_header(path: StrPath) -> tuple[dict[str, Any], str]:
    """The config and the charset, without the cost of the tensors."""
    with _opened(path) as file:
        return parse_metadata(path, file.metadata() or {})


@contextmanager
def _opened(path: StrPath) -> Iterator[Any]:
    if not os.path.isfile(local_path(path)):
        raise InputError(f"{path}: no such weights file")
    try:
        with safe_open(local_path(path), framework="pt") as file:
            yield file
    except SafetensorError as error:
        raise InputError(f"{path}: not a whole iats_d2 model file ({SUFFIX})") from error


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    """SHA-256 of the tensors' bytes, in the order of their names."""
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].detach().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def make_metadata(config: dict[str, Any], charset: str) -> dict[str, str]:
    return {"format_version": str(FORMAT_VERSION), "config": json.dumps(config), "charset": charset}


def parse_metadata(path: StrPath, metadata: Mapping[str, str]) -> tuple[dict[str, Any], str]:
    """The config and the charset."""
    with located(f"{path}: not an iats_d2 model file"):
        if (version := int(metadata["format_version"])) > FORMAT_VERSION:
            raise InputError(f"{path}: model format {version} needs a newer iats_d2")
        return json.loads(metadata["config"]), metadata["charset"]
