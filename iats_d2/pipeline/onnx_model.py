"""The ONNX Runtime back end, which reads one photo at a time on the CPU."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from ..geometry.boundaries import Boundaries
from ..geometry.strips import CPU_COLUMNS, strip_batches
from .decoding import allowing, decode_ctc, readings_of
from .export_file import ExportFile, new_session
from .model import Maps, Sizes
from .pyramid import Pyramid
from .settings import Settings
from .spelling import Spelling, digit_classes
from .spotting import spot
from .words import Read, Readings, Words

# The others are too small to be worth threads, or int8.
LARGE_STAGES = ("detect", "read")
# Each model's sessions, by stage and number of threads, made when they are first needed.
_sessions: WeakKeyDictionary["OnnxModel", dict[tuple[str, int], Any]] = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):  # A child would wait for ever on a session's threads.
    os.register_at_fork(before=_sessions.clear)


class OnnxModel:
    """A ``Model`` and its ``Stages``. ``threads`` is the most that one photo uses."""

    batch_size = 1

    def __init__(self, file: ExportFile, threads: int) -> None:
        self.settings = Settings.from_config(file.config)
        self.feature_stride = file.preprocessing["feature_stride"]
        self.file = file
        self._threads = threads
        self._own = threading.local()

    @contextmanager
    def running(self, threads: int) -> Iterator[None]:
        # A session's threads are fixed, so photos that share the cores get one each.
        self._own.threads = threads if threads == self._threads else 1
        yield

    def stop_reading(self) -> None:
        self.settings = replace(self.settings, reads=False)

    def spot(self, photos: Sequence[np.ndarray]) -> list[Words]:
        return [words for photo in photos for words in spot(self, [photo])]

    def detect(self, images: Sequence[np.ndarray]) -> Maps:
        (image,) = images
        unit, mean = (self.file.preprocessing[key] for key in ("size_divisibility", "mean"))
        below, right = (-extent % unit for extent in image.shape[:2])
        padded = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=mean)
        return Maps(*self.run("detect", image=cv2.cvtColor(padded, cv2.COLOR_RGB2RGBA)[None]))

    def refine(
        self, maps: Maps, sizes: Sizes, image_index: np.ndarray, contours: np.ndarray
    ) -> np.ndarray:
        size = np.array(sizes, np.int64)
        return self.run(
            "refine", features=maps.features, priors=maps.priors, size=size, contours=contours
        )[0]

    def read_stage(self, photos: Sequence[np.ndarray], maps: Maps, sizes: Sizes) -> Read:
        return self.reader_of(*photos)

    def reader_of(self, photo: np.ndarray) -> Read:
        pyramid, charset, spelling = Pyramid(photo), self.settings.charset, None
        height, widths, margin = self.settings.strips
        if "spell" in self.file.stages:
            spelling = Spelling(
                lambda classes: self.run("spell", classes=classes)[0],
                self.settings.spelling_weight,
                digit_classes(charset),
            )

        def read(_: np.ndarray, boundaries: Boundaries, allow: str | None) -> Readings:
            bias, batches = allowing(charset, allow), []
            for rows, size in strip_batches(boundaries.aspects(), height, widths, CPU_COLUMNS):
                strips = pyramid.strips(boundaries[rows], size, margin)
                scores, views, layouts = self.run("read", strips=strips)
                classes, likelihoods = decode_ctc(scores, bias, spelling)
                readings = readings_of(
                    charset, classes, likelihoods, views, layouts, margin[1] / size[1], scores
                )
                batches.append((rows, readings))
            return Readings.in_order(batches)

        return read

    def run(self, stage: str, **inputs: np.ndarray) -> list[np.ndarray]:
        threads = getattr(self._own, "threads", 1) if stage in LARGE_STAGES else 1
        sessions = _sessions.setdefault(self, {})
        if (stage, threads) not in sessions:
            sessions[stage, threads] = new_session(self.file.stages[stage], threads)
        return sessions[stage, threads].run(None, inputs)
