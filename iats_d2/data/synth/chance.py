from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

Rng = np.random.Generator
Item = TypeVar("Item")


def pick(rng: Rng, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def pick_weighted(rng: Rng, weights: Mapping[Item, float]) -> Item:
    ends = np.cumsum(list(weights.values()))
    return list(weights)[int(ends.searchsorted(rng.random() * ends[-1], side="right"))]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
