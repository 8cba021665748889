"""Growing a model's token tables. Old rows stay as they are, and tied tables stay tied."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
import xxhash
from transformers import PreTrainedModel

from hf_lowmt.models.families.base import Family
from hf_lowmt.text.languages import SIDES, Side


class NewRow(NamedTuple):
    id: int
    token: str
    like: list[int]
    """It starts from the mean of these rows, or else of those of all single characters."""
    spread: float
    """The noise added to that, in standard deviations of the rows of single characters."""


NewRows = Mapping[Side, Sequence[NewRow]]


def table_modules(model: PreTrainedModel, family: Family) -> dict[str, tuple[Side, Any]]:
    """Each module that holds a token table, by name. A table of both sides is the target's."""
    tables = family.tables(model)
    side_of = {module.weight: side for side in SIDES for module in tables[side]}
    return {
        name: (side_of[module.weight], module)
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Embedding | torch.nn.Linear) and module.weight in side_of
    }


def grow(model: PreTrainedModel, family: Family, new_rows: NewRows) -> None:
    """Give the tables the rows of `family`'s vocabularies. Those not listed start at zero.

    In place, since `resize_token_embeddings` merges Marian's modules in a way that hides them
    from peft, and knows nothing of two vocabularies.
    """
    for side, module in table_modules(model, family).values():
        size, weight = family.rows(side), module.weight
        if size > len(weight):
            ids = family.vocabularies[side].ids
            characters = [at for token, at in ids.items() if len(token) == 1 and at < len(weight)]
            old = weight.data
            weight.data = torch.nn.functional.pad(old, (0, 0, 0, size - len(old)))
            for row in new_rows.get(side, ()):
                weight.data[row.id] = _start_of(row, old, sorted(characters))
        is_input = isinstance(module, torch.nn.Embedding)
        setattr(module, "num_embeddings" if is_input else "out_features", len(weight))
        if getattr(module, "bias", None) is not None:
            module.bias.data = torch.nn.functional.pad(module.bias, (0, size - len(module.bias)))
    family.after_growing(model)


def _start_of(row: NewRow, table: torch.Tensor, characters: list[int]) -> torch.Tensor:
    centre = table[row.like or characters].mean(0)
    if not row.spread:
        return centre
    generator = torch.Generator().manual_seed(xxhash.xxh32_intdigest(row.token.encode()))
    noise = torch.randn(centre.shape, generator=generator)
    return centre + row.spread * table[characters].std(0, correction=0) * noise
