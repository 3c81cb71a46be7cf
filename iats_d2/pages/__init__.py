"""HTML pages that are one file each. The templates escape all that they are given."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from ..files import StrPath, replacing

_TEMPLATES = Environment(
    loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
)


def render(template: str, **context: Any) -> str:
    return _TEMPLATES.get_template(template).render(context, template=template)


def write(template: str, path: StrPath, **context: Any) -> None:
    page = render(template, **context)
    with replacing(path) as partial:
        partial.write_text(page, "utf-8", "backslashreplace")


def data_url(picture: np.ndarray) -> str:
    encoded = io.BytesIO()
    Image.fromarray(picture).save(encoded, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"


def figure(
    picture: np.ndarray | None, size: np.ndarray, outlines: Sequence[tuple[str, np.ndarray]]
) -> dict[str, Any]:
    """
    What the templates' ``figure`` draws.

    Args:
        size: the width and height that the picture has in the outlines' coordinates.
        outlines: each a class of the style sheet, and a (P, 2) polygon in reading order.
    """
    return {
        "url": None if picture is None else data_url(picture),
        "size": size.tolist(),
        "outlines": [
            {"kind": kind, "all": _points(polygon), "top": _points(polygon[: len(polygon) // 2])}
            for kind, polygon in outlines
        ],
    }


def _points(polygon: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in polygon.tolist())
