"""Merges users' YAML files and options into a config, without YAML's and yacs' silent guesses."""

from ast import literal_eval
from collections.abc import Mapping, Sequence
from typing import Any

import yaml
from detectron2.config import CfgNode
from detectron2.utils.file_io import PathManager

from ..errors import InputError
from ..files import read_text


class _CheckedFiles(CfgNode):
    @classmethod
    def load_yaml_with_base(cls, filename: str, allow_unsafe: bool = False) -> dict[str, Any]:
        """Detectron2 calls this again for each ``_BASE_``."""
        root = yaml.compose(read_text(PathManager.get_local_path(filename)), yaml.SafeLoader)
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{filename}: holds no `KEY: value` settings")
        _refuse_repeated_keys(root, filename)
        return super().load_yaml_with_base(filename, allow_unsafe)


def merge_file(cfg: CfgNode, path: str) -> None:
    # Some of Detectron2's own configs need unsafe YAML, which it allows too.
    settings = _CheckedFiles.load_yaml_with_base(path, allow_unsafe=True)
    cfg.merge_from_other_cfg(CfgNode(_keeping_strings(settings, cfg)))


def merge_options(cfg: CfgNode, options: Sequence[Any]) -> None:
    """``options`` are keys and values in turn."""
    options = list(options)
    for index in range(1, len(options), 2):
        default: Any = cfg
        for key in options[index - 1].split("."):
            default = default.get(key) if isinstance(default, Mapping) else None
        options[index] = _keeping_strings(options[index], default)
    cfg.merge_from_list(options)


def _refuse_repeated_keys(node: yaml.Node, path: str, prefix: str = "") -> None:
    """YAML would keep only the last."""
    seen = set()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if (name := f"{prefix}{key.value}") in seen:
            line = key.start_mark.line + 1
            raise InputError(f"{path}: line {line}: {name} is given twice; join the two")
        seen.add(name)
        _refuse_repeated_keys(value, path, f"{name}.")


def _keeping_strings(value: Any, default: Any) -> Any:
    """yacs evaluates strings, which would make a number of the charset "123"."""
    if isinstance(value, Mapping) and isinstance(default, Mapping):
        return {key: _keeping_strings(each, default.get(key)) for key, each in value.items()}
    if not (isinstance(value, str) and isinstance(default, str)):
        return value
    try:
        return value if isinstance(literal_eval(value), str) else repr(value)
    except (SyntaxError, TypeError, ValueError):
        return repr(value)
