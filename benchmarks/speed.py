"""Prints the speed table of docs/benchmarks.md, or the parts that are named. Needs Linux."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import torch
from common import IATS, iats, page_of_words, rapid_ocr, seconds
from detectron2.utils.events import EventStorage
from paper_model import paper_model
from PIL import Image
from torch import nn

from iats_d2 import Spotter, TextTrainer
from iats_d2.training.configs import load_config

FOLDER = Path("datasets/total_text/test")
PHOTOS = sorted(FOLDER.iterdir())


def stream(*paths: Path) -> Iterator[tuple[float, int]]:
    """Runs `iats read`. For each result, the time at which it came and the peak memory in MB."""
    with subprocess.Popen([IATS, "read", *map(str, paths)], stdout=subprocess.PIPE) as process:
        for _ in process.stdout or ():
            status = Path(f"/proc/{process.pid}/status").read_text()
            yield time.perf_counter(), int([*re.findall(r"VmHWM:\s*(\d+)", status), 0][0]) // 1024


@contextmanager
def stopwatch(modules: Sequence[nn.Module]) -> Iterator[list[float]]:
    """Yields a list whose sum is the time spent in ``modules``."""
    marks: list[float] = []
    hooks = [
        m.register_forward_pre_hook(lambda *_: marks.append(-time.perf_counter())) for m in modules
    ]
    hooks += [
        m.register_forward_hook(lambda *_: marks.append(time.perf_counter())) for m in modules
    ]
    yield marks
    for hook in hooks:
        hook.remove()


def against_the_peer(_: Path) -> None:
    times = [moment for moment, _ in stream(FOLDER)]
    folder = (times[-1] - times[0]) / (len(times) - 1)
    readers: list[Any] = [Spotter(), rapid_ocr()]
    ours, theirs = (
        [seconds(read, str(path)) for path in PHOTOS[:1] + PHOTOS][1:] for read in readers
    )
    for title, own, peer in (
        ("iats read over the folder, mean", folder, sum(theirs) / len(theirs)),
        ("A warm Spotter, median", median(ours), median(theirs)),
    ):
        print(
            f"{title}: {1000 * own:.0f} ms; RapidOCR {1000 * peer:.0f} ms; {peer / own:.1f} times"
        )


def start_up(_: Path) -> None:
    def first_result() -> float:
        start = time.perf_counter()
        ((moment, _),) = stream(PHOTOS[0])
        return moment - start

    importing = [
        sys.executable,
        "-c",
        "import os, detectron2.modeling, detectron2.data; os._exit(0)",
    ]
    print(f"iats --help: {median(seconds(iats, '--help') for _ in range(5)):.2f} s")
    floor = median(seconds(subprocess.run, importing) for _ in range(5))
    print(f"Importing Detectron2: {floor:.2f} s")
    print(f"The first photo: {median(first_result() for _ in range(5)):.2f} s")


def glue(_: Path) -> None:
    spotter = Spotter()
    model, photos = spotter.model, [Image.open(path).copy() for path in PHOTOS[::3]]
    parts = {
        "The backbone": model.backbone,
        "IBM's head": model.detector.ibm.head,
        "The reader's encoder": model.reader.recognizer.encoder,
        "REM and BRM": model.detector.refiner,
        "DSM": model.reader.sampler,
        "The spelling model": model.reader.recognizer.spelling,
    }
    with ExitStack() as stack:
        marks = [stack.enter_context(stopwatch([part])) for part in parts.values()]
        total = sum(seconds(spotter, photo) for photo in photos)
    shares = [100 * sum(each) / total for each in marks]
    print(f"REM, BRM, DSM and glue: {100 - sum(shares[:3]):.0f}% of a decoded photo's time")
    for title, share in zip([*parts, "The rest"], [*shares, 100 - sum(shares)], strict=True):
        print(f"  {title}: {share:.0f}%")


def many_words(_: Path) -> None:
    spotter = Spotter()
    for count in (10, 100, 1000):
        page = page_of_words(count, (2800, 2100), font_size=22)
        found, duration = len(spotter(page)), median(seconds(spotter, page) for _ in range(3))
        print(f"{count} words on 2800x2100 pixels: {found} found in {duration:.2f} s")


def memory(scratch: Path) -> None:
    Image.fromarray(page_of_words(300, (8000, 6000), font_size=28)).save(
        large := scratch / "large.jpg"
    )
    start = time.perf_counter()
    ((moment, peak),) = stream(large)
    print(f"48 megapixels, start-up included: {moment - start:.1f} s, peak {peak} MB")
    (scratch / "many").mkdir()
    for index in range(3000):
        os.symlink(PHOTOS[index % len(PHOTOS)].resolve(), scratch / f"many/{index}.jpg")
    peaks = [peak for _, peak in stream(scratch / "many")]
    print(f"A folder: peak {peaks[299]} MB after 300 photos, {max(peaks)} MB after 3,000")


def training(_: Path) -> None:
    cfg = load_config("IATS/lite.yaml", ["DATASETS.TRAIN", ("datasets/total_text/train.json",)])
    model = TextTrainer.build_model(cfg).train()
    model.load_state_dict(Spotter("iats://lite").model.state_dict())
    optimizer, batches = (
        TextTrainer.build_optimizer(cfg, model),
        iter(TextTrainer.build_train_loader(cfg)),
    )
    loading, total = [], []
    with EventStorage():
        for _step in range(22):
            start = time.perf_counter()
            batch = next(batches)
            loading.append(time.perf_counter() - start)
            optimizer.zero_grad()
            sum(model(batch).values()).backward()
            optimizer.step()
            total.append(time.perf_counter() - start)
    share = 100 * sum(loading[2:]) / sum(total[2:])
    print(f"Training lite: {median(total):.2f} s a step, {share:.0f}% of it data and targets")


def heads_of_the_paper_model(_: Path) -> None:
    model, inputs = paper_model(page_of_words(20, (960, 640), font_size=28), "cpu")
    with torch.no_grad():
        model([inputs])
        with stopwatch([model.backbone]) as marks:
            total = sum(seconds(model, [inputs]) for _ in range(3))
    share = 100 * (1 - sum(marks) / total)
    print(f"ResNet-50-DCN at 20 words: {total / 3:.1f} s, {share:.0f}% of it after the neck")


PARTS: list[Callable[[Path], None]] = [
    against_the_peer,
    start_up,
    glue,
    many_words,
    memory,
    training,
    heads_of_the_paper_model,
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for part in PARTS:
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(temporary))
