"""Keeping parts of a model as they are. The token tables are a part of their own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from transformers import PreTrainedModel

from hf_lowmt.errors import InputError
from hf_lowmt.models.families.base import Family
from hf_lowmt.models.rows import NewRows, table_modules

STACKS = ("encoder", "decoder")
PARTS = (*STACKS, "embeddings", "source_embeddings")

Frozen = Mapping[str, int | None]
"""Each frozen part, with the number of its first layers if only those are frozen."""


@dataclass(frozen=True)
class Trainable:
    """What training may change: the weights that require a gradient, less the `held_rows`."""

    held_rows: dict[torch.nn.Parameter, torch.Tensor]

    def count(self, model: PreTrainedModel) -> int:
        held = sum(len(rows) * table.size(1) for table, rows in self.held_rows.items())
        return sum(it.numel() for it in model.parameters() if it.requires_grad) - held


def freeze_stacks(model: PreTrainedModel, family: Family, frozen: Frozen) -> None:
    """Freeze the encoder or the decoder, adapters included, but not the tables within them."""
    for part, stack in family.stacks(model).items():
        if part in frozen:
            tables = set(stack.get_input_embeddings().parameters())
            for weight in set(_weights_of(part, stack, frozen[part])) - tables:
                weight.requires_grad_(False)


def hold_rows(
    model: PreTrainedModel,
    family: Family,
    frozen: Frozen,
    new_rows: NewRows,
    unused_rows: Sequence[int] = (),
) -> Trainable:
    """Frozen embeddings still train their new rows, or a new language could not be learned."""
    fixed = [*family.fixed_rows(model), *unused_rows]
    held_rows = {}
    tables = {module.weight: side for side, module in table_modules(model, family).values()}
    if "source_embeddings" in frozen and "source" not in tables.values():
        raise InputError(
            "source_embeddings cannot be frozen alone, because the model has one table for both "
            "sides; freeze embeddings, or start from init: {encoder: SYSTEM}"
        )
    for table, side in tables.items():
        rows = torch.tensor(fixed if side == "target" else [], dtype=torch.long)
        if "embeddings" in frozen or f"{side}_embeddings" in frozen:
            rows = torch.arange(len(table) - len(new_rows.get(side, ())))
        if len(rows) == len(table):
            table.requires_grad_(False)
        elif len(rows):
            held_rows[table] = rows
            table.register_hook(_zeroing(rows))
    return Trainable(held_rows)


def _zeroing(rows: torch.Tensor) -> Callable[[torch.Tensor], torch.Tensor]:
    rows_on = cache(rows.to)  # A copy at each step would make the CPU wait for the GPU.
    return lambda gradient: gradient.index_fill(0, rows_on(gradient.device), 0)


def _weights_of(part: str, stack: Any, layers: int | None) -> Iterator[torch.nn.Parameter]:
    if layers is None:
        return stack.parameters()  # type: ignore[no-any-return]
    all_layers = next(it for it in stack.modules() if isinstance(it, torch.nn.ModuleList))
    if layers > len(all_layers):
        raise InputError(f"the {part} has {len(all_layers)} layers; {layers} cannot be frozen")
    return all_layers[:layers].parameters()
