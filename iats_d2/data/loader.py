"""An endless stream of training batches, mixed from datasets and the generator."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from detectron2.config import CfgNode
from detectron2.data.build import worker_init_reset_seed
from detectron2.utils import comm
from torch.utils.data import DataLoader, IterableDataset

from ..errors import InputError
from .catalog import load_dataset, require_text
from .coco import Record
from .mapper import TextDatasetMapper, record_photo
from .synth import Generator
from .word_crops import WordCrop, WordCropMapper, blank_crop, cut_words

# Makes an endless iterator of samples. It is called in each loader process, after its seeding.
Source = Callable[[], Iterator[Any]]

_SCENE_SIZE_IN_CROPS = 1.5
_POOLED_SCENES = 200
_POOLED_WORDS = 20_000
_PAIR_SHARE = 0.6
# Of the synthetic pictures that a reader gets, those without text and those of one character.
_BLANK_SHARE, _RUN_SHARE = 0.08, 0.15


class MixedBatches(IterableDataset):
    """Batches of mapped samples. Those with a ``strip_width`` share a batch with their like."""

    def __init__(
        self,
        sources: Sequence[Source],
        shares: Sequence[float],
        mapper: Callable[[Any], dict[str, Any]],
        batch_size: int,
    ) -> None:
        self.sources = sources
        self.shares = shares
        self.mapper = mapper
        self.batch_size = batch_size

    def __iter__(self) -> Iterator[list[dict[str, Any]]]:
        streams = [source() for source in self.sources]
        filling = defaultdict(list)
        while True:
            for choice in np.random.choice(len(streams), 1000, p=self.shares):
                sample = self.mapper(next(streams[choice]))
                width = sample.get("strip_width")
                filling[width].append(sample)
                if len(filling[width]) == self.batch_size:
                    yield filling.pop(width)


def build_text_train_loader(cfg: CfgNode) -> DataLoader:
    """Photos for a model that detects, and word crops for one that only reads."""
    batch_size, uneven = divmod(cfg.SOLVER.IMS_PER_BATCH, comm.get_world_size())
    if uneven or batch_size < 1:
        raise InputError("SOLVER.IMS_PER_BATCH must be a multiple of the number of processes")
    datasets: list[Any] = [load_dataset(name) for name in cfg.DATASETS.TRAIN]
    if cfg.MODEL.ROI_HEADS.NAME == "TextROIHeads":  # Its other classes may have sets of their own.
        require_text(", ".join(cfg.DATASETS.TRAIN), [r for records in datasets for r in records])
    else:
        for name, records in zip(cfg.DATASETS.TRAIN, datasets, strict=True):
            require_text(name, records)
    points, reader = cfg.MODEL.TEXT.NUM_POINTS, cfg.MODEL.READER
    mapper: Callable[[Any], dict[str, Any]]
    generate: Callable[[Generator, int], Iterator[Any]]
    if cfg.MODEL.IATS.DETECT:
        mapper = TextDatasetMapper(cfg, is_train=True)
        epochs = _cached_epochs if cfg.DATALOADER.CACHE_PHOTOS else _epochs
        size = round(_SCENE_SIZE_IN_CROPS * cfg.INPUT.TEXT.CROP_SIZE)
        generate = partial(_scenes, size=size, category=cfg.MODEL.TEXT.CLASSES[0])
    else:
        mapper = WordCropMapper(points, reader.HEIGHT, reader.WIDTHS, cfg.INPUT.TEXT.AUGMENT)
        cut = partial(
            cut_words, num_points=points, pair_share=_PAIR_SHARE * (" " in reader.CHARSET)
        )
        datasets = [[crop for record in records for crop in cut(record)] for records in datasets]
        if not all(datasets):
            raise InputError(f"{cfg.DATASETS.TRAIN[datasets.index([])]}: has no words to read")
        epochs = _epochs
        generate = partial(_words, cut=cut)
    sources: list[Source] = [partial(epochs, samples) for samples in datasets]
    shares = _dataset_shares(cfg, datasets)
    if cfg.SYNTH.SHARE > 0:
        synth = cfg.SYNTH
        generator = Generator(
            synth.FONTS, synth.WORDS, synth.BACKGROUNDS, reader.CHARSET, synth.KINDS
        )
        sources.append(partial(generate, generator, synth.REUSE))
        shares.append(synth.SHARE)
    return DataLoader(
        MixedBatches(sources, shares, mapper, batch_size),
        batch_size=None,
        collate_fn=list,
        num_workers=cfg.DATALOADER.NUM_WORKERS,
        worker_init_fn=worker_init_reset_seed,
    )


def _dataset_shares(cfg: CfgNode, datasets: Sequence[Sequence[Any]]) -> list[float]:
    weights = cfg.DATASETS.TRAIN_WEIGHTS or list(map(len, datasets))
    if not 0 <= cfg.SYNTH.SHARE <= 1:
        raise InputError(f"SYNTH.SHARE must be from 0 to 1, not {cfg.SYNTH.SHARE}")
    if not datasets and cfg.SYNTH.SHARE < 1:
        raise InputError("DATASETS.TRAIN is empty: name a dataset, or set SYNTH.SHARE to 1.0")
    if len(weights) != len(datasets) or any(weight <= 0 for weight in weights):
        raise InputError(
            "DATASETS.TRAIN_WEIGHTS needs a positive weight for each of DATASETS.TRAIN"
        )
    return [(1 - cfg.SYNTH.SHARE) * weight / sum(weights) for weight in weights]


def _epochs(samples: Sequence[Any]) -> Iterator[Any]:
    while True:
        yield from (samples[index] for index in np.random.permutation(len(samples)))


def _cached_epochs(samples: Sequence[Any]) -> Iterator[Any]:
    for record in _epochs([dict(record) for record in samples]):
        record["pixels"] = record_photo(record)
        yield record


def _scenes(generator: Generator, reuse: int, size: int, category: int) -> Iterator[Record]:
    for scene in _pooled(lambda rng: [generator.scene(rng, (size, size))], reuse, _POOLED_SCENES):
        words = [word | {"category_id": category} for word in scene["annotations"]]
        yield scene | {"annotations": words}


def _words(
    generator: Generator, reuse: int, cut: Callable[[Record], list[WordCrop]]
) -> Iterator[WordCrop]:
    def make(rng: np.random.Generator) -> list[WordCrop]:
        if (choice := rng.random()) < _BLANK_SHARE:
            return [blank_crop(generator, rng)]
        return cut(generator.run(rng) if 1 - choice < _RUN_SHARE else generator.sign(rng))

    return _pooled(make, reuse, _POOLED_WORDS)


def _pooled(
    make: Callable[[np.random.Generator], list[Any]], reuse: int, capacity: int
) -> Iterator[Any]:
    """Each new sample, and after it ``reuse - 1`` recent ones, which cost nothing to draw again."""
    rng = np.random.default_rng(np.random.randint(2**31))
    pool: list[Any] = []
    while True:
        for sample in make(rng):
            yield sample
            if len(pool) < capacity:
                pool.append(sample)
            else:
                pool[rng.integers(capacity)] = sample
            yield from (pool[index] for index in rng.integers(len(pool), size=reuse - 1))
