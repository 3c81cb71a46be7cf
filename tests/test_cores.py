"""Reading beside other threads and processes."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from helpers import SAMPLES, sign

from iats_d2 import OCR, InputError, Spotter
from iats_d2.pipeline.cores import claim
from iats_d2.pipeline.predictor import within_budget

PHOTO = SAMPLES.parent / "images/000000.jpg"
FORKING = """
import multiprocessing, os, sys
import iats_d2

def start():
    global reader
    reader = getattr(iats_d2, sys.argv[1])(threads=2)

def read(_=None):
    return str(reader(sys.argv[2]))

start()
wanted = read()
if not (child := os.fork()):
    sys.exit(read() != wanted)
assert os.waitpid(child, 0)[1] == 0
with multiprocessing.get_context("fork").Pool(1, start) as pool:
    assert pool.map(read, [0]) == [wanted]
assert read() == wanted
"""

DENSE_PAGE = """
import os
from PIL import Image, ImageDraw
from iats_d2 import OCR

page = Image.new("RGB", (1000, 1000), "white")
rows = ["Tea 1.20          Soup of the day with bread and butter 4.50          Cake 3"] * 36
ImageDraw.Draw(page).text((20, 20), "\\n".join(rows), "black", font_size=20, spacing=8)
ocr = OCR(threads=1)
before = len(os.listdir("/proc/self/task"))
assert len(ocr(page).words) > 400
assert len(os.listdir("/proc/self/task")) <= before
"""


def test_photos_that_are_read_together_share_the_cores():
    def claimed():
        with claim(4) as share:
            return share

    with ThreadPoolExecutor(1) as other_thread:
        with claim(4) as first:
            assert (first, other_thread.submit(claimed).result()) == (4, 2)
        assert other_thread.submit(claimed).result() == 4


@pytest.mark.parametrize("name", ["OCR", "Spotter"])
def test_a_warm_reader_survives_a_fork(name):
    subprocess.run([sys.executable, "-c", FORKING, name, PHOTO], check=True, timeout=300)


@pytest.mark.parametrize("weights", [None, "iats://lite"])
def test_a_reader_is_pickled_with_its_options(weights):
    spotter, photo = Spotter(weights, "cpu", lexicon=iter(["Harbour"])), sign("HARBOUR")
    wanted = spotter(photo).pred_transcripts.tolist()
    copy = pickle.loads(pickle.dumps(spotter))
    assert copy(photo).pred_transcripts.tolist() == wanted == ["Harbour"]


def test_the_number_of_threads_changes_no_result():
    alone, shared = OCR(threads=1), OCR(threads=2)
    photos = sorted(Path(PHOTO).parent.iterdir())
    assert list(map(alone, photos)) == list(map(shared, photos))


def test_threads_may_share_a_cold_reader():
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(OCR(), [PHOTO] * 4))
    assert pages[0].words and all(page == pages[0] for page in pages)


@pytest.mark.parametrize("weights", [None, "iats://lite"])
def test_the_callers_threads_stay(weights):
    before = cv2.getNumThreads(), torch.get_num_threads()
    cv2.setNumThreads(3)
    try:
        list(OCR(weights, threads=1).read_many([PHOTO] * 2))
        assert (cv2.getNumThreads(), torch.get_num_threads()) == (3, before[1])
    finally:
        cv2.setNumThreads(before[0])


def test_a_reader_with_one_thread_starts_no_other():
    """MKL starts its threads at the first product that it finds large enough, and they spin."""
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    subprocess.run([sys.executable, "-c", DENSE_PAGE], env=environment, check=True)


def test_threads_follow_what_the_process_may_use():
    one_core = f"import os; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}]); "
    code = one_core + "import iats_d2; assert iats_d2.OCR().threads == 1"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert OCR(threads=3).threads == 3
    with pytest.raises(InputError, match="threads must be at least 1"):
        OCR(threads=0)


def test_batches_keep_within_the_pixel_budget_once_padded():
    sizes = [(500, 500), (500, 500), (4000, 3000), (100, 4000), (4000, 100), (9, 9)]
    batches = within_budget([np.broadcast_to(0, (*size, 3)) for size in sizes])
    assert [photo.shape[:2] for batch in batches for photo in batch] == sizes
    assert list(map(len, batches)) == [2, 1, 1, 2]
