"""Prints the time of a training step, and that of the paper model's heads."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import median

import torch
from common import page_of_words, seconds
from detectron2.utils.events import EventStorage
from paper_model import paper_model
from torch import nn

from iats_d2 import TextTrainer
from iats_d2.modeling.loading import load_model
from iats_d2.training.configs import load_config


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


def training() -> None:
    cfg = load_config("IATS/lite.yaml", ["DATASETS.TRAIN", ("datasets/total_text/train.json",)])
    model = TextTrainer.build_model(cfg).train()
    model.load_state_dict(load_model("iats://lite")[0].state_dict())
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
            torch.stack(list(model(batch).values())).sum().backward()
            optimizer.step()
            total.append(time.perf_counter() - start)
    share = 100 * sum(loading[2:]) / sum(total[2:])
    print(f"Training lite: {median(total):.2f} s a step, {share:.0f}% of it data and targets")


def heads_of_the_paper_model() -> None:
    model, inputs = paper_model(page_of_words(20, (960, 640), font_size=28), "cpu")
    with torch.no_grad():
        model([inputs])
        with stopwatch([model.backbone]) as marks:
            total = sum(seconds(model, [inputs]) for _ in range(3))
    share = 100 * (1 - sum(marks) / total)
    print(f"ResNet-50-DCN at 20 words: {total / 3:.1f} s, {share:.0f}% of it after the neck")


if __name__ == "__main__":
    training()
    heads_of_the_paper_model()
