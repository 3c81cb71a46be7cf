"""The program behind ``train_net.py`` and ``iats train``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from detectron2.engine import default_argument_parser
from detectron2.utils import comm

from ..pipeline.charset_file import characters_of
from .before_after import BeforeAndAfter
from .configs import FINE_TUNING_CONFIG, load_config
from .launch import launch
from .run_folder import check_run_folder
from .start import save_config, set_up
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
        "MODEL.READER.CHARSET": args.charset and characters_of(args.charset),
        "SOLVER.KEEP_KNOWLEDGE": args.keep_knowledge,
    }
    # Options are evaluated as Python literals, which would make a number of --charset 123.
    given = [(key, repr(value)) for key, value in shortcuts.items() if value is not None]
    args.opts = [item for pair in given for item in pair] + args.opts
    cfg = load_config(args.config_file, args.opts)
    check_run_folder(Path(cfg.OUTPUT_DIR), args.config_file, args.resume, args.eval_only)
    launch(run, args, on_cpu=torch.device(cfg.MODEL.DEVICE).type == "cpu")


def run(args: Namespace) -> Any:
    cfg = load_config(args.config_file, args.opts)
    cfg.freeze()
    set_up(cfg)
    if args.eval_only:
        return TextTrainer.evaluate(cfg, args.resume)
    trainer = TextTrainer(cfg)
    trainer.resume_or_load(resume=args.resume)
    save_config(cfg, args.config_file, trainer)
    reports = comm.is_main_process() and trainer.max_iter > trainer.start_iter
    table = BeforeAndAfter.of(trainer.cfg) if reports else None
    results = trainer.train()
    if table is not None:
        table.log()
    return results


def _parser() -> ArgumentParser:
    parser = default_argument_parser(_EXAMPLES)
    parser.prog = "iats train"
    add = parser.add_argument
    add("--train", action="append", metavar="DATASET", help="repeatable: DATASETS.TRAIN")
    add("--val", action="append", metavar="DATASET", help="repeatable: DATASETS.TEST")
    add("--out", metavar="DIR", help="OUTPUT_DIR")
    add("--weights", metavar="FILE", help="MODEL.WEIGHTS")
    add(
        "--charset",
        metavar="TEXT",
        help="MODEL.READER.CHARSET, or a file of it; '' takes only the data's",
    )
    add(
        "--only-labelled",
        action="store_false",
        default=None,
        dest="keep_knowledge",
        help="find only the kind of text that is labelled, and forget the rest",
    )
    return parser
