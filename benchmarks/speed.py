"""
Prints the speed table of docs/benchmarks.md, beside RapidOCR, or only the parts that are named.
`sizes` and `memory` run only when named. Needs Linux.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from common import IATS, page_of_words, rapid_ocr, row, seconds
from PIL import Image

from iats_d2 import OCR, Spotter
from iats_d2.pipeline.export_file import SHIPPED_EXPORT, ExportFile
from iats_d2.pipeline.onnx_model import LARGE_STAGES, OnnxModel

ROOT = Path(__file__).parents[1]
# Each set, and how many of its photos are read, which keeps RapidOCR within a minute on it.
FOLDERS = {
    "sign photos": ("total_text/test", 100),
    "receipts": ("receipts/val", 24),
    "forms": ("forms/val", 24),
}
PEER_REQUIREMENTS = ("rapidocr==3.10.1", "onnxruntime")
# A new process reads one photo, and prints its status.
FIRST_RESULT = "import sys; {}(sys.argv[1]); print(open('/proc/self/status').read(), flush=True)"
READERS = (
    "from iats_d2 import OCR; OCR(sys.argv[2])",
    "from rapidocr import RapidOCR; RapidOCR(params={'Global.log_level': 'error'})",
)


def photos_of(name: str) -> list[Path]:
    folder, count = FOLDERS[name]
    photos = sorted(Path("datasets", folder).iterdir())
    return photos[:: max(len(photos) // count, 1)][:count]


def compare(title: str, ours: float, theirs: float) -> None:
    row(title, ours, theirs, theirs / ours)


def peak_megabytes(status: str) -> float:
    return int([*re.findall(r"VmHWM:\s*(\d+)", status), 0][0]) / 1024


def stream(weights: Path, paths: Sequence[Path]) -> Iterator[tuple[float, float]]:
    """Runs `iats read`. For each result, the time at which it came and the peak memory in MB."""
    command = [IATS, "read", "--weights", str(weights), *map(str, paths)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for _ in process.stdout or ():
            status = Path(f"/proc/{process.pid}/status").read_text()
            yield time.perf_counter(), peak_megabytes(status)


def warm_times(read: Callable[[str], Any], photos: Sequence[Path]) -> list[float]:
    read(str(photos[0]))
    return [1000 * seconds(read, str(photo)) for photo in photos]


def folders(weights: Path, scratch: Path) -> None:
    peer = rapid_ocr()
    for name in FOLDERS:
        theirs = warm_times(peer, photos := photos_of(name))
        # Several rounds, so that the photos that were under way at the first result count little.
        links = [scratch / f"{name} {n}{p.suffix}" for n, p in enumerate(4 * photos)]
        for link, photo in zip(links, 4 * photos, strict=True):
            link.symlink_to(photo.resolve())
        times = [moment for moment, _ in stream(weights, links)]
        ours = 1000 * (times[-1] - times[len(photos) - 1]) / (3 * len(photos))
        compare(f"A folder of {name}, start-up excluded, ms each", ours, sum(theirs) / len(theirs))
        if name == "sign photos":
            warm = median(warm_times(OCR(weights), photos))
            compare("One photo through a warm OCR, median ms", warm, median(theirs))


def start_up(weights: Path, _: Path) -> None:
    def first_result(reader: str, photo: Path) -> tuple[float, float]:
        start = time.perf_counter()
        command = [sys.executable, "-c", FIRST_RESULT.format(reader), str(photo), str(weights)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            peak = next(filter(None, map(peak_megabytes, process.stdout or ())))
            duration = time.perf_counter() - start
            process.communicate()
            return duration, peak

    photos = photos_of("sign photos")[:5]
    ours, theirs = (np.median([first_result(each, p) for p in photos], 0) for each in READERS)
    compare("A new process, to the first result, s", ours[0], theirs[0])
    compare("Its peak memory, MB", ours[1], theirs[1])


def install(_: Path, scratch: Path) -> None:
    def megabytes(*requirements: str) -> float:
        target = tempfile.mkdtemp(dir=scratch)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", target]
        subprocess.run([*pip, *requirements], check=True, capture_output=True)
        return sum(file.stat().st_size for file in Path(target).rglob("*") if file.is_file()) / 1e6

    # From a copy, as pip builds in the source folder.
    ignored = shutil.ignore_patterns(".*", "build", "datasets", "output", "*.so", "*.egg-info")
    source = shutil.copytree(ROOT, scratch / "source", ignore=ignored)
    compare("The light install, MB", megabytes(str(source)), megabytes(*PEER_REQUIREMENTS))


class TimedModel(OnnxModel):
    def __init__(self, weights: Path, threads: int) -> None:
        super().__init__(ExportFile.read(weights), threads)
        self.spent = dict.fromkeys(self.file.stages, 0.0)

    def run(self, stage: str, **inputs: np.ndarray) -> list[np.ndarray]:
        start = time.perf_counter()
        outputs = super().run(stage, **inputs)
        self.spent[stage] += time.perf_counter() - start
        return outputs


def glue(weights: Path, _: Path) -> None:
    """On one core, as each photo of a folder is read."""
    ocr, photos = OCR(weights, threads=1), [Image.open(p).copy() for p in photos_of("sign photos")]
    ocr.backend = model = TimedModel(weights, ocr.threads)
    ocr(photos[0])
    model.spent = dict.fromkeys(model.spent, 0.0)
    total = sum(seconds(ocr, photo) for photo in photos)
    large = sum(model.spent[stage] for stage in LARGE_STAGES)
    row("All but the large networks, % of a decoded photo's time", 100 * (1 - large / total))
    for stage, spent in model.spent.items():
        row(f"  The {stage} stage, %", 100 * spent / total)


def sizes(weights: Path, _: Path) -> None:
    readers = {"OCR": OCR(weights), "Spotter": Spotter(weights)}
    pages = (1, (200, 60)), (10, (640, 480)), (10, (4000, 3000)), (1000, (2800, 2100))
    for count, size in pages:
        page = page_of_words(count, size, font_size=22)
        for name, read in readers.items():
            duration = median(seconds(read, page) for _ in range(3))
            row(f"{count} words on {size[0]}x{size[1]} pixels, {name}, ms", 1000 * duration)


def memory(weights: Path, scratch: Path) -> None:
    Image.fromarray(page_of_words(300, (8000, 6000), font_size=28)).save(scratch / "large.jpg")
    start, photos = time.perf_counter(), photos_of("sign photos")
    (moment, peak), _ = stream(weights, [scratch / "large.jpg", photos[0]])
    row("48 megapixels, start-up included, s", moment - start)
    row("Its peak memory, MB", peak)
    (scratch / "many").mkdir()
    for index in range(3000):
        os.symlink(photos[index % len(photos)].resolve(), scratch / f"many/{index}.jpg")
    peaks = [peak for _, peak in stream(weights, [scratch / "many"])]
    row("Peak memory after 300 photos, MB", peaks[299])
    row("Peak memory after 3,000 photos, MB", max(peaks))


PARTS = {part.__name__: part for part in (folders, start_up, install, glue, sizes, memory)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--weights", type=Path, default=SHIPPED_EXPORT, help="an export")
    options = parser.parse_args()
    print(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0])
    row("", "Ours", "RapidOCR", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts or list(PARTS)[:4]:
            PARTS[name](options.weights, Path(scratch))


if __name__ == "__main__":
    main()
