#!/usr/bin/env python
"""A plain Detectron2 script for a model-zoo Mask R-CNN. The marked lines make it read text."""

from argparse import Namespace
from typing import Any

from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.engine import default_argument_parser, default_setup, launch

from iats_d2 import TextTrainer, add_iats_config  # Added.

STOCK_CONFIG = "COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.yaml"


def main(args: Namespace) -> Any:
    cfg = get_cfg()
    add_iats_config(cfg)  # Added.
    cfg.merge_from_file(model_zoo.get_config_file(STOCK_CONFIG))
    cfg.merge_from_file(args.config_file)
    cfg.merge_from_list(args.opts)
    cfg.freeze()
    default_setup(cfg, args)

    if args.eval_only:
        return TextTrainer.evaluate(cfg, args.resume)  # In place of loading and testing by hand.
    trainer = TextTrainer(cfg)  # In place of DefaultTrainer.
    trainer.resume_or_load(resume=args.resume)
    return trainer.train()


if __name__ == "__main__":
    args = default_argument_parser().parse_args()
    launch(main, args.num_gpus, args.num_machines, args.machine_rank, args.dist_url, args=(args,))
