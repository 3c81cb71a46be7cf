"""Shares the cores among photos that are read at the same time."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cv2


def usable_cores() -> int:
    """Within this process's affinity and its container's CPU quota."""
    return cv2.getNumberOfCPUs()


class _Claims:
    """The threads of this process that are reading."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.count = 0
        self.opencv_threads = 0


_claims = _Claims()
if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=lambda: vars(_claims).update(vars(_Claims())))


@contextmanager
def claim(cores: int) -> Iterator[int]:
    """
    Yields an even share of ``cores`` among the claims that are open now. Until the last one closes,
    OpenCV has one thread, as its idle ones would spin on the cores that the networks need.
    """
    with _claims.lock:
        if not _claims.count:
            _claims.opencv_threads = cv2.getNumThreads()
            cv2.setNumThreads(1)
        _claims.count += 1
        share = max(cores // _claims.count, 1)
    try:
        yield share
    finally:
        with _claims.lock:
            _claims.count -= 1
            if not _claims.count:
                cv2.setNumThreads(_claims.opencv_threads)
