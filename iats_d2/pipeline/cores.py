"""Shares the cores among photos that are read at the same time."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import cv2
from threadpoolctl import ThreadpoolController


def usable_cores() -> int:
    """Within this process's affinity and its container's CPU quota."""
    return cv2.getNumberOfCPUs()


class _Claims:
    """The threads of this process that are reading."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.count = 0
        self.opencv_threads = 0
        self.blas_threads: Any = None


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
            _claims.blas_threads = _blas().limit()  # This only notes them.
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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """
    For use within a ``claim``. NumPy's BLAS starts threads even for small products, and they spin
    for longer than a photo takes. Some libraries keep this limit for each thread and some for the
    process, so it goes back to what it was before any claim.
    """
    _blas().limit(limits=1)
    try:
        yield
    finally:
        _claims.blas_threads.restore_original_limits()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
