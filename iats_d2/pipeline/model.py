"""What a back end provides."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

import numpy as np

from ..geometry.arrays import Array
from .settings import Settings
from .words import Read, Words

type Sizes = Sequence[Sequence[int]]


class Maps(NamedTuple):
    """
    What the detect stage makes of a batch, in the back end's own arrays (B, C, h, w).

    Args:
        priors: the text probability, the prior that parts words, and any others.
        recognition: for a reader of features.
    """

    features: Array
    priors: Array
    recognition: Array | None = None


class Stages(Protocol):
    """A model's networks. Images are RGB (H, W, 3), and sizes are (height, width)."""

    settings: Settings

    @property
    def feature_stride(self) -> int: ...

    def detect(self, images: Sequence[np.ndarray]) -> Maps: ...

    def refine(
        self, maps: Maps, sizes: Sizes, image_index: np.ndarray, contours: np.ndarray
    ) -> np.ndarray:
        """The boundaries (N, K, 2) of ``contours`` (N, 2K, 2), on images of ``sizes``."""

    def read_stage(self, photos: Sequence[np.ndarray], maps: Maps, sizes: Sizes) -> Read:
        """Reads boundaries on ``photos``, whose images of ``sizes`` gave ``maps``."""


class Model(Protocol):
    """What ``OCR`` runs. ``batch_size`` is how many photos it likes to get at once."""

    settings: Settings
    batch_size: int

    def running(self, threads: int) -> AbstractContextManager[None]:
        """Within it, this thread's calls use that many cores."""

    def stop_reading(self) -> None:
        """From now on, ``spot`` gives all that the detector finds, unread."""

    def spot(self, photos: Sequence[np.ndarray]) -> list[Words]:
        """Each photo's words, in any order."""

    def reader_of(self, photo: np.ndarray) -> Read: ...
