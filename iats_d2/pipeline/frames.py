"""Every picture in a file: a photo, the pages of a PDF or TIFF, or the frames of a video."""

import io
import math
import os
import re
import threading
from collections.abc import Callable, Container, Generator, Iterator
from contextlib import closing
from functools import partial
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageSequence

from ..errors import InputError, TooLargeError
from ..files import StrPath
from .photos import PHOTO_SUFFIXES, Photo, check_pixels, decoded, naming, open_image

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".ogv", ".webm", ".wmv"}
)
INPUT_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES | {".pdf"}
MAX_PAGES = 10_000
PDF_DPI = 200
# A larger page, such as a scan saved at one point for each pixel, is drawn at fewer dots an inch.
_MAX_PDF_PIXELS = 25_000_000
# PDFium is not thread-safe, even between documents.
_pdfium_lock = threading.RLock()
# MP4 and QuickTime, Matroska, AVI, FLV, Ogg, ASF, and MPEG's program and transport streams. FFmpeg
# would also take a playlist, and open whatever that names.
_VIDEO_HEADER = re.compile(
    rb".{4}(ftyp|moov|mdat|wide|free)|\x1aE\xdf\xa3|RIFF.{4}AVI |FLV|OggS|0&\xb2u"
    rb"|\0\0\x01[\xba\xb3]|(G.{187}){3}|(.{4}G.{187}){3}",
    re.DOTALL,
)
_MICROSECONDS = 1_000_000
# A header's duration may be an estimate, or that of the sound.
_DURATION_SLACK = 2 * _MICROSECONDS
# TIFF's NewSubfileType, whose lowest bit marks a smaller copy of another picture.
_SUBFILE_TYPE = 254


class Place(NamedTuple):
    """Where a picture is: ``page`` counts from 1, and ``time`` is in seconds."""

    file_name: str
    page: int | None = None
    time: float | None = None

    @property
    def suffix(self) -> str:
        """Tells it from its file's other pictures, in a file name that sorts in their order."""
        if self.time is not None:
            return f".time-{self.time:09.3f}"
        return "" if self.page is None else f".page-{self.page:04}"

    def __str__(self) -> str:
        if self.time is not None:
            return f"{self.file_name} at {self.time} s"
        return self.file_name if self.page is None else f"{self.file_name} page {self.page}"


class Frame(NamedTuple):
    """``photo`` is None if it was skipped, and an error if it could not be opened."""

    place: Place
    photo: Photo | InputError | None


# Decodes a picture, but only until its file moves on to the next.
_Load = Callable[[], Photo]
_Pictures = Generator[tuple[Place, _Load], None, None]
# Pictures, each with the microseconds at which it appears and disappears.
_Timeline = Generator[tuple[int, int, _Load], None, None]


def frames_of(
    path: StrPath, every: float = 1.0, skip: Container[Place] = (), content: bytes | None = None
) -> Iterator[Frame]:
    """
    A file's pictures, one at a time. A bad page is an error among them, and a bad file a last one.

    Args:
        every: of a video or animation, take the frames that show at multiples of this many
            seconds, each once. 0 takes them all.
        skip: places that need not be decoded.
        content: the file's bytes, if ``path`` is only its name.
    """
    if not 0 <= every < math.inf:
        raise InputError(f"the seconds between frames must be 0 or more, not {every}")
    name = os.fspath(path)
    try:
        with naming(name), open(name, "rb") if content is None else io.BytesIO(content) as source:
            # A pipe, such as /dev/stdin, gives its bytes only once.
            file = source if source.seekable() else io.BytesIO(source.read())
            if name.lower().endswith(".pdf"):
                pictures = _pdf_pages(name, file)
            elif name.lower().endswith(tuple(VIDEO_SUFFIXES)):
                pictures = _sampled(name, _video(name, file), every)
            else:
                pictures = _image_pictures(name, file, every)
            with closing(pictures):
                for place, load in pictures:
                    yield Frame(place, None if place in skip else _loaded(place, load))
    except InputError as error:
        yield Frame(Place(name), error)


def _loaded(place: Place, load: _Load) -> Photo | InputError:
    try:
        with naming(place):
            return load()
    except InputError as error:
        return error


def _check_pages(name: str, pages: int) -> None:
    if pages > MAX_PAGES:
        raise TooLargeError(f"{name}: has over {MAX_PAGES:,} pages")


def _pdf_pages(name: str, file: BinaryIO) -> _Pictures:
    import pypdfium2  # Only a PDF should pay for loading it.

    def render(index: int) -> np.ndarray:
        with _pdfium_lock, closing(document[index]) as page:
            scale = min(PDF_DPI / 72, math.sqrt(_MAX_PDF_PIXELS / math.prod(page.get_size())))
            with closing(page.render(scale, rev_byteorder=True)) as bitmap:
                return bitmap.to_numpy()[..., :3].copy()

    with _pdfium_lock:
        document = pypdfium2.PdfDocument(file)
        document.init_forms()  # Or what was typed into a form would not be drawn.
        pages = len(document)
    try:
        _check_pages(name, pages)
        for index in range(pages):
            yield Place(name, page=index + 1), partial(render, index)
    finally:
        with _pdfium_lock:
            document.close()


def _image_pictures(name: str, file: BinaryIO, every: float) -> _Pictures:
    def page(index: int) -> np.ndarray:
        image.seek(index)
        return decoded(image)

    with open_image(file) as image:
        # A JPEG's further pictures are previews, depth maps and gain maps.
        if image.format == "MPO" or not getattr(image, "is_animated", False):
            # Given its path, the thread that reads a photo also decodes it.
            yield Place(name), lambda: decoded(image) if isinstance(file, io.BytesIO) else name
        elif image.format in ("TIFF", "HEIF"):
            indices = _page_indices(name, image)
            for number, index in enumerate(indices, 1):
                yield Place(name, number if len(indices) > 1 else None), partial(page, index)
        else:
            yield from _sampled(name, _animation(image), every)


def _page_indices(name: str, image: Image.Image) -> list[int]:
    """The picture that a viewer opens, then the others, without thumbnails."""
    indices = [image.tell()]
    for index, picture in enumerate(ImageSequence.Iterator(image)):
        _check_pages(name, index + 1)
        if index != indices[0] and not getattr(picture, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & 1:
            indices.append(index)
    return indices


def _sampled(name: str, timeline: _Timeline, every: float) -> _Pictures:
    step = max(round(every * _MICROSECONDS), 1)
    with closing(timeline):
        for start, end, load in timeline:
            if start + -start % step < end:
                yield Place(name, time=round(start / _MICROSECONDS, 3)), load


def _animation(image: Image.Image) -> _Timeline:
    end = 0
    for frame in ImageSequence.Iterator(image):
        frame.load()  # Some formats only then tell the duration.
        milliseconds = frame.info.get("duration", 0)
        # Browsers show the briefest frames for a tenth of a second.
        start, end = end, end + round(1000 * (milliseconds if milliseconds > 10 else 100))
        yield start, end, partial(decoded, frame)


def _video(name: str, file: BinaryIO) -> _Timeline:
    if not _VIDEO_HEADER.match(file.read(1024)):
        raise InputError(f"{name}: not a video in a format that can be read")
    file.seek(0)
    capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
    try:
        check_pixels(capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        more, picture = capture.read()
        if not more:
            raise InputError(f"{name}: the video is damaged, or its codec cannot be decoded")
        period = _MICROSECONDS / capture.get(cv2.CAP_PROP_FPS)
        end = 0
        # Frame rates vary, so only the next frame tells how long this one shows.
        while more:
            shown, start = picture, end
            more, picture = capture.read()
            end = round(1000 * capture.get(cv2.CAP_PROP_POS_MSEC))
            if not more or end <= start:
                end = start + round(period)
            yield start, end, partial(cv2.cvtColor, shown, cv2.COLOR_BGR2RGB)
        promised = period * capture.get(cv2.CAP_PROP_FRAME_COUNT)
        if end + _DURATION_SLACK < promised:
            raise InputError(
                f"{name}: has frames for only {end / _MICROSECONDS:.0f} of the "
                f"{promised / _MICROSECONDS:.0f} seconds in its header. It may be damaged, or only "
                "trimmed or shorter than its sound"
            )
    finally:
        capture.release()
