"""The program behind ``train_net.py`` and ``iats train``."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from detectron2.config import CfgNode
from detectron2.engine import default_argument_parser, default_setup, launch

from ..errors import InputError
from ..model_file import SHIPPED_NAME, SUFFIX
from .checkpointer import TextCheckpointer, read_weights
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
    weights = cfg.MODEL.WEIGHTS
    if args.eval_only and weights.endswith((SUFFIX, ".pth", SHIPPED_NAME)):
        cfg.MODEL.READER.CHARSET = read_weights(weights).get("charset", cfg.MODEL.READER.CHARSET)
    cfg.freeze()
    default_setup(cfg, args)
    if args.eval_only:
        return evaluate(cfg, args.resume)
    trainer = TextTrainer(cfg)
    trainer.resume_or_load(resume=args.resume)
    return trainer.train()


def evaluate(cfg: CfgNode, resume: bool = False) -> dict[str, Any]:
    if not cfg.DATASETS.TEST:
        raise InputError("DATASETS.TEST is empty: name a dataset to evaluate on")
    model = TextTrainer.build_model(cfg)
    checkpointer = TextCheckpointer(model, cfg)
    checkpointer.resume_or_load(cfg.MODEL.WEIGHTS, resume=resume)
    if checkpointer.unloaded:
        raise InputError(
            f"MODEL.WEIGHTS {cfg.MODEL.WEIGHTS!r} leaves {len(checkpointer.unloaded)} of the "
            f"model's tensors untrained, such as {min(checkpointer.unloaded)}"
        )
    return TextTrainer.test(cfg, model)
