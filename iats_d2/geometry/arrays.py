"""The few operations that NumPy and PyTorch spell differently."""

import sys
from typing import Any

import numpy as np

# A NumPy array or a PyTorch tensor.
type Array = Any


def namespace(array: Array) -> Any:
    """The module whose functions take ``array``. Whoever holds a tensor has imported PyTorch."""
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def to_numpy(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.numpy(force=True)


def linspace(start: float, stop: float, count: int, like: Array) -> Array:
    steps = namespace(like).arange(count, dtype=like.dtype, device=like.device)
    return start + steps * ((stop - start) / max(count - 1, 1))


def lerp(start: Array, end: Array, weight: Array) -> Array:
    return start + weight * (end - start)


def flip(array: Array) -> Array:
    """Reverses each row."""
    return array[:, ::-1] if isinstance(array, np.ndarray) else array.flip(1)


def take(array: Array, index: Array) -> Array:
    """The entries at ``index`` (N, M) of each row of ``array``, which is (N, P) or (N, P, 2)."""
    if isinstance(array, np.ndarray):
        return array[np.arange(len(array))[:, None], index]
    return array.gather(1, index if array.ndim == 2 else index[..., None].expand(-1, -1, 2))


def searchsorted(rows: Array, values: Array) -> Array:
    """For each of ``values`` (N, M), how many entries of its ascending row (N, P) are smaller."""
    if isinstance(rows, np.ndarray):
        return np.array(list(map(np.ndarray.searchsorted, rows, values)), int).reshape(values.shape)
    return (rows[:, None] < values[..., None]).sum(-1)  # ONNX has no search.


def dot(a: Array, b: Array) -> Array:
    """The dot products of vectors (..., 2)."""
    products = a * b
    # NumPy is slow to reduce so short an axis.
    return products[..., 0] + products[..., 1] if isinstance(a, np.ndarray) else products.sum(-1)


def as_complex(points: np.ndarray) -> np.ndarray:
    """Points (..., 2) as x + iy. For a product with [1, 1j], BLAS would start threads."""
    return points[..., 0] + np.complex128(1j) * points[..., 1]


def norm(vectors: Array) -> Array:
    return dot(vectors, vectors) ** 0.5


def normalize(vectors: Array) -> Array:
    return vectors / norm(vectors)[..., None].clip(min=1e-12)
