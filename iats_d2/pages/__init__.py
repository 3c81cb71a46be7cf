"""HTML pages that are one file each. The templates escape all that they are given."""

import base64
import io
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


def data_url(picture: np.ndarray, max_side: int | None = None) -> str:
    image, encoded = Image.fromarray(picture), io.BytesIO()
    if max_side:
        image.thumbnail((max_side, max_side))
    image.save(encoded, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
