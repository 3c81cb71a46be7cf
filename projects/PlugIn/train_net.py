#!/usr/bin/env python
"""A plain Detectron2 script for a model-zoo Mask R-CNN. The marked lines make it read text."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.engine import default_argument_parser, launch

from iats_d2 import TextTrainer, add_iats_config  # Added.
from iats_d2.training.config_files import merge_file, merge_options
from iats_d2.training.run_folder import check_run_folder
from iats_d2.training.start import save_config, set_up

STOCK_CONFIG = "COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.yaml"


def main(args: Namespace) -> Any:
    cfg = get_cfg()
    add_iats_config(cfg)  # Added.
    cfg.merge_from_file(model_zoo.get_config_file(STOCK_CONFIG))
    # As cfg.merge_from_file and merge_from_list, but a repeated key is refused and not dropped.
    merge_file(cfg, args.config_file)
    merge_options(cfg, args.opts)
    cfg.freeze()
    # These two and save_config stand for default_setup, which overwrites any config.yaml.
    check_run_folder(Path(cfg.OUTPUT_DIR), args.config_file, args.resume, args.eval_only)
    set_up(cfg)

    if args.eval_only:
        return TextTrainer.evaluate(cfg, args.resume)  # In place of loading and testing by hand.
    trainer = TextTrainer(cfg)  # In place of DefaultTrainer.
    trainer.resume_or_load(resume=args.resume)
    save_config(cfg, args.config_file, trainer)
    return trainer.train()


if __name__ == "__main__":
    args = default_argument_parser().parse_args()
    launch(main, args.num_gpus, args.num_machines, args.machine_rank, args.dist_url, args=(args,))
