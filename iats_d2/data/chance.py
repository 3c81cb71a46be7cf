"""Random choices, for the generator and the augmentations."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate
from types import ModuleType

import numpy as np

type Rng = np.random.Generator


def pick[Item](rng: Rng, items: Sequence[Item]) -> Item:
    return items[int(rng.random() * len(items))]


def pick_weighted[Item](rng: Rng, weights: Mapping[Item, float]) -> Item:
    ends = list(accumulate(weights.values()))
    return list(weights)[bisect(ends, rng.random() * ends[-1])]


def log_uniform(rng: Rng | ModuleType, low: float, high: float) -> float:
    """``rng`` may be ``np.random`` itself, which Detectron2 seeds for augmentations."""
    return low * (high / low) ** rng.random()
