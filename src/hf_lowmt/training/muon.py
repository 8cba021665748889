"""Muon for the matrices of a model's layers, and AdamW for its other weights."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from hf_lowmt.models.internals import foreach_add_, foreach_mul_, require_unscaled_gradients

_MOMENTUM = 0.95
# The Newton-Schulz iteration of `torch.optim.Muon`.
_ITERATIONS = 5
_A, _B, _C = 3.4445, -4.775, 2.0315
# Its `match_rms_adamw`: an update has the size of AdamW's, so one learning rate serves both.
_UPDATE_SIZE = 0.2


def layer_matrices(model: nn.Module) -> set[Tensor]:
    """Token tables and the output layer lie outside the lists of layers."""
    layers = (module for module in model.modules() if isinstance(module, nn.ModuleList))
    return {
        module.weight
        for stack in layers
        for module in stack.modules()
        if isinstance(module, nn.Linear)
    }


class MuonAdamW(torch.optim.AdamW):
    """One optimizer, as Trainer needs. Unlike torch's Muon it takes like matrices as one batch."""

    def __init__(
        self,
        groups: Iterable[dict[str, Any]],
        matrices: Collection[Tensor],
        precision: torch.dtype,
        **settings: Any,
    ) -> None:
        split: list[dict[str, Any]] = []
        for group in groups:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                by_shape[weight.shape if weight in matrices else None].append(weight)
            split += [
                group | {"params": matrices, "muon": bool(key)}
                for key, matrices in by_shape.items()
            ]
        super().__init__(split, **settings)
        self._precision = precision
        require_unscaled_gradients(self)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            if group["muon"] and any(weight.grad is not None for weight in group["params"]):
                self._step_matrices(group["params"], group["lr"], group["weight_decay"])
        super().step()

    def _step_matrices(self, weights: list[Tensor], rate: float | Tensor, decay: float) -> None:
        gradients = torch.stack([_taken_gradient(weight) for weight in weights])
        state = self.state[weights[0]]
        if not state:
            # AdamW reads a step from every state that it loads.
            state.update(momentum=torch.zeros_like(gradients), step=torch.zeros(()))
        momentum = state["momentum"].lerp_(gradients, 1 - _MOMENTUM)
        updates = _orthogonalised(gradients.lerp_(momentum, _MOMENTUM), self._precision)
        if decay:
            foreach_mul_(weights, 1 - rate * decay)
        size = _UPDATE_SIZE * max(weights[0].shape) ** 0.5
        foreach_add_(weights, gradients.copy_(updates).mul_(-rate * size).unbind())


def _taken_gradient(weight: Tensor) -> Tensor:
    """AdamW then passes over the weight."""
    gradient, weight.grad = weight.grad, None
    return torch.zeros_like(weight) if gradient is None else gradient


def _orthogonalised(matrices: Tensor, precision: torch.dtype) -> Tensor:
    norms = torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True)
    matrices = matrices.div_(norms.clamp(min=1e-7)).to(precision)
    is_tall = matrices.size(1) > matrices.size(2)
    for _ in range(_ITERATIONS):
        gram = matrices.mT @ matrices if is_tall else matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=_B, alpha=_C)
        factor.diagonal(dim1=1, dim2=2).add_(_A)
        matrices = matrices @ factor if is_tall else factor @ matrices
    return matrices
