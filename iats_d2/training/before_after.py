"""Scores a fine-tuned model beside the one that it started from."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from detectron2.config import CfgNode

from ..data.catalog import load_dataset
from ..data.coco import Record
from ..data.mapper import record_photo
from ..data.synth import Generator
from ..data.synth.kinds import GENERAL_KINDS
from ..evaluation.evaluator import predictions_of
from ..evaluation.protocols import get_protocol
from ..evaluation.scoring import Comparison
from ..model_file import SUFFIX
from ..modeling.spotter import Spotter
from .fine_tuning import can_draw, familiar_words, starts_from_spotter

_GENERAL_SCENES, _SCENE_SIZE = 24, (448, 448)


class BeforeAndAfter:
    """
    End-to-end F on each of ``DATASETS.TEST`` and on general text. It is made before training, as a
    resumed run may replace the file in ``MODEL.WEIGHTS``.
    """

    def __init__(self, cfg: CfgNode) -> None:
        self.cfg = cfg
        self.start = Spotter(cfg.MODEL.WEIGHTS, cfg.MODEL.DEVICE)
        self.sets = {name: load_dataset(name) for name in cfg.DATASETS.TEST}
        if can_draw(charset := self.start.settings.charset):
            scenes = min(_GENERAL_SCENES, cfg.SOLVER.MAX_ITER)  # A trial should end quickly.
            self.sets["General text (synthetic)"] = general_text(cfg.MODEL.WEIGHTS, charset, scenes)

    @classmethod
    def of(cls, cfg: CfgNode) -> "BeforeAndAfter | None":
        """None unless the run is fine-tuning."""
        return cls(cfg) if starts_from_spotter(cfg) else None

    def log(self) -> None:
        if not self.sets:
            return
        cfg = self.cfg
        trained = Path(cfg.OUTPUT_DIR, f"model_best{SUFFIX}")
        # Without a test set, a best model is left over from before the run was resumed.
        if not (cfg.DATASETS.TEST and trained.exists()):
            trained = trained.with_stem("model_final")
        models = self.start, Spotter(trained, cfg.MODEL.DEVICE)
        width = max(map(len, self.sets))
        lines = [
            f"End-to-end F of {cfg.MODEL.WEIGHTS} and {trained}:",
            f"{'':{width}}  before   after",
        ]
        for name, records in self.sets.items():
            before, after = (_score(model, records, cfg.TEST.TEXT.PROTOCOL) for model in models)
            lines.append(f"{name:{width}}{before:8.1f}{after:8.1f}")
        logging.getLogger("detectron2").info("%s", "\n".join(lines))


def general_text(weights: str, charset: str, scenes: int) -> list[Record]:
    """The same scenes for every run from ``weights``, with other words than those replayed."""
    words = familiar_words(weights, seed=1)
    generator = Generator(words=[words] if words else (), charset=charset, kinds=GENERAL_KINDS)
    rng = np.random.default_rng(0)
    return [generator.scene(rng, _SCENE_SIZE) for _ in range(scenes)]


def _score(model: Spotter, records: Sequence[Record], protocol: str) -> float:
    found = map(predictions_of, model.read_many(map(record_photo, records)))
    photos = list(zip(records, found, strict=True))
    return Comparison(photos, get_protocol(protocol)).scores()["end_to_end"]["f"]
