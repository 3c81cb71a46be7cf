"""
Packs the configs, and builds the native operators against the PyTorch that it sees. pip's isolated
build sees none, and so makes the light package. The metadata is in pyproject.toml.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from setuptools import find_packages, setup

SOURCE_ROOT = Path("iats_d2/ops/csrc")


def find_sources(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in SOURCE_ROOT.rglob(pattern))


def native_operators() -> dict[str, Any]:
    import torch
    from torch.utils.cpp_extension import CUDA_HOME, BuildExtension, CppExtension, CUDAExtension

    with_cuda = os.getenv("FORCE_CUDA") == "1" or (torch.cuda.is_available() and CUDA_HOME)
    compiler_flags = ["-O3", "-fno-trapping-math"]  # Traps keep comparisons from vectorising.
    if sys.platform == "linux" and torch.backends.openmp.is_available():
        # at::parallel_for is serial without this flag. The linker does not get it, so that the
        # library shares the OpenMP runtime that PyTorch has loaded.
        compiler_flags.append("-fopenmp")
    extension = (CUDAExtension if with_cuda else CppExtension)(
        "iats_d2.ops._C",
        sources=find_sources("*.cpp") + (find_sources("*.cu") if with_cuda else []),
        depends=find_sources("*.h") + find_sources("*.cuh"),
        define_macros=[("WITH_CUDA", None)] if with_cuda else [],
        extra_compile_args={"cxx": compiler_flags, "nvcc": ["-O3"]},
    )
    return {"ext_modules": [extension], "cmdclass": {"build_ext": BuildExtension}}


setup(
    packages=[*find_packages(include=["iats_d2*"]), "iats_d2.configs"],
    package_dir={"iats_d2": "iats_d2", "iats_d2.configs": "configs"},
    **(native_operators() if find_spec("torch") else {}),
)
