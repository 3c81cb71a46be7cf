"""The one photo loader. Photos are RGB arrays (H, W, 3) of uint8, as a viewer shows them."""

import io
import os
import struct
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError, features
from pillow_heif import register_heif_opener

from ..errors import InputError, TooLargeError, one_line
from ..files import StrPath

type Photo = StrPath | bytes | Image.Image | np.ndarray

MAX_PIXELS = 250_000_000
# Pillow's other formats are no photos, and some of them start other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
PHOTO_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff"}
    | {".webp"}
)
# The EXIF orientations from this one on swap width and height.
_FIRST_SIDEWAYS = 5
_UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

register_heif_opener()
# Pillow's own limit would refuse a phone's largest photos.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("error", category=Image.DecompressionBombWarning)


class Probe(NamedTuple):
    # Height and width, as a viewer shows them.
    size: tuple[int, int]
    # EXIF's, from 1 for none to 8.
    orientation: int


def read_photo(photo: Photo, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """From a path, a file's bytes, a PIL image, or a uint8 array that is RGB, RGBA or grey."""
    if isinstance(photo, Image.Image):
        with naming(getattr(photo, "filename", "") or "the image", max_pixels):
            return _to_rgb(_upright(photo))
    if not isinstance(photo, str | os.PathLike | bytes):
        return _from_array(np.asarray(photo))
    with _opened(photo, max_pixels) as image:
        return _to_rgb(_upright(image))


def probe_photo(path: StrPath, only_header: bool = False) -> Probe:
    """Fails where ``read_photo`` would, in a fraction of the time, unless ``only_header``."""
    with _opened(path, MAX_PIXELS) as image:
        width, height = image.size
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        orientation = orientation if orientation in _UPRIGHTING else 1
        # Pillow gives a TIFF's size as it will be once it is turned.
        sideways = orientation >= _FIRST_SIDEWAYS and image.format != "TIFF"
        if not only_header:
            image.draft("L", (1, 1))
            image.load()
    return Probe((width, height) if sideways else (height, width), orientation)


def check_header(content: bytes, max_pixels: int) -> None:
    """Refuses, without decoding it, a file that is no photo or too large a one."""
    with _opened(content, max_pixels):
        pass


def check_labelled_size(record: Mapping[str, Any], size: Sequence[int]) -> None:
    height, width = record.get("height", size[0]), record.get("width", size[1])
    if (height, width) != tuple(size):
        raise InputError(
            f"{record['file_name']}: is {size[1]}x{size[0]} as a viewer shows it, "
            f"but is labelled as {width}x{height}"
        )


@contextmanager
def _opened(source: StrPath | bytes, max_pixels: int) -> Iterator[Image.Image]:
    name, file = ("the file", io.BytesIO(source)) if isinstance(source, bytes) else (source, source)
    with naming(name, max_pixels), open_image(file) as image:
        check_pixels(*image.size, max_pixels)
        yield image


def open_image(file: StrPath | BinaryIO) -> Image.Image:
    """Reads only the header. Call it, and the next two, within ``naming``."""
    return Image.open(file, formats=_FORMATS)


def check_pixels(width: float, height: float, max_pixels: int = MAX_PIXELS) -> None:
    if width * height > max_pixels:
        raise Image.DecompressionBombError


def decoded(image: Image.Image) -> np.ndarray:
    """The picture that an open file is at."""
    check_pixels(*image.size)
    return _to_rgb(_upright(image))


@contextmanager
def naming(name: object, max_pixels: int = MAX_PIXELS) -> Iterator[None]:
    """Turns a decoder's errors into one that names the picture."""
    try:
        yield
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise TooLargeError(f"{name}: has over {max_pixels / 1e6:g} megapixels") from error
    except UnidentifiedImageError as error:
        if str(name).lower().endswith(".avif") and not features.check("avif"):  # As conda-forge's.
            remedy = "pip install --force-reinstall --no-deps pillow"
            raise InputError(f"{name}: this Pillow was built without AVIF; `{remedy}`") from error
        raise InputError(f"{name}: not a photo in a format that can be read") from error
    except (LookupError, TypeError, struct.error) as error:  # Pillow's, past the first picture.
        raise InputError(f"{name}: is damaged") from error
    except (EOFError, OSError, RuntimeError, SyntaxError, ValueError) as error:
        reason = getattr(error, "strerror", None) or one_line(error)
        raise InputError(f"{name}: {reason}") from error


def _upright(image: Image.Image) -> Image.Image:
    """``ImageOps.exif_transpose`` also rewrites the other tags, and fails on a mistyped one."""
    image.load()  # This turns a TIFF, and drops its tag.
    turn = _UPRIGHTING.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)


def _from_array(array: np.ndarray) -> np.ndarray:
    shapes = ((3,), (4,), ())
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in shapes or not array.size:
        raise InputError(
            f"a photo's array must be uint8 of shape (H, W, 3), (H, W, 4) or (H, W), "
            f"not {array.dtype} of shape {array.shape}"
        )
    if array.shape[2:] == (3,):
        return np.ascontiguousarray(array)
    return _to_rgb(Image.fromarray(array))


def _to_rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these deep greys to white.
        grey = np.asarray(image, np.float32)
        image = Image.fromarray(cv2.convertScaleAbs(grey, alpha=255 / float(grey.max() or 1)))
    if image.has_transparency_data:
        # On mid grey, neither black nor white text vanishes.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "gray"), image.convert("RGBA"))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def resize(photo: np.ndarray, scale: float) -> np.ndarray:
    """Resize without aliasing, and faster than an area filter at an arbitrary ratio."""
    size = max(round(photo.shape[1] * scale), 1), max(round(photo.shape[0] * scale), 1)
    while photo.shape[1] >= 2 * size[0] and photo.shape[0] >= 2 * size[1]:
        photo = cv2.resize(
            photo, (photo.shape[1] // 2, photo.shape[0] // 2), interpolation=cv2.INTER_AREA
        )
    return cv2.resize(photo, size, interpolation=cv2.INTER_LINEAR)


def with_margin(photo: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """With that many more pixels on each side, in the colour along its longer edges."""
    edges = photo[[0, -1]] if photo.shape[0] <= photo.shape[1] else photo[:, [0, -1]]
    ground = np.median(edges, axis=(0, 1)).tolist()
    return cv2.copyMakeBorder(
        photo, rows, rows, columns, columns, cv2.BORDER_CONSTANT, value=ground
    )


def wiped(photo: np.ndarray, polygons: Sequence[np.ndarray]) -> np.ndarray:
    """A copy with each polygon painted over in the colour at its corners."""
    photo = photo.copy()
    for polygon in polygons:
        outline = polygon.astype(np.int32)
        x, y = outline.clip(0, np.array(photo.shape[1::-1]) - 1).T
        ground = np.median(photo[y, x], axis=0).tolist()
        cv2.fillPoly(photo, [outline], ground)
        cv2.polylines(photo, [outline], True, ground, 3, cv2.LINE_AA)
    return photo
