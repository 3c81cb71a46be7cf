"""An endless stream of training batches, mixed from datasets and the generator."""

import io
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.data.build import worker_init_reset_seed
from detectron2.utils import comm
from torch.utils.data import DataLoader, IterableDataset

from ..errors import InputError
from ..reader_config import with_stored_reader
from .catalog import load_dataset, require_text
from .chance import Rng
from .coco import Record
from .crop_batches import bundled, crop_batches
from .echo import echoed
from .known_text import Knowledge, with_known_text
from .mapper import TextDatasetMapper, detector_of, record_photo
from .synth import Generator
from .synth.kinds import GENERAL_KINDS
from .word_crops import WordCrop, WordCutter

Batch = list[dict[str, Any]]
# Makes an endless iterator of samples. It is called in each loader process, after its seeding.
Source = Callable[[Rng], Iterator[Any]]

_SCENE_SIZE_IN_CROPS = 1.5
_POOLED_SCENES = 200
_REPLAY_SHARE = 0.35
# For each generated sign that a reader gets, the chance of a crop without text.
_BLANK_SHARE = 0.15


class MixedSamples(IterableDataset):
    """Draws from ``sources`` by their ``shares``, and gives what ``group`` makes of that stream."""

    def __init__(
        self,
        sources: Sequence[Source],
        shares: Sequence[float],
        group: Callable[[Iterator[Any]], Iterator[Any]],
    ) -> None:
        self.sources = sources
        self.shares = shares
        self.group = group

    def __iter__(self) -> Iterator[Any]:
        return self.group(self._samples(np.random.default_rng(np.random.randint(2**31))))

    def _samples(self, rng: Rng) -> Iterator[Any]:
        streams = [source(rng) for source in self.sources]
        while True:
            yield from (next(streams[i]) for i in rng.choice(len(streams), 1000, p=self.shares))


def build_text_train_loader(cfg: CfgNode, known: Knowledge | None = None) -> Iterable[Batch]:
    """
    Photos for a model that detects, and word crops for one that only reads.

    Args:
        known: what fine-tuning is to keep. It labels the photos' other text, and is replayed in
            generated scenes.
    """
    cfg = with_stored_reader(cfg)
    if known is not None and known.replay:
        cfg = _with_replay(cfg, known)
    batch_size, uneven = divmod(cfg.SOLVER.IMS_PER_BATCH, comm.get_world_size())
    if uneven or batch_size < 1:
        raise InputError("SOLVER.IMS_PER_BATCH must be a multiple of the number of processes")
    learns_priors = cfg.MODEL.IATS.DETECT and detector_of(cfg) == "priors"
    if (echo := cfg.DATALOADER.ECHO) < 1 or (echo > 1 and not learns_priors):
        raise InputError("DATALOADER.ECHO must be 1, or more for an IATS model that detects")
    fresh = max(batch_size // echo, 1)
    names, synth, reader = cfg.DATASETS.TRAIN, cfg.SYNTH, cfg.MODEL.READER
    datasets = [load_dataset(name) for name in names]
    if detector_of(cfg) == "stock":  # Its other classes may have sets of their own.
        require_text(", ".join(names), [record for records in datasets for record in records])
    else:
        for name, records in zip(names, datasets, strict=True):
            require_text(name, records)
    shares = _dataset_shares(cfg, datasets)
    epochs = _cached_epochs if cfg.DATALOADER.CACHE_PHOTOS else _epochs
    sources: list[Source] = [partial(epochs, records) for records in datasets]
    generate: Callable[[Generator, Rng], Iterator[Any]]
    group: Callable[[Iterator[Any]], Iterator[Any]]
    if cfg.MODEL.IATS.DETECT:
        if known is not None:
            sources = [partial(with_known_text, known, source) for source in sources]
        size = round(_SCENE_SIZE_IN_CROPS * cfg.INPUT.TEXT.CROP_SIZE)
        generate = partial(_scenes, synth.REUSE, size, cfg.MODEL.TEXT.CLASSES[0])
        group = partial(_mapped_batches, TextDatasetMapper(cfg, is_train=True), fresh)
    else:
        points = cfg.MODEL.TEXT.NUM_POINTS
        cutter = WordCutter(
            points, reader.HEIGHT, reader.WIDTHS, " " in reader.CHARSET, reader.WRONG_ORDER_SHARE
        )
        for index, (name, records) in enumerate(zip(names, datasets, strict=True)):
            if not any(cutter(np.random.default_rng(0), record) for record in records):
                raise InputError(f"{name}: has no words to read")
            loose = name in cfg.DATASETS.LOOSE_LABELS
            sources[index] = partial(_cut_crops, cutter, sources[index], loose)
        generate = partial(_generated_crops, cutter)
        reuse = min(synth.REUSE, batch_size)
        group = partial(bundled, size=batch_size / reuse)
    if synth.SHARE > 0:
        generator = Generator(
            synth.FONTS, synth.WORDS, synth.BACKGROUNDS, reader.CHARSET, synth.KINDS
        )
        sources.append(partial(generate, generator))
        shares.append(synth.SHARE)
    loaded = _loaded(MixedSamples(sources, shares, group), cfg.DATALOADER.NUM_WORKERS)
    if cfg.MODEL.IATS.DETECT:
        return echoed(loaded, batch_size, cfg.MODEL.DEVICE) if echo > 1 else loaded
    return crop_batches(loaded, reuse, points, cfg.INPUT.TEXT.AUGMENT, cfg.MODEL.DEVICE)


def _with_replay(cfg: CfgNode, known: Knowledge) -> CfgNode:
    """``cfg``, with replay in each ``SYNTH`` key that the user has not set."""
    cfg = cfg.clone()
    cfg.SYNTH["SHARE"] = cfg.SYNTH.SHARE or _REPLAY_SHARE
    cfg.SYNTH["KINDS"] = cfg.SYNTH.KINDS or GENERAL_KINDS
    cfg.SYNTH["WORDS"] = cfg.SYNTH.WORDS or ([known.words] if known.words else ())
    return cfg


def _loaded(samples: MixedSamples, workers: int) -> Iterator[Any]:
    if not workers:
        return iter(samples)
    loader = DataLoader(
        samples,
        None,
        num_workers=workers,
        collate_fn=_packed,
        worker_init_fn=worker_init_reset_seed,
    )
    return (pickle.loads(packed.numpy()) for packed in loader)


def _packed(batch: Any) -> torch.Tensor:
    """As one tensor, since each that a loader process sends has to pass a file descriptor."""
    file = io.BytesIO()
    pickler = pickle.Pickler(file, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {torch.Tensor: lambda tensor: (torch.from_numpy, (tensor.numpy(),))}
    pickler.dump(batch)
    return torch.frombuffer(file.getbuffer(), dtype=torch.uint8)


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


def _epochs(records: Sequence[Record], rng: Rng) -> Iterator[Record]:
    while True:
        yield from (records[index] for index in rng.permutation(len(records)).tolist())


def _cached_epochs(records: Sequence[Record], rng: Rng) -> Iterator[Record]:
    for record in _epochs([dict(record) for record in records], rng):
        record["pixels"] = record_photo(record)
        yield record


def _mapped_batches(
    mapper: TextDatasetMapper, batch_size: int, records: Iterator[Record]
) -> Iterator[Batch]:
    while True:
        yield list(map(mapper, islice(records, batch_size)))


def _scenes(
    reuse: int, size: int, category: int, generator: Generator, rng: Rng
) -> Iterator[Record]:
    """Each new scene, and after it ``reuse - 1`` recent ones, which cost nothing to draw again."""
    pool: deque[Record] = deque(maxlen=_POOLED_SCENES)
    while True:
        scene = generator.scene(rng, (size, size))
        words = [word | {"category_id": category} for word in scene["annotations"]]
        pool.append(scene | {"annotations": words})
        yield from (pool[index] for index in (-1, *rng.integers(len(pool), size=reuse - 1)))


def _cut_crops(cutter: WordCutter, records: Source, loose: bool, rng: Rng) -> Iterator[WordCrop]:
    for record in records(rng):
        yield from cutter(rng, record, loose)


def _generated_crops(cutter: WordCutter, generator: Generator, rng: Rng) -> Iterator[WordCrop]:
    while True:
        yield from cutter.generated(rng, generator)
        if rng.random() < _BLANK_SHARE:
            yield cutter.blank(rng, generator)
