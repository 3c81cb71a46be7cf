"""The program behind ``train_net.py`` and ``iats train``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from detectron2.engine import default_argument_parser, default_setup

from ..errors import InputError
from ..model_file import SUFFIX
from .checkpointer import LAST_CHECKPOINT
from .configs import FINE_TUNING_CONFIG, load_config
from .launch import launch
from .trainer import TextTrainer

_EXAMPLES = """
Fine-tune the shipped model:
    iats train --train train.json --val val.json --out output/mine
Any config, with KEY VALUE options after the flags:
    iats train --config-file configs/VTI/lite.yaml --num-gpus 2 SOLVER.MAX_ITER 500
"""


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    args.config_file = args.config_file or FINE_TUNING_CONFIG
    shortcuts = {
        "DATASETS.TRAIN": args.train and tuple(args.train),
        "DATASETS.TEST": args.val and tuple(args.val),
        "OUTPUT_DIR": args.out,
        "MODEL.WEIGHTS": args.weights,
        "MODEL.READER.CHARSET": args.charset,
    }
    # Options are evaluated as Python literals, which would make a number of --charset 123.
    given = [(key, repr(value)) for key, value in shortcuts.items() if value is not None]
    args.opts = [item for pair in given for item in pair] + args.opts
    cfg = load_config(args.config_file, args.opts)
    if not args.eval_only:
        _refuse_replacing_a_run(Path(cfg.OUTPUT_DIR), args.resume)
    launch(run, args, on_cpu=torch.device(cfg.MODEL.DEVICE).type == "cpu")


def run(args: Namespace) -> Any:
    cfg = load_config(args.config_file, args.opts)
    cfg.freeze()
    default_setup(cfg, None)
    if args.eval_only:
        return TextTrainer.evaluate(cfg, args.resume)
    trainer = TextTrainer(cfg)
    trainer.resume_or_load(resume=args.resume)
    return trainer.train()


def _refuse_replacing_a_run(folder: Path, resume: bool) -> None:
    if (folder / LAST_CHECKPOINT).exists():
        if not resume:
            raise InputError(f"{folder}: holds a run; add --resume, or choose another --out")
    elif any(folder.glob(f"model_*{SUFFIX}")):
        raise InputError(f"{folder}: holds a trained model; choose another --out")


def _parser() -> ArgumentParser:
    parser = default_argument_parser(_EXAMPLES)
    parser.prog = "iats train"
    add = parser.add_argument
    add("--train", action="append", metavar="DATASET", help="repeatable: DATASETS.TRAIN")
    add("--val", action="append", metavar="DATASET", help="repeatable: DATASETS.TEST")
    add("--out", metavar="DIR", help="OUTPUT_DIR")
    add("--weights", metavar="FILE", help="MODEL.WEIGHTS")
    add("--charset", metavar="TEXT", help="MODEL.READER.CHARSET; '' takes only the data's")
    return parser
