"""Data echoing for a detector: batches that are filled up with recent inputs."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

_POOLED_INPUTS = 4000


def echoed(
    batches: Iterable[list[dict[str, Any]]], batch_size: int, device: str
) -> Iterator[list[dict[str, Any]]]:
    """Recent inputs stay on ``device``. They keep their priors, but no words or photo to read."""
    pool: deque[dict[str, Any]] = deque(maxlen=_POOLED_INPUTS)
    for batch in batches:
        fresh = []
        for each in batch:
            moved = {key: each[key].to(device) for key in ("image", "priors")}
            pool.append(moved | {"instances": each["instances"][:0]})
            fresh.append(each | moved)
        drawn = np.random.randint(len(pool), size=batch_size - len(fresh))
        yield fresh + [pool[index] for index in drawn]
