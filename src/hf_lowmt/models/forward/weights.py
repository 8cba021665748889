"""A model's weights in the form and the precision in which they are multiplied."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from hf_lowmt.models.forward.kernels import linear

Projection = Callable[[Tensor], Tensor]


def projections(groups: Mapping[str, Sequence[Any]], dtype: torch.dtype) -> dict[str, Projection]:
    """For each group of linear modules, a function that gives their outputs side by side.

    A group takes one matrix product, unless it has an adapter. Gradients reach the modules.

    Args:
        groups: Modules that read the same input, by a name for their function.
        dtype: The precision of the products.
    """
    parts = {
        (name, kind): [getattr(module, kind) for module in modules]
        for name, modules in groups.items()
        if all(type(module) is nn.Linear for module in modules)
        for kind in ("weight", "bias")
        if getattr(modules[0], kind) is not None
    }
    joined = _joined(parts, dtype)
    return {
        name: partial(linear, weight=joined[name, "weight"], bias=joined.get((name, "bias")))
        if (name, "weight") in joined
        else partial(_side_by_side, modules)
        for name, modules in groups.items()
    }


def _joined(parts: Mapping[Any, list[Tensor]], dtype: torch.dtype) -> dict[Any, Tensor]:
    """Each list of tensors as one. A small model's step is short kernels, so all convert in one."""
    joined, to_convert = {}, []
    for key, tensors in parts.items():
        if tensors[0].dtype != dtype and tensors[0].requires_grad:
            to_convert.append(key)
        else:
            joined[key] = (torch.cat(tensors) if len(tensors) > 1 else tensors[0]).to(dtype)
    if to_convert:
        flat = torch.cat([tensor.flatten() for key in to_convert for tensor in parts[key]])
        sizes = [sum(map(torch.numel, parts[key])) for key in to_convert]
        for key, piece in zip(to_convert, flat.to(dtype).split(sizes), strict=True):
            joined[key] = piece.view(-1, *parts[key][0].shape[1:])
    return joined


def _side_by_side(modules: Sequence[nn.Module], rows: Tensor) -> Tensor:
    outputs: list[Tensor] = [module(rows) for module in modules]
    return torch.cat(outputs, 1) if len(outputs) > 1 else outputs[0]


def output_matrix(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """`matrix` in `dtype`. In half precision it may get rows of zeros, whose logits mean nothing.

    A GPU's tensor cores need sizes that are multiples of 8, which NLLB's vocabulary is not.
    """
    if dtype == matrix.dtype:
        return matrix
    padded = matrix.new_empty(len(matrix) + -len(matrix) % 8, matrix.size(1), dtype=dtype)
    padded[: len(matrix)].copy_(matrix)
    padded[len(matrix) :].zero_()
    return padded


class EmbeddingMatrix:
    """The weight of an embedding or output layer, with the rows of it that LoRA trains.

    peft would copy the rows' numbers to the device at each use, which no CUDA graph can hold.
    """

    def __init__(self, module: Any) -> None:
        adapter = getattr(module, "token_adapter", None)
        plain = adapter.get_base_layer() if adapter else module
        self.weight: Tensor = plain.weight
        self._trained_rows = None
        if adapter:
            numbers = torch.tensor(adapter.token_indices["default"], device=self.weight.device)
            self._trained_rows = numbers, adapter.trainable_tokens_delta["default"]

    @staticmethod
    def can_read(module: Any) -> bool:
        """False for a module with any other adapter."""
        return isinstance(module, nn.Embedding | nn.Linear) or hasattr(module, "token_adapter")

    def current(self) -> Tensor:
        """The matrix as it is now, with a row for each token."""
        if self._trained_rows is None:
            return self.weight
        return self.weight.index_copy(0, *self._trained_rows)
