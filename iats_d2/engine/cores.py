"""Shares the cores among photos that are read at the same time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

# How many cores the photo that this thread reads may use.
own_cores: ContextVar[int | None] = ContextVar("own_cores", default=None)


class Cores:
    def __init__(self) -> None:
        self.count = torch.get_num_threads()
        self._claimants: set[int] = set()

    @contextmanager
    def claim(self) -> Iterator[int]:
        """Sets and yields ``own_cores``: an even share among the claims that are open now."""
        self._claimants.add(claimant := threading.get_ident())
        share = max(self.count // len(self._claimants), 1)
        token = own_cores.set(share)
        try:
            yield share
        finally:
            own_cores.reset(token)
            self._claimants.discard(claimant)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
