import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice
from typing import Any, overload

import numpy as np
import torch
from detectron2.structures import Instances
from numpy.typing import ArrayLike

from ..data import TextDatasetMapper
from ..data.mapper import to_tensor
from ..data.photos import Photo, read_photo
from ..errors import InputError, located
from ..files import StrPath
from ..model_file import SHIPPED_NAME
from ..modeling.reading import Reader
from ..modeling.words import photo_pyramid
from ..structures import TextBoundaries
from ..structures.instances import only_words
from .confidence import are_sure
from .configs import check_device, default_config
from .cores import Cores, torch_threads
from .crops import best_in_crop
from .decoding import Constraints
from .lines import sort_into_lines
from .loading import is_exported, load_model

_GPU_BATCH = 16
# Python's share of the work leaves nothing to gain from more.
_MAX_WORKERS = 4
# A batch has at most this many pixels, padding included. Larger photos wait for one another.
_PIXEL_BUDGET = 16_000_000
# A caller's bfloat16 would put coordinates pixels off.
_full_precision = partial(torch.autocast, "cpu", enabled=False)


class Spotter:
    """
    Finds and reads the text in photos. Several threads may share one.

    A photo is a path, a file's bytes, a PIL image, or a uint8 array: RGB (H, W, 3), RGBA (H, W, 4)
    or grey (H, W). OpenCV's arrays are BGR, so pass them as ``array[..., ::-1]``.

    Args:
        weights: a model file, or an ONNX file from ``iats export``. The shipped model by default.
        device: such as "cpu" or "cuda:1". The GPU by default, if there is one.
        allow: the only characters that can occur.
        lexicon: the only words that can occur, or a file of them. With this or ``allow``, results
            also have ``raw_transcripts``, and an empty transcript where nothing matches.

    Example::

        words = Spotter()("sign.jpg")
        print(words.pred_transcripts.tolist())
    """

    def __init__(
        self,
        weights: StrPath | None = None,
        device: str | torch.device | None = None,
        allow: str | None = None,
        lexicon: StrPath | Iterable[str] | None = None,
    ) -> None:
        exported = weights is not None and is_exported(weights)
        device = str(device or ("cpu" if exported else default_config().MODEL.DEVICE))
        check_device(device)
        self.device = torch.device(device)
        self.model, self.cfg = load_model(weights, self.device)
        self._name = weights or SHIPPED_NAME
        if allow is not None or lexicon is not None:
            self._reader()
        self._constraints = Constraints(self.cfg.MODEL.READER.CHARSET, allow, lexicon)
        self._mapper = TextDatasetMapper(self.cfg, is_train=False, give_boundaries=False)
        self._cores = Cores()
        self._on_onnx_runtime = next(self.model.parameters(), None) is None
        self._one_large_photo = threading.Lock()

    def __call__(self, photo: Photo) -> Instances:
        """
        The words on the CPU, in reading order and in the photo's coordinates, with the fields of
        ``IATS.forward``, the number of each word's line in ``lines``, and whether it is ``sure``.
        """
        return self._spot([read_photo(photo)])[0]

    @overload
    def read_many(self, photos: Iterable[Photo]) -> Iterator[Instances]: ...
    @overload
    def read_many(
        self, photos: Iterable[Photo], return_errors: bool
    ) -> Iterator[Instances | InputError]: ...
    def read_many(
        self, photos: Iterable[Photo], return_errors: bool = False
    ) -> Iterator[Instances | InputError]:
        """
        Each photo's words in turn, faster than one call for each: photos are decoded and read
        side by side, and on a GPU in batches. Only a few are in memory at a time.

        Args:
            return_errors: yield the error of a photo that cannot be opened, and go on.
        """
        workers, remaining = min(self._cores.count, _MAX_WORKERS), iter(photos)
        size = 1 if self.device.type == "cpu" else _GPU_BATCH
        batches = iter(lambda: list(islice(remaining, size)), [])
        with ThreadPoolExecutor(workers) as pool, torch_threads(self._cores.count):
            running: deque[Future[list[Instances | InputError]]] = deque()
            while True:
                running += (
                    pool.submit(self._spot_readable, batch)
                    for batch in islice(batches, 2 * workers - len(running))
                )
                if not running:
                    return
                for result in running.popleft().result():
                    if isinstance(result, InputError) and not return_errors:
                        raise result
                    yield result

    def read_polygons(self, photo: Photo, polygons: Sequence[ArrayLike]) -> Instances:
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
        boundaries = TextBoundaries.from_polygons(arrays, self.cfg.MODEL.TEXT.NUM_POINTS)
        pixels = read_photo(photo)
        return self._finished(self._read(pixels, boundaries), pixels, framed=True)

    def read_crop(self, crop: Photo) -> Instances:
        """Read a picture of one word, whichever way up, straight or curved, as one result."""
        pixels = read_photo(crop)
        frame = torch.tensor([[0, 0, pixels.shape[1], pixels.shape[0]]])
        word = self._read(pixels, TextBoundaries.from_boxes(frame, self.cfg.MODEL.TEXT.NUM_POINTS))
        if self.cfg.MODEL.IATS.DETECT:
            word = best_in_crop(pixels, word, lambda padded: self._found([padded])[0])
        return self._finished(word, pixels, framed=True)

    def read_as_drawn(
        self, pixels: np.ndarray, boundaries: TextBoundaries, allow: str | None = None
    ) -> Instances:
        """What ``Reader.read_as_drawn`` makes of boundaries on an RGB array."""
        reader = self._reader()
        if not reader.reads_pixels:
            raise InputError(f"{self._name}: this needs a model whose reader samples pixels")
        source = photo_pyramid([{"photo": to_tensor(pixels)}], self.device)
        image_index = torch.zeros(len(boundaries), dtype=torch.long, device=self.device)
        with self._running():
            readings = reader.read_as_drawn(source, image_index, boundaries.to(self.device), allow)
        return readings.to("cpu")

    def _reader(self) -> Reader:
        for module in self.model.modules():
            if isinstance(module, Reader):
                return module
        raise InputError(f"{self._name}: holds a detector but no reader")

    def _spot_readable(self, photos: Sequence[Photo]) -> list[Instances | InputError]:
        decoded: list[Any] = []
        for photo in photos:
            try:
                decoded.append(read_photo(photo))
            except InputError as error:
                decoded.append(error)
        readable = [each for each in decoded if not isinstance(each, InputError)]
        results = iter(self._spot(readable) if readable else ())
        return [each if isinstance(each, InputError) else next(results) for each in decoded]

    def _spot(self, photos: Sequence[np.ndarray]) -> list[Instances]:
        groups = _within_budget(photos)
        found = (words for group in groups for words in self._found(group))
        return list(map(self._finished, found, photos))

    def _found(self, photos: Sequence[np.ndarray]) -> list[Instances]:
        if not self.cfg.MODEL.IATS.DETECT:
            raise InputError(f"{self._name}: holds a reader but no detector")
        large = any(each.shape[0] * each.shape[1] > _PIXEL_BUDGET for each in photos)
        with self._one_large_photo if large else nullcontext(), self._running():
            outputs = self.model([self._mapper({"pixels": each}) for each in photos])
        with torch_threads(1), _full_precision():
            return [sort_into_lines(only_words(each["instances"].to("cpu"))) for each in outputs]

    def _read(self, pixels: np.ndarray, boundaries: TextBoundaries) -> Instances:
        inputs = {"image": to_tensor(pixels), "photo": to_tensor(pixels)}
        if not self._reader().reads_pixels:
            inputs = self._mapper({"pixels": pixels})
        with self._running():
            words = self.model([inputs | {"boundaries": boundaries}])[0]["instances"].to("cpu")
        words.lines = torch.arange(len(words))
        return words

    def _finished(self, words: Instances, pixels: np.ndarray, framed: bool = False) -> Instances:
        """With the caller's constraints, and ``sure``."""
        if not words.has("pred_transcripts"):
            return words
        with _full_precision():
            words.sure = are_sure(words, self.cfg.MODEL.READER.CALIBRATION, framed)
        words = self._constraints.apply(words, partial(self.read_as_drawn, pixels))
        if words.has("raw_transcripts"):
            pairs = zip(words.pred_transcripts, words.raw_transcripts, strict=True)
            words.sure &= torch.tensor([a.upper() == b.upper() for a, b in pairs], dtype=torch.bool)
        return words

    @contextmanager
    def _running(self) -> Iterator[None]:
        half = torch.autocast("cuda") if self.device.type == "cuda" else nullcontext()
        with (
            self._cores.claim() as share,
            # PyTorch's idle threads would spin on the cores that ONNX Runtime needs.
            torch_threads(1 if self._on_onnx_runtime else share),
            torch.no_grad(),
            _full_precision(),
            half,
        ):
            yield


def _within_budget(photos: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
    """In order, as batches that are padded to their largest height and width."""
    batches: list[list[np.ndarray]] = []
    for photo in photos:
        batch = [*batches[-1], photo] if batches else []
        if batch and len(batch) * np.max([p.shape[:2] for p in batch], 0).prod() <= _PIXEL_BUDGET:
            batches[-1] = batch
        else:
            batches.append([photo])
    return batches
