"""An encoder and a decoder from two models, each with the token table that it was trained with."""

import torch
from transformers import PreTrainedModel

from hf_lowmt.models.families.base import Family
from hf_lowmt.text.languages import Side

SIDE_OF: dict[str, Side] = {"encoder": "source", "decoder": "target"}


@torch.no_grad()
def graft(
    model: PreTrainedModel, family: Family, part: str, donor: PreTrainedModel, donor_family: Family
) -> None:
    """Copy a stack into a model whose two sides are untied. Rows are matched by their token."""
    side = SIDE_OF[part]
    stack, given = family.stacks(model)[part], donor_family.stacks(donor)[part]
    table = stack.get_input_embeddings().weight
    for name, weight in stack.named_parameters():
        if weight is not table:
            weight.copy_(given.get_parameter(name))
    ids, old_ids = family.vocabularies[side].ids, donor_family.vocabularies[side].ids
    shared = [token for token in ids if token in old_ids]
    old_table = given.get_input_embeddings().weight
    table[[ids[token] for token in shared]] = old_table[[old_ids[token] for token in shared]]
