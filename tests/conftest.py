import logging

import numpy as np
import pytest
import torch
from detectron2.utils.events import EventStorage

from iats_d2 import OCR, Spotter


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    np.random.seed(0)


@pytest.fixture(autouse=True)
def no_leftover_loggers():
    """A training run's log handlers would outlive the streams and folders of its test."""
    yield
    for name in ("detectron2", "fvcore"):
        logging.getLogger(name).handlers.clear()


@pytest.fixture
def storage():
    with EventStorage() as events:
        yield events


@pytest.fixture(scope="session")
def ocr():
    return OCR()


@pytest.fixture(scope="session")
def spotter():
    return Spotter(device="cpu")
