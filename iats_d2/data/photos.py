"""The one photo loader. Photos are RGB arrays (H, W, 3) of uint8, as a viewer shows them."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ..errors import InputError
from ..files import StrPath

PHOTO_SUFFIXES = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})


def read_photo(path: StrPath) -> np.ndarray:
    try:
        with Image.open(path) as image:
            ImageOps.exif_transpose(image, in_place=True)
            return _to_rgb(image)
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not a photo in a format that can be read") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def photo_from_array(array: np.ndarray) -> np.ndarray:
    """A photo from a uint8 array that is RGB (H, W, 3), RGBA (H, W, 4) or grey (H, W)."""
    array = np.asarray(array)
    shapes = ((3,), (4,), ())
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in shapes or not array.size:
        raise InputError(
            f"a photo must be a path or a uint8 array of shape (H, W, 3), (H, W, 4) or (H, W), "
            f"not {array.dtype} of shape {array.shape}"
        )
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
