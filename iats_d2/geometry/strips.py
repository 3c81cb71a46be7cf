"""Where a word's straightened strip lies in the photo, by a thin-plate spline."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np

from .arrays import Array, norm

# A strip is sampled an octave further up the photo's pyramid once its rows are this far apart.
_MAX_ROW_STEP = 1.5
# A CPU reads strips of this many columns in all at a time, which fit its cache.
CPU_COLUMNS = 2048
# OpenCV remaps only what has fewer rows and columns than this.
REMAP_LIMIT = 2**15 - 1


def strip_boundary(num_points: int, size: tuple[int, int], margin: tuple[int, int]) -> np.ndarray:
    """The boundary (K, 2) on a strip of ``size``, ``margin`` inside its edges; both are (y, x)."""
    x = np.linspace(margin[1], size[1] - margin[1], num_points // 2)
    y = np.repeat([margin[0], size[0] - margin[0]], num_points // 2)
    return np.column_stack([np.r_[x, x[::-1]], y]).astype(np.float32)


@lru_cache(maxsize=128)
def spline_matrix(num_points: int, size: tuple[int, int], margin: tuple[int, int]) -> np.ndarray:
    """
    The weights (K, h * w) of a boundary's points at each cell of its strip. The control points on
    the strip are fixed, so the spline is linear.
    """
    # One scale for both axes keeps the strip's true aspect, and with it the bend of long arcs.
    controls = strip_boundary(num_points, size, margin).T.astype(float) / size[0]
    centres = (np.indices(size)[::-1].reshape(2, -1) + 0.5) / size[0]

    def basis(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        squared = (x - controls[0, :, None]) ** 2 + (y - controls[1, :, None]) ** 2
        return np.vstack([squared * np.log(squared + 1e-30), np.ones_like(x), x, y])

    system = np.zeros((num_points + 3, num_points + 3))
    system[:, :num_points] = basis(*controls)
    system[:num_points, num_points:] = system[num_points:, :num_points].T
    # Neither goes through BLAS, which would start threads that spin.
    inverse = cv2.invert(system)[1][:num_points]
    return np.einsum("kc,cn->kn", inverse, basis(*centres)).astype(np.float32)


def strip_widths(aspects: np.ndarray, height: int, widths: Sequence[int]) -> np.ndarray:
    """For each word, the narrowest of the ascending ``widths`` that does not squeeze it."""
    choices = np.array(widths)
    return choices[choices[:-1].searchsorted(aspects * height)]


def strip_batches(
    aspects: np.ndarray, height: int, widths: Sequence[int], max_columns: int | None = None
) -> Iterator[tuple[np.ndarray, tuple[int, int]]]:
    """Groups words by the size of their strips. Yields each group's indices and that size."""
    chosen = strip_widths(aspects, height, widths)
    for width in sorted(set(chosen.tolist())):
        rows = np.flatnonzero(chosen == width)
        count = max(max_columns // width, 1) if max_columns else len(rows)
        for start in range(0, len(rows), count):
            yield rows[start : start + count], (height, width)


def octaves_of(spans: Array, rows: int) -> Array:
    """
    The pyramid level (N,) at which each strip does not alias.

    Args:
        spans: (N, w, 2), from the first of a strip's ``rows`` to the last, in the photo.
    """
    row_steps = norm(spans).mean(1) / max(rows - 1, 1)
    return sum(row_steps > _MAX_ROW_STEP * 2**octave for octave in range(12))


def remap(pixels: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The bilinear colours (N, h, w, C) of a picture at ``x`` and ``y`` (N, h, w), in cells."""
    maps = (each.reshape(-1, each.shape[2]) for each in (x, y))
    values = cv2.remap(pixels, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    return values.reshape(*x.shape, -1)
