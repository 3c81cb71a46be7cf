from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..errors import InputError
from ..files import StrPath
from .frames import Frame, frames_of
from .page import Page
from .photos import Photo
from .predictor import Predictor
from .words import Words


class OCR(Predictor[Page]):
    """
    Finds and reads the text in photos, and gives each as a ``Page``. Threads may share one, and it
    can be pickled or forked.

    A photo is a path, a file's bytes, a PIL image, or a uint8 array: RGB (H, W, 3), RGBA (H, W, 4)
    or grey (H, W). OpenCV's arrays are BGR, so pass them as ``array[..., ::-1]``.

    Args:
        weights: an ONNX file from ``iats export``, or a model file, which needs PyTorch. The
            shipped model by default.
        threads: how many cores to use. By default, all that the process may.
        allow: the only characters that can occur.
        lexicon: the only words that can occur, or a file of them.
        device: such as "cuda:1", which needs PyTorch. By default the shipped model and exports run
            on the CPU, and a model file on the GPU if there is one.
        detect_only: outline all text, legible or not, and read none.

    Example::

        print(OCR()("sign.jpg").text)
    """

    def read_file(self, path: StrPath, every: float = 1.0) -> Iterator[Page]:
        """Each page of a PDF or TIFF, a video's frames ``every`` so many seconds, or one photo."""
        for _, page in self.read_frames(frames_of(path, every)):
            if isinstance(page, InputError):
                raise page
            assert page is not None
            yield page

    def read_frames(
        self, frames: Iterable[Frame], cropped: bool = False
    ) -> Iterator[tuple[Frame, Page | InputError | None]]:
        """As ``read_many``, each frame with its page, its error, or None if it was skipped."""
        return self._side_by_side(partial(self._read_batch, cropped=cropped), frames)

    def _read_batch(
        self, frames: Sequence[Frame], cropped: bool
    ) -> list[tuple[Frame, Page | InputError | None]]:
        photos = [p for _, p in frames if p is not None and not isinstance(p, InputError)]
        pages = map(self._crop_or_error, photos) if cropped else iter(self._spot(photos))

        def outcome(frame: Frame) -> Page | InputError | None:
            if frame.photo is None or isinstance(frame.photo, InputError):
                return frame.photo
            page = next(pages)
            return page if isinstance(page, InputError) else replace(page, **frame.place._asdict())

        return [(frame, outcome(frame)) for frame in frames]

    def _crop_or_error(self, crop: Photo) -> Page | InputError:
        try:
            return self.read_crop(crop)
        except InputError as error:
            return error

    def _result(self, name: str, size: tuple[int, int], words: Words) -> Page:
        return Page.of(name, size, words, self.settings)
