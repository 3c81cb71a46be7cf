import logging
import math
import os
import weakref
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.data import build_detection_test_loader
from detectron2.engine import (
    AMPTrainer,
    DefaultTrainer,
    HookBase,
    SimpleTrainer,
    TrainerBase,
    create_ddp_model,
    hooks,
)
from detectron2.evaluation import COCOEvaluator, DatasetEvaluator, DatasetEvaluators
from detectron2.modeling import build_model
from detectron2.utils import comm
from detectron2.utils.events import get_event_storage
from detectron2.utils.logger import setup_logger
from torch import Tensor, nn
from torch.utils.data import DataLoader

from ..data import TextDatasetMapper
from ..data.catalog import load_dataset, registered
from ..data.loader import build_text_train_loader
from ..data.mapper import detector_of
from ..errors import InputError, one_line
from ..evaluation.evaluator import TextEvaluator
from ..model_file import SUFFIX, is_model_file
from ..modeling.loading import unregistered
from ..reader_config import stored_model
from . import solver
from .checkpointer import TextCheckpointer, stored_charset
from .configs import resolved
from .fine_tuning import FreezeNorms, knowledge_to_keep, why_nothing_is_kept
from .preflight import check_datasets, fitted_to_labels

_CHECKPOINTS_KEPT = 3
_WRITE_PERIOD = 20
_KEEPING = "The model keeps what it knew, unlabelled text too. --only-labelled switches that off."


class TextTrainer(DefaultTrainer):
    """
    Detectron2's trainer with this plugin's data, solver and evaluator.

    It writes ``model_final.safetensors``, and ``model_best.safetensors`` for the best F on the
    first of ``DATASETS.TEST``.
    """

    def __init__(self, cfg: CfgNode) -> None:
        # Not the base class's, whose DDP and mixed precision need CUDA.
        TrainerBase.__init__(self)
        if not logging.getLogger("detectron2").isEnabledFor(logging.INFO):
            setup_logger()
        check_datasets(cfg)
        self.cfg = cfg = fitted_to_labels(self.auto_scale_workers(cfg, comm.get_world_size()))
        # Built now, so that a bad test set stops the run before it has cost anything.
        self._evaluators = [self.build_evaluator(cfg, name) for name in cfg.DATASETS.TEST]
        on_cpu = torch.device(cfg.MODEL.DEVICE).type == "cpu"
        self._bfloat16 = _trains_in_bfloat16(cfg)

        model = self.build_model(cfg)
        model.register_forward_hook(_require_finite_losses)
        if cfg.SOLVER.KEEP_KNOWLEDGE:
            reason = why_nothing_is_kept(cfg, model)
            cfg.SOLVER["KEEP_KNOWLEDGE"] = reason is None
            logging.getLogger("detectron2").info(
                f"The model learns from the labels alone, as {reason}." if reason else _KEEPING
            )
        optimizer = self.build_optimizer(cfg, model)
        loader = self.build_train_loader(cfg)
        devices = {"device_ids": None} if on_cpu else {}
        model = create_ddp_model(model, broadcast_buffers=False, **devices)
        float16 = cfg.SOLVER.AMP.ENABLED and not on_cpu and not self._bfloat16
        loop = AMPTrainer if float16 else SimpleTrainer
        self._trainer = loop(model, loader, optimizer)
        self.scheduler = self.build_lr_scheduler(cfg, optimizer)
        # The optimiser is named since Detectron2's 0.6 release leaves it out of a trainer's state.
        self.checkpointer = TextCheckpointer(
            model, cfg, trainer=weakref.proxy(self), optimizer=optimizer
        )
        self.start_iter, self.max_iter, self.best_score = 0, cfg.SOLVER.MAX_ITER, -math.inf
        self.register_hooks(self.build_hooks())

    def build_hooks(self) -> list[HookBase]:
        # Evaluation comes before the checkpoint, which then holds the best score so far.
        built = [
            hooks.IterationTimer(),
            hooks.LRScheduler(),
            FreezeNorms.of(self.model, self.cfg),
            hooks.EvalHook(self.cfg.TEST.EVAL_PERIOD, self._evaluate),
        ]
        if comm.is_main_process():
            period = self.cfg.SOLVER.CHECKPOINT_PERIOD or self.max_iter
            built.append(
                hooks.PeriodicCheckpointer(self.checkpointer, period, max_to_keep=_CHECKPOINTS_KEPT)
            )
            built.append(hooks.PeriodicWriter(self.build_writers(), _WRITE_PERIOD))
        return built

    @property
    def has_finished(self) -> bool:
        """Whether it resumed a run that has taken all its steps."""
        return self.start_iter > 0 and self.start_iter >= self.max_iter

    def train(self) -> Any:
        if not self.has_finished:
            return super().train()
        logging.getLogger("detectron2").warning(
            "Nothing to do: the run is at step %d, and SOLVER.MAX_ITER is %d.",
            self.start_iter,
            self.max_iter,
        )
        # It may have been killed just after its last checkpoint.
        if not os.path.exists(os.path.join(self.cfg.OUTPUT_DIR, f"model_final{SUFFIX}")):
            self.checkpointer.save_model_file("model_final")
        return None

    def run_step(self) -> None:
        device = torch.device(self.cfg.MODEL.DEVICE).type
        with torch.autocast(device, torch.bfloat16) if self._bfloat16 else nullcontext():
            super().run_step()

    def after_train(self) -> None:
        if self.iter >= self.max_iter:
            self.checkpointer.save_model_file("model_final")
        super().after_train()
        if self.iter >= self.max_iter:
            # Again, with the last evaluation's score, for a run that is extended.
            self.checkpointer.save("model_final")

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {
            "iteration": min(self.iter, self.max_iter - 1),
            "best_score": self.best_score,
            "keep_knowledge": self.cfg.SOLVER.KEEP_KNOWLEDGE,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        # The restored learning rate belongs with the run's own replay and batch norms.
        keeps = self.cfg.SOLVER.KEEP_KNOWLEDGE
        if state_dict.get("keep_knowledge", keeps) != keeps:
            raise InputError(
                f"{self.cfg.OUTPUT_DIR}: the run began with SOLVER.KEEP_KNOWLEDGE {not keeps}: "
                f"resume it {'with' if keeps else 'without'} --only-labelled, and from the same "
                "--weights"
            )
        super().load_state_dict(state_dict)
        self.best_score = state_dict.get("best_score", -math.inf)

    def _evaluate(self) -> dict[str, Any]:
        if comm.get_world_size() > 1:
            # Each rank has batch-norm statistics of its own, and the first one's are saved.
            for buffer in self.model.buffers():
                torch.distributed.broadcast(buffer, src=0)
        # The name under which the base class looks for results to verify.
        results = self._last_eval_results = self.test(self.cfg, self.model, self._evaluators)
        first = results.get(next(iter(self.cfg.DATASETS.TEST), None), results)
        if first:
            # Detection decides where nothing is read.
            score = first["end_to_end"]["f"] + first["detection"]["f"] / 1e4
            if score > self.best_score:
                self.best_score = score
                self.checkpointer.save_model_file("model_best")
        return results

    @classmethod
    def evaluate(cls, cfg: CfgNode, resume: bool = False) -> dict[str, Any]:
        """``--eval-only``: score ``MODEL.WEIGHTS``, or the last checkpoint, in its own charset."""
        if not cfg.DATASETS.TEST:
            raise InputError("DATASETS.TEST is empty: name a dataset to evaluate on")
        cfg = cfg.clone()
        cfg.MODEL.READER["CHARSET"] = stored_charset(cfg, resume) or cfg.MODEL.READER.CHARSET
        if is_model_file(cfg.MODEL.WEIGHTS) and not resume:
            stored = stored_model(cfg.MODEL.WEIGHTS).IATS
            cfg.MODEL.IATS["SPLIT_AT_SPACES"] &= stored.SPLIT_AT_SPACES  # Off if taught lines.
        model = cls.build_model(cfg)
        checkpointer = TextCheckpointer(model, cfg)
        checkpointer.resume_or_load(cfg.MODEL.WEIGHTS, resume=resume)
        if checkpointer.unloaded:
            raise InputError(
                f"MODEL.WEIGHTS {cfg.MODEL.WEIGHTS!r} leaves {len(checkpointer.unloaded)} of the "
                f"model's tensors untrained, such as {min(checkpointer.unloaded)}"
            )
        return cls.test(cfg, model)

    @classmethod
    def build_model(cls, cfg: CfgNode) -> nn.Module:
        try:
            return build_model(resolved(cfg))
        except InputError:
            raise
        except (AssertionError, KeyError, ValueError) as error:
            cause = unregistered(error) or one_line(error)
            raise InputError(f"the config's model cannot be built: {cause}") from error

    @classmethod
    def build_optimizer(cls, cfg: CfgNode, model: nn.Module) -> torch.optim.Optimizer:
        return solver.build_optimizer(cfg, model)

    @classmethod
    def build_lr_scheduler(cls, cfg: CfgNode, optimizer: torch.optim.Optimizer) -> Any:
        return solver.build_lr_scheduler(cfg, optimizer)

    @classmethod
    def build_train_loader(cls, cfg: CfgNode) -> Iterable[list[dict[str, Any]]]:
        if cfg.MODEL.LOAD_PROPOSALS:
            raise InputError(
                "MODEL.LOAD_PROPOSALS needs Detectron2's own loaders: use DefaultTrainer with "
                "TextDatasetMapper"
            )
        cfg = resolved(cfg)
        return build_text_train_loader(cfg, knowledge_to_keep(cfg))

    @classmethod
    def build_test_loader(cls, cfg: CfgNode, dataset_name: str) -> DataLoader:
        return build_detection_test_loader(
            load_dataset(dataset_name),
            mapper=TextDatasetMapper(cfg, is_train=False),
            num_workers=cfg.DATALOADER.NUM_WORKERS,
        )

    @classmethod
    def build_evaluator(cls, cfg: CfgNode, dataset_name: str) -> DatasetEvaluator:
        scoring = cfg.TEST.TEXT
        text = TextEvaluator(dataset_name, scoring.PROTOCOL, scoring.LEXICON, scoring.AP)
        if detector_of(cfg) != "stock":
            return text
        folder = os.path.join(cfg.OUTPUT_DIR, "inference")
        return DatasetEvaluators([COCOEvaluator(registered(dataset_name), output_dir=folder), text])


def _trains_in_bfloat16(cfg: CfgNode) -> bool:
    """It cannot overflow, so it is preferred to float16 where the GPU and the operators have it."""
    if torch.device(cfg.MODEL.DEVICE).type == "cpu":
        return cfg.SOLVER.AMP.CPU_BFLOAT16
    plain = cfg.MODEL.META_ARCHITECTURE == "IATS" and not cfg.MODEL.TIMM.DEFORMABLE_STAGES
    return cfg.SOLVER.AMP.ENABLED and plain and torch.cuda.is_bf16_supported(False)


def _require_finite_losses(model: nn.Module, arguments: Any, losses: dict[str, Tensor]) -> None:
    """Stops before the backward pass, so that neither the weights nor a checkpoint are spoilt."""
    if not model.training or torch.stack(list(losses.values())).isfinite().all():
        return
    terms = [name for name, loss in losses.items() if not loss.isfinite()]
    photos = dict.fromkeys(each.get("file_name") or "a generated photo" for each in arguments[0])
    raise FloatingPointError(
        f"{', '.join(terms)} became infinite or NaN at step {get_event_storage().iter}, "
        f"on {', '.join(photos)}"
    )
