import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.solver import LRMultiplier, WarmupParamScheduler
from detectron2.solver import build_lr_scheduler as build_stock_scheduler
from detectron2.solver import build_optimizer as build_stock_optimizer
from detectron2.solver.build import maybe_add_gradient_clipping
from fvcore.common.param_scheduler import ParamScheduler
from torch import Tensor, nn

from ..errors import InputError


class Muon(torch.optim.AdamW):
    """
    AdamW, except that groups with ``orthogonal`` set step along their orthogonalised momentum.

    ``torch.optim.Muon`` takes no convolutions, and insists on bfloat16, which most CPUs emulate.
    """

    MOMENTUM = 0.95
    # The Newton-Schulz polynomial that Muon's authors published.
    COEFFICIENTS = (3.4445, -4.7750, 2.0315)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            # Matrices of one shape step together, which saves a GPU most of its calls.
            by_shape = defaultdict(list)
            for parameter in group["params"] if group["orthogonal"] else ():
                if parameter.grad is not None:
                    by_shape[parameter.shape].append(parameter)
            for parameters in by_shape.values():
                updates = torch.stack([self._update(each, each.grad) for each in parameters])
                for parameter, direction in zip(parameters, self._directions(updates), strict=True):
                    parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    parameter.sub_(direction, alpha=group["lr"])
                    parameter.grad = None  # So that AdamW passes it over.
        super().step()

    def _update(self, parameter: Tensor, gradient: Tensor) -> Tensor:
        state = self.state[parameter]
        if not state:
            state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(gradient))
        state["step"] += 1
        return gradient.lerp(state["momentum"].lerp_(gradient, 1 - self.MOMENTUM), self.MOMENTUM)

    def _directions(self, updates: Tensor) -> Tensor:
        matrices = updates.flatten(2)
        tall = matrices.shape[1] > matrices.shape[2]
        x = (matrices.mT if tall else matrices) / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
        a, b, c = self.COEFFICIENTS
        for _ in range(5):
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
        # At the size of AdamW's usual step, so that one learning rate serves both.
        return (x.mT if tall else x).reshape(updates.shape) * (0.2 * max(x.shape[1:]) ** 0.5)


_OPTIMIZERS: dict[str, Any] = {
    "AdamW": torch.optim.AdamW,
    "Adam": torch.optim.Adam,
    "Muon": Muon,
}
# Narrower matrices are inputs, outputs or depthwise filters, which orthogonal steps do not suit.
_MIN_ORTHOGONAL_SIDE = 16


def build_optimizer(cfg: CfgNode, model: nn.Module) -> torch.optim.Optimizer:
    solver = cfg.SOLVER
    if solver.OPTIMIZER == "SGD":
        return build_stock_optimizer(cfg, model)
    if solver.OPTIMIZER not in _OPTIMIZERS:
        choices = ["SGD", *_OPTIMIZERS]
        raise InputError(f"SOLVER.OPTIMIZER must be one of {choices}, not {solver.OPTIMIZER!r}")
    optimizer = maybe_add_gradient_clipping(cfg, _OPTIMIZERS[solver.OPTIMIZER])
    return optimizer(_parameter_groups(solver, model.named_parameters()))


def _parameter_groups(
    solver: CfgNode, parameters: Iterable[tuple[str, nn.Parameter]]
) -> list[dict[str, Any]]:
    groups: dict[tuple[Any, ...], dict[str, Any]] = {}
    by_module = (*solver.LR_FACTORS, *(solver.KEEP_LR_FACTORS if solver.KEEP_KNOWLEDGE else ()))
    for name, parameter in parameters:
        matrix = parameter.dim() > 1
        factors = [factor for module, factor in by_module if f".{module}." in f".{name}"]
        if 0 in factors:
            parameter.requires_grad_(False)
        settings = {
            "lr": solver.BASE_LR * math.prod(factors),
            "weight_decay": solver.WEIGHT_DECAY if matrix else 0.0,
            "orthogonal": matrix and min(parameter.shape[:2]) >= _MIN_ORTHOGONAL_SIDE,
        }
        if parameter.requires_grad:
            group = groups.setdefault(tuple(settings.values()), settings | {"params": []})
            group["params"].append(parameter)
    return list(groups.values())


class HoldThenDecay(ParamScheduler):
    """Steady until the last ``decay_share`` of the run, so a run can be extended until then."""

    def __init__(self, decay_share: float) -> None:
        self.decay_share = decay_share

    def __call__(self, where: float) -> float:
        return min((1 - where) / self.decay_share, 1) if self.decay_share else 1


def build_lr_scheduler(cfg: CfgNode, optimizer: torch.optim.Optimizer) -> Any:
    solver = cfg.SOLVER
    name = solver.LR_SCHEDULER_NAME
    if name != "WarmupHoldDecayLR" and not (name == "WarmupCosineLR" and solver.HOLD_THEN_DECAY):
        try:
            return build_stock_scheduler(cfg, optimizer)
        except ValueError as error:
            raise InputError(f"the SOLVER's schedule: {error}") from error
    iterations = max(solver.MAX_ITER, 1)
    warmup_share = min(solver.WARMUP_ITERS / iterations, 0.5)
    schedule = WarmupParamScheduler(
        HoldThenDecay(solver.DECAY_SHARE), solver.WARMUP_FACTOR, warmup_share
    )
    return LRMultiplier(optimizer, schedule, iterations)
