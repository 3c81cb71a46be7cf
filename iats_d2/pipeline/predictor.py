"""What ``OCR`` and ``Spotter`` share: loading, threads, batches, and finishing a photo's words."""

import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from itertools import batched, islice
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from ..errors import HOW_TO_INSTALL, InputError, located
from ..files import StrPath
from ..geometry.boundaries import Boundaries
from .confidence import are_sure
from .constraints import Constraints
from .cores import claim, usable_cores
from .crops import best_in_crop
from .export_file import SHIPPED_EXPORT, ExportFile, is_named_as_export
from .layout import in_reading_order
from .model import Model
from .onnx_model import OnnxModel
from .photos import Photo, read_photo
from .spotting import read_words
from .words import Readings, Words

# Python's share of the work leaves nothing to gain from more.
_MAX_WORKERS = 4
# A batch has at most this many pixels, padding included. Larger photos wait for one another.
_PIXEL_BUDGET = 16_000_000


class Predictor[Result](ABC):
    """The arguments are ``OCR``'s."""

    def __init__(
        self,
        weights: StrPath | None = None,
        threads: int | None = None,
        allow: str | None = None,
        lexicon: StrPath | Iterable[str] | None = None,
        device: str | None = None,
        detect_only: bool = False,
    ) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"threads must be at least 1, not {threads}")
        self._weights, self._threads, self._device = weights, threads, device
        self._name, self._detect_only = weights or "the shipped model", detect_only
        self._load()
        if allow is not None or lexicon is not None:
            self._require_reader()
        self._constraints = Constraints(self.settings.charset, allow, lexicon)

    def _load(self) -> None:
        self.threads = self._threads or usable_cores()
        self.backend = load_backend(self._weights, self._device, self.threads)
        if self._detect_only:
            self.backend.stop_reading()
        self.settings = self.backend.settings
        self._one_large_photo = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        """A copy loads the model again from its path."""
        loaded = ("backend", "_one_large_photo")
        return {name: value for name, value in vars(self).items() if name not in loaded}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._load()

    @abstractmethod
    def _result(self, name: str, size: tuple[int, int], words: Words) -> Result:
        """What the caller gets for a photo's finished ``words``."""

    def __call__(self, photo: Photo) -> Result:
        """The photo's words, in reading order and in its own coordinates."""
        (result,) = self._spot([photo])
        if isinstance(result, InputError):
            raise result
        return result

    @overload
    def read_many(self, photos: Iterable[Photo]) -> Iterator[Result]: ...
    @overload
    def read_many(
        self, photos: Iterable[Photo], return_errors: bool
    ) -> Iterator[Result | InputError]: ...
    def read_many(
        self, photos: Iterable[Photo], return_errors: bool = False
    ) -> Iterator[Result | InputError]:
        """
        Each photo's words in turn, faster than one call for each: photos are decoded and read
        side by side, and on a GPU in batches. Only a few are in memory at a time.

        Args:
            return_errors: yield the error of a photo that cannot be opened, and go on.
        """
        for result in self._side_by_side(self._spot, photos):
            if isinstance(result, InputError) and not return_errors:
                raise result
            yield result

    def _side_by_side[Item, Outcome](
        self, work: Callable[[Sequence[Item]], list[Outcome]], items: Iterable[Item]
    ) -> Iterator[Outcome]:
        """Each item's outcome in turn, from ``work`` on a few batches at once."""
        workers = min(self.threads, _MAX_WORKERS)
        batches = batched(items, self.backend.batch_size)
        with ThreadPoolExecutor(workers) as pool:
            running: deque[Future[list[Outcome]]] = deque()
            while True:
                running += (
                    pool.submit(work, batch)
                    for batch in islice(batches, 3 * workers - len(running))
                )
                if not running:
                    return
                yield from running.popleft().result()

    def read_polygons(self, photo: Photo, polygons: Sequence[ArrayLike]) -> Result:
        """
        Read the words that the caller has found: one result for each polygon, in their order.

        A polygon is (P, 2), and starts at an end of one of the word's long sides. If the model
        checks the order by reading, as the shipped one does, any end and either winding will do.
        """
        arrays = []
        for index, polygon in enumerate(polygons):
            with located(f"polygon {index}"):
                arrays.append(array := np.asarray(polygon, float))
            if array.shape[1:] != (2,) or len(array) < 3 or not np.isfinite(array).all():
                raise InputError(f"polygon {index} must be three or more finite (x, y) points")
        pixels = read_photo(photo)
        with self._running():
            return self._finished(photo, pixels, self._read(pixels, arrays), framed=True)

    def read_crop(self, crop: Photo) -> Result:
        """Read a picture of one word, whichever way up, straight or curved, as one result."""
        pixels = read_photo(crop)
        frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float) * pixels.shape[1::-1]
        with self._running():
            word = self._read(pixels, [frame])
            if self.settings.detects:
                word = best_in_crop(pixels, word, lambda padded: self._found([padded])[0])
            return self._finished(crop, pixels, word, framed=True)

    def read_as_drawn(self, pixels: np.ndarray, boundaries: Boundaries) -> Readings:
        """Read ``boundaries`` on an RGB array, each in its own order and no other."""
        self._require_reader()
        with self._running():
            return self.backend.reader_of(pixels)(np.zeros(len(boundaries), int), boundaries, None)

    def _require_reader(self) -> None:
        if self._detect_only:
            raise InputError("this needs the reader, which was switched off to only detect")
        if not self.settings.reads:
            raise InputError(f"{self._name}: holds a detector but no reader")

    def _spot(self, photos: Sequence[Photo]) -> list[Result | InputError]:
        if not self.settings.detects:
            raise InputError(f"{self._name}: holds a reader but no detector")
        results: dict[int, Result | InputError] = {}
        decoded = {}
        with self._running():
            for index, photo in enumerate(photos):
                try:
                    decoded[index] = read_photo(photo)
                except InputError as error:
                    results[index] = error
            batches = within_budget(list(decoded.values()))
            found = (words for batch in batches for words in self._found(batch))
            for (index, pixels), words in zip(decoded.items(), found, strict=True):
                results[index] = self._finished(photos[index], pixels, words)
        return [results[index] for index in range(len(photos))]

    def _found(self, photos: Sequence[np.ndarray]) -> list[Words]:
        large = any(each.shape[0] * each.shape[1] > _PIXEL_BUDGET for each in photos)
        with self._one_large_photo if large else nullcontext():
            return list(map(in_reading_order, self.backend.spot(photos)))

    def _read(self, pixels: np.ndarray, polygons: Sequence[np.ndarray]) -> Words:
        self._require_reader()
        settings, read = self.settings, self.backend.reader_of(pixels)
        words = Words.unread(Boundaries.from_polygons(polygons, settings.num_points))
        words = read_words(words, read, settings.order_check, settings.order_weights)
        words.scores = words.combined_scores()
        return words

    def _finished(
        self, photo: Photo, pixels: np.ndarray, words: Words, framed: bool = False
    ) -> Result:
        size = pixels.shape[0], pixels.shape[1]
        if self.settings.reads:
            words.sure = are_sure(words, self.settings.calibration, None if framed else size)
            words = self._constraints.apply(words, lambda: self.backend.reader_of(pixels))
        name = os.fspath(photo) if isinstance(photo, str | os.PathLike) else ""
        return self._result(name, size, words)

    @contextmanager
    def _running(self) -> Iterator[None]:
        with claim(self.threads) as share, self.backend.running(share):
            yield


def load_backend(weights: StrPath | None, device: str | None, threads: int) -> Model:
    """An export runs on ONNX Runtime, as the shipped model does on a CPU; the rest on PyTorch."""
    on_cpu = device is None or device.partition(":")[0] == "cpu"
    if weights is None and on_cpu:
        weights = SHIPPED_EXPORT
    if weights is not None and is_named_as_export(weights):
        if not on_cpu:
            raise InputError(f"{weights}: exported models run on the CPU, not on {device}")
        return OnnxModel(ExportFile.read(weights), threads)
    if find_spec("detectron2") is None:
        raise InputError(f"{weights or f'the device {device!r}'} {HOW_TO_INSTALL}")
    from ..modeling.torch_model import TorchModel

    return TorchModel(weights, device)


def within_budget(photos: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
    """Splits ``photos``, in order, into batches that fit the pixel budget once they are padded."""
    batches: list[list[np.ndarray]] = []
    for photo in photos:
        batch = [*batches[-1], photo] if batches else []
        if batch and len(batch) * np.max([p.shape[:2] for p in batch], 0).prod() <= _PIXEL_BUDGET:
            batches[-1] = batch
        else:
            batches.append([photo])
    return batches
