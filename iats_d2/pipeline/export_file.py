"""
An exported model: one ONNX file, whose outputs are the ONNX models of its stages, as bytes. ONNX
Runtime alone can so take it apart.
"""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError, located
from ..files import StrPath

EXPORT_VERSION = 2
EXPORT_SUFFIX = ".onnx"
SHIPPED_EXPORT = Path(__file__).parents[1] / "weights" / f"lite{EXPORT_SUFFIX}"


@dataclass
class ExportFile:
    """
    Args:
        stages: each stage's ONNX model, by name.
        config: the model's nested settings, with its charset.
        preprocessing: how the detect stage's images are padded, and its features' stride.
        source: the SHA-256 of the model file that it was made from.
    """

    stages: dict[str, bytes]
    config: dict[str, Any]
    preprocessing: dict[str, Any]
    source: str = ""

    @classmethod
    def read(cls, path: StrPath) -> "ExportFile":
        if not Path(path).is_file():
            raise InputError(f"{path}: no such weights file")
        session = _opened(path)
        metadata = session.get_modelmeta().custom_metadata_map
        with located(f"{path}: not an iats_d2 export"):
            if (version := int(metadata["format_version"])) > EXPORT_VERSION:
                raise InputError(f"{path}: export format {version} needs a newer iats_d2")
            if version < EXPORT_VERSION:
                raise InputError(f"{path}: is from an earlier iats_d2; run `iats export` again")
            names = [each.name for each in session.get_outputs()]
            stages = dict(zip(names, map(bytes, session.run(None, {})), strict=True))
            if metadata["checksum"] != _checksum(stages):
                raise InputError(f"{path}: is damaged: its stages do not match their checksum")
            config, preprocessing = (json.loads(metadata[k]) for k in ("config", "preprocessing"))
            return cls(stages, config, preprocessing, metadata["source"])

    def metadata(self) -> dict[str, str]:
        return {
            "format_version": str(EXPORT_VERSION),
            "config": json.dumps(self.config),
            "charset": self.config["MODEL"]["READER"]["CHARSET"],
            "preprocessing": json.dumps(self.preprocessing),
            "source": self.source,
            "checksum": _checksum(self.stages),
        }


def is_named_as_export(path: StrPath) -> bool:
    return Path(path).suffix.lower() == EXPORT_SUFFIX


def is_export(path: StrPath) -> bool:
    """Of this version or any other."""
    try:
        metadata = _opened(path).get_modelmeta().custom_metadata_map
    except InputError:
        return False
    return {"format_version", "config", "charset"} <= metadata.keys()


def new_session(model: bytes, threads: int = 1) -> Any:
    import onnxruntime  # A GPU host that only trains need not have it.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Sizes change from call to call, and idle threads must leave the cores to the next stage.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _opened(path: StrPath) -> Any:
    try:
        return new_session(Path(path).read_bytes())
    except (ImportError, OSError):
        raise
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise InputError(f"{path}: not a whole ONNX file") from error


def _checksum(stages: Mapping[str, bytes]) -> str:
    return " ".join(f"{zlib.crc32(stages[name]):08x}" for name in sorted(stages))
