"""The program behind ``train_net.py`` and ``iats train``."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from detectron2.engine import default_argument_parser, default_setup, launch

from .configs import load_config
from .trainer import TextTrainer


def main(argv: Sequence[str] | None = None) -> None:
    parser = default_argument_parser()
    args = parser.parse_args(argv)
    if not args.config_file:
        parser.error("--config-file is required")
    launch(
        run,
        args.num_gpus,
        num_machines=args.num_machines,
        machine_rank=args.machine_rank,
        dist_url=args.dist_url,
        args=(args,),
    )


def run(args: Namespace) -> Any:
    cfg = load_config(args.config_file, args.opts)
    cfg.freeze()
    default_setup(cfg, args)
    if args.eval_only:
        return TextTrainer.evaluate(cfg, args.resume)
    trainer = TextTrainer(cfg)
    trainer.resume_or_load(resume=args.resume)
    return trainer.train()
