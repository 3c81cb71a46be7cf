"""The inputs on which the ranges of an int8 export are measured."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..data.coco import polygon_of, words_of
from ..data.synth import Generator
from ..files import StrPath
from ..geometry.boundaries import Boundaries
from ..pipeline.export_file import ExportFile
from ..pipeline.onnx_model import LARGE_STAGES, OnnxModel
from ..pipeline.photos import read_photo

_SCENES, _SCENE_SHAPE = 6, (384, 384)
# More photos than this are thinned out evenly.
_MAX_PHOTOS = 24

Feed = dict[str, np.ndarray]


class _Recorder(OnnxModel):
    def __init__(self, file: ExportFile) -> None:
        super().__init__(file, threads=1)
        self.feeds: dict[str, list[Feed]] = defaultdict(list)

    def run(self, stage: str, **inputs: np.ndarray) -> list[np.ndarray]:
        if stage in LARGE_STAGES:
            self.feeds[stage].append(inputs)
        return super().run(stage, **inputs)


def typical_inputs(file: ExportFile, photos: Sequence[StrPath]) -> dict[str, list[Feed]]:
    """What the large stages of ``file`` get for some of ``photos`` and a few generated scenes."""
    model, generator, rng = _Recorder(file), Generator(), np.random.default_rng(0)
    for _ in range(_SCENES):
        scene = generator.scene(rng, _SCENE_SHAPE)
        model.detect([scene["pixels"]])
        if model.settings.reads:  # The reader has its turn even if the detector finds nothing.
            polygons = [polygon_of(word) for word in words_of(scene) if not word["iscrowd"]]
            words = Boundaries.from_polygons(polygons, model.settings.num_points)
            model.reader_of(scene["pixels"])(np.zeros(len(words), int), words, None)
    for photo in photos[:: max(-(-len(photos) // _MAX_PHOTOS), 1)]:
        model.spot([read_photo(photo)])
    return model.feeds
