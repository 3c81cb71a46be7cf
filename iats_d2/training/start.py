"""What a training script does before step 0, once ``check_run_folder`` has let it."""

from pathlib import Path

import torch
from detectron2.config import CfgNode
from detectron2.utils import comm
from detectron2.utils.collect_env import collect_env_info
from detectron2.utils.env import seed_all_rng
from detectron2.utils.logger import setup_logger

from ..files import StrPath, replacing
from .run_folder import config_copy
from .trainer import TextTrainer


def set_up(cfg: CfgNode) -> None:
    """In place of Detectron2's ``default_setup``, which overwrites any config.yaml."""
    rank = comm.get_rank()
    Path(cfg.OUTPUT_DIR).mkdir(parents=True, exist_ok=True)
    setup_logger(cfg.OUTPUT_DIR, distributed_rank=rank, name="fvcore")
    logger = setup_logger(cfg.OUTPUT_DIR, distributed_rank=rank)
    logger.info("Environment:\n%s", collect_env_info())
    logger.info("Rank %d of %d, with the config:\n%s", rank, comm.get_world_size(), cfg.dump())
    seed_all_rng(None if cfg.SEED < 0 else cfg.SEED + rank)
    torch.backends.cudnn.benchmark = cfg.CUDNN_BENCHMARK


def save_config(cfg: CfgNode, config_file: StrPath, trainer: TextTrainer) -> None:
    """Writes the run's full config, unless ``trainer`` has no step left to take."""
    copy = config_copy(Path(cfg.OUTPUT_DIR), config_file)
    if copy and comm.is_main_process() and not trainer.has_finished:
        with replacing(copy) as partial:
            partial.write_text(cfg.dump(), "utf-8")
