import io
import struct
import subprocess
import sys
import zlib
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import detectron2
import numpy as np
import pytest
import torch
from detectron2.config import get_cfg
from PIL import Image, ImageDraw, ImageFont

from iats_d2 import Page, add_iats_config
from iats_d2.data.synth.fonts import dejavu_folder
from iats_d2.modeling.words import to_words
from iats_d2.pipeline.words import Readings, Words, objects
from iats_d2.structures import TextBoundaries
from iats_d2.training.configs import load_config

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "samples" / "labels.json"
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the ../shared folder")

# Options that make any config train in moments on the samples, without a download.
SMALL = {
    "SEED": 0,  # A run would draw its own, and a batch this small may hold no word to learn from.
    "MODEL.DEVICE": "cpu",
    "MODEL.TIMM.PRETRAINED": False,
    "DATASETS.TRAIN": (str(SAMPLES),),
    "DATASETS.TRAIN_WEIGHTS": (),
    "DATASETS.TEST": (),
    "DATALOADER.NUM_WORKERS": 0,
    "SYNTH.SHARE": 0.0,
    "INPUT.TEXT.CROP_SIZE": 128,
    "INPUT.MIN_SIZE_TEST": 128,
    "INPUT.TEXT.MIN_FINE_SCALE": 0.0,
    "SOLVER.IMS_PER_BATCH": 1,
    "SOLVER.MAX_ITER": 2,
    "SOLVER.WARMUP_ITERS": 0,
    "SOLVER.STEPS": (),
}
# The same for a model-zoo R-CNN.
FROM_SCRATCH = {
    "MODEL.WEIGHTS": "",
    "MODEL.RESNETS.NORM": "BN",
    "MODEL.BACKBONE.FREEZE_AT": 0,
    "MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE": 16,
    "MODEL.RPN.POST_NMS_TOPK_TEST": 10,
    "INPUT.MIN_SIZE_TRAIN": (192,),
    "SOLVER.BASE_LR": 1e-4,
}
SHALLOW = {"MODEL.RESNETS.DEPTH": 18, "MODEL.RESNETS.RES2_OUT_CHANNELS": 64}


def flat(options):
    return [item for pair in options.items() for item in pair]


def small_config(name, options=None):
    return load_config(ROOT / "configs" / name, flat(SMALL | (options or {})))


def plug_in_config(options, stock="COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.yaml"):
    add_iats_config(cfg := get_cfg())
    cfg.merge_from_file(str(Path(detectron2.__file__).parent / "model_zoo/configs" / stock))
    cfg.merge_from_file(str(ROOT / "projects/PlugIn/mask_rcnn_text.yaml"))
    cfg.merge_from_list(flat(SMALL | FROM_SCRATCH | options))
    return cfg


def run_cli(*arguments):
    """The exit status of `iats`."""
    from iats_d2.cli import main  # A GPU host need not have the command's libraries.

    with pytest.raises(SystemExit) as stopped:
        main(list(map(str, arguments)))
    return stopped.value.code


def random_boundaries(count, seed=0, num_points=16, centre=(200, 200)):
    """Gently curved words at any angle, the odd-numbered ones mirrored."""
    rng = np.random.default_rng(seed)
    words = []
    for index in range(count):
        height = rng.uniform(12, 30)
        length, turn = height * rng.uniform(2, 7), rng.choice([-1, 1]) * rng.uniform(0.1, 1.2)
        arc = np.exp(1j * turn * np.linspace(-0.5, 0.5, num_points // 2))
        middle = 1j * (1 - arc) * length / turn
        outline = np.concatenate(
            [middle - 0.5j * height * arc, (middle + 0.5j * height * arc)[::-1]]
        )
        outline = (outline.conj() if index % 2 else outline) * np.exp(2j * np.pi * rng.random())
        words.append(np.column_stack([outline.real, outline.imag]) + centre)
    return TextBoundaries(torch.tensor(np.array(words), dtype=torch.float32))


def turning(degrees, centre=(0, 0)):
    return cv2.getRotationMatrix2D(centre, degrees, 1)


def rectangle(left, top, right, bottom):
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def sign(text, size=(480, 480), centre=None, font_size=44):
    image = Image.new("RGB", size, (225, 220, 200))
    centre = centre or (size[0] / 2, size[1] / 2)
    ImageDraw.Draw(image).text(
        centre, text, (20, 30, 90), font(font_size), "mm", spacing=14, align="center"
    )
    return np.array(image)


def turned(photo, degrees):
    matrix = cv2.getRotationMatrix2D(np.divide(photo.shape[1::-1], 2), degrees, 1)
    return cv2.warpAffine(photo, matrix, photo.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def words_in(spotter, photo):
    """A ``Spotter``'s words, as the JSON has them."""
    instances = spotter(photo)
    words = to_words(instances)
    words.lines, words.blocks = instances.lines.numpy(), instances.blocks.numpy()
    words.sure = instances.sure.numpy()
    if instances.has("raw_transcripts"):
        words.raw_texts = objects(instances.raw_transcripts)
    return Page.of("", instances.image_size, words, spotter.settings).to_dict()["instances"]


def worded(boundaries, texts, **columns):
    """The pipeline's words, as if they had been read with certainty."""
    words = Words.unread(boundaries.numpy())
    return replace(words, texts=objects(texts), **{"text_scores": words.scores.copy()} | columns)


def readings(texts, log_likelihoods, view_logits=(0.0,) * 8, layouts=None):
    nothing = objects([None] * len(texts))
    layouts = np.zeros(len(texts), int) if layouts is None else layouts
    view_logits = np.tile(view_logits, (len(texts), 1))
    return Readings(
        objects(texts), np.array(log_likelihoods), view_logits, layouts, nothing, nothing
    )


def font(size):
    # Some builds of Pillow would otherwise space the letters differently.
    path, basic = dejavu_folder() / "DejaVuSans-Bold.ttf", ImageFont.Layout.BASIC
    return ImageFont.truetype(path, size, layout_engine=basic)


def png_header(width, height):
    """A PNG that claims a size, and holds no pixels to decode."""
    file = io.BytesIO()
    Image.new("L", (1, 1)).save(file, "PNG")
    content = bytearray(file.getvalue())
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


@contextmanager
def serving(program, *flags, **options):
    """The address of a running `iats serve`."""
    program = Path(sys.executable).parent / program
    command = [program, "serve", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            yield server.stdout.readline().split()[1]
        finally:
            server.terminate()
