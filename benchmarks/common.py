"""What the benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from iats_d2.data.synth.fonts import dejavu_folder

IATS = str(Path(sys.executable).with_name("iats"))
WORDS = ("MARKET", "Garden", "STATION", "Bakery", "HARBOUR", "Museum", "TICKETS")


def iats(*arguments: object) -> str:
    """Run the command of this Python's environment, and return what it printed."""
    command = [IATS, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds(function: Callable[..., Any], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def row(title: str, *cells: float | str) -> None:
    shown = (cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells)
    print(f"{title:<60}" + "".join(f"{cell:>10}" for cell in shown), flush=True)


def rapid_ocr() -> Any:
    """The peer, with its defaults. `make .tools/peer` installs it, to be put on PYTHONPATH."""
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error"})


def page_of_words(count: int, size: tuple[int, int], font_size: int) -> np.ndarray:
    """A synthetic photo of ``size`` (width, height), with ``count`` words spread over it."""
    font = ImageFont.truetype(dejavu_folder() / "DejaVuSans-Bold.ttf", font_size)
    page = Image.new("RGB", size, "ivory")
    columns = min(size[0] // (7 * font_size), round(count**0.5))
    step = size[0] / columns, size[1] / -(-count // columns)
    for index in range(count):
        row, column = divmod(index, columns)
        centre = (column + 0.5) * step[0], (row + 0.5) * step[1]
        ImageDraw.Draw(page).text(centre, WORDS[index % len(WORDS)], "navy", font, "mm")
    return np.array(page)
