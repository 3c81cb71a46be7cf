"""The PyTorch back end, which runs any model of this package on any device."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np
import torch

from ..errors import InputError
from ..files import StrPath
from ..model_file import SHIPPED_WEIGHTS
from ..pipeline.photos import resize
from ..pipeline.scales import usual_scale
from ..pipeline.settings import Settings
from ..pipeline.spotting import spot
from ..pipeline.words import Read, Words
from ..stored_config import check_device, default_device
from ..structures.instances import only_words
from ..structures.maps import to_tensor
from .loading import load_model
from .meta_arch import IATS
from .reading import Reader
from .words import Inputs, to_words

_GPU_BATCH = 16


class TorchModel:
    """The pipeline's ``Model`` for a model file. It runs on the GPU by default, if there is one."""

    def __init__(self, weights: StrPath | None, device: str | None) -> None:
        check_device(device := device or default_device())
        self.device = torch.device(device)
        self.model, self.cfg = load_model(weights or SHIPPED_WEIGHTS, device)
        self._reader = next((m for m in self.model.modules() if isinstance(m, Reader)), None)
        if isinstance(self.model, IATS):
            self.settings = self.model.settings
        else:
            self.settings = replace(Settings.from_config(self.cfg), reads=self._reader is not None)
        self.batch_size = 1 if self.device.type == "cpu" else _GPU_BATCH
        self._callers_threads = torch.get_num_threads()

    @contextmanager
    def running(self, threads: int) -> Iterator[None]:
        half = torch.autocast("cuda") if self.device.type == "cuda" else nullcontext()
        before = torch.get_num_threads()
        torch.set_num_threads(min(threads, self._callers_threads))
        try:
            # A caller's bfloat16 would put coordinates pixels off.
            with torch.no_grad(), torch.autocast("cpu", enabled=False), half:
                yield
        finally:
            torch.set_num_threads(before)

    def stop_reading(self) -> None:
        if isinstance(self.model, IATS):
            self.settings = self.model.settings = replace(self.settings, reads=False)
        elif self.settings.reads:
            raise InputError("this model drops what it cannot read, so it cannot only detect")

    def spot(self, photos: Sequence[np.ndarray]) -> list[Words]:
        if isinstance(self.model, IATS):
            return spot(self.model, photos)
        outputs = self.model(self._inputs(photos))
        return [to_words(only_words(each["instances"].to("cpu"))) for each in outputs]

    def reader_of(self, photo: np.ndarray) -> Read:
        assert self._reader is not None
        inputs, features = [{"photo": to_tensor(photo)}], {}
        if not self._reader.reads_pixels:
            features = self.model.features(inputs := self._inputs([photo]))
        return self._reader.read_stage(self._reader.source(inputs, features), [photo.shape[:2]])

    def _inputs(self, photos: Sequence[np.ndarray]) -> Inputs:
        inputs = []
        for photo in photos:
            height, width = size = photo.shape[:2]
            image = resize(photo, usual_scale(size, self.settings.scales))
            image = image[..., ::-1] if self.cfg.INPUT.FORMAT == "BGR" else image
            pixels = {"image": to_tensor(image), "photo": to_tensor(photo)}
            inputs.append({"height": height, "width": width, **pixels})
        return inputs
