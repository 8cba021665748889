"""The private names of torch and transformers that we depend on. Check these on an upgrade."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

# One kernel for a list of tensors. torch documents them, but as beta.
foreach_add_ = torch._foreach_add_
foreach_mul_ = torch._foreach_mul_

HAS_ONEDNN_LINEAR = torch.backends.mkldnn.is_available() and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)


def onednn_linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`linear` in float32 by oneDNN, without a gradient."""
    product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return product


def require_unscaled_gradients(optimizer: Any) -> None:
    """Otherwise fp16's `GradScaler` leaves it to a fused optimizer to remove the loss scale."""
    optimizer._step_supports_amp_scaling = False


def compile_sizes_apart() -> None:
    """torch would take sizes that are equal in the first batch to be equal in all."""
    from torch.fx.experimental import _config

    _config.use_duck_shape = False


class TrainerHooks(ABC):
    """Gives public names to the private methods of `Trainer` that we replace."""

    @abstractmethod
    def module_to_train(self) -> torch.nn.Module:
        """What `training_step` is given, in place of the model as Accelerate would prepare it."""

    @abstractmethod
    def load_weights(self, checkpoint: Path) -> None:
        """Read what `save_model` wrote."""

    def _wrap_model(self, model: Any, *args: Any, **kwargs: Any) -> Any:
        return self.module_to_train()

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        self.load_weights(Path(resume_from_checkpoint))
