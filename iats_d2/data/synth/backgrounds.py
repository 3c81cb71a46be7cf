from collections.abc import Sequence

import cv2
import numpy as np

from ...files import StrPath, find_files
from ...pipeline.photos import PHOTO_SUFFIXES, read_photo, resize, wiped
from ..catalog import is_dataset, load_dataset
from ..chance import Rng, log_uniform, pick
from ..coco import Record, polygon_of, words_of
from .paint import mottled, random_colour

_CACHED_SIDE = 640
_MAX_CACHED = 2000


class Backgrounds:
    """
    Args:
        sources: photos, folders of them, or datasets, whose labelled words are wiped out. Without
            any, backgrounds are plain.
    """

    def __init__(self, sources: Sequence[StrPath]) -> None:
        self._sources = [_records(str(source)) for source in sources]
        self._cache: dict[str, np.ndarray] = {}

    def draw(self, rng: Rng, shape: Sequence[int]) -> np.ndarray:
        if not self._sources or rng.random() < 0.15:
            return mottled(rng, random_colour(rng), shape, rng.uniform(3, 30))
        photo = self._photo(pick(rng, pick(rng, self._sources)))
        extent = np.array(photo.shape[:2])
        window = np.multiply(shape, min((extent / shape).min(), 1.5) * log_uniform(rng, 0.5, 1))
        window = np.maximum(window.astype(int), 1)
        top, left = rng.integers(extent - window + 1)
        return cv2.resize(
            photo[top : top + window[0], left : left + window[1]], (shape[1], shape[0])
        )

    def _photo(self, record: Record) -> np.ndarray:
        name = record["file_name"]
        if name not in self._cache:
            if len(self._cache) == _MAX_CACHED:
                self._cache.popitem()
            self._cache[name] = _without_words(record)
        return self._cache[name]


def _records(source: str) -> list[Record]:
    if is_dataset(source):
        return load_dataset(source)
    return [{"file_name": str(file)} for file in find_files([source], PHOTO_SUFFIXES)]


def _without_words(record: Record) -> np.ndarray:
    photo = read_photo(record["file_name"])
    scale = min(_CACHED_SIDE / max(photo.shape[:2]), 1)
    return wiped(resize(photo, scale), [polygon_of(word) * scale for word in words_of(record)])
