"""An encoder and a decoder from two models, each with the embeddings that it was trained with."""

import torch
from transformers import PreTrainedModel

from hf_lowmt.models.embeddings import stacks_of
from hf_lowmt.models.families.processor import Processor
from hf_lowmt.text.languages import Side

SIDE_OF: dict[str, Side] = {"encoder": "source", "decoder": "target"}


@torch.no_grad()
def graft(
    model: PreTrainedModel,
    processor: Processor,
    part: str,
    donor: PreTrainedModel,
    donor_processor: Processor,
) -> None:
    """Copy a stack into a model whose two sides are untied. Rows are matched by their token."""
    side = SIDE_OF[part]
    stack, given = stacks_of(model)[part], stacks_of(donor)[part]
    embeddings = stack.get_input_embeddings().weight
    for name, weight in stack.named_parameters():
        if weight is not embeddings:
            weight.copy_(given.get_parameter(name))
    ids, old_ids = processor.vocabularies[side].ids, donor_processor.vocabularies[side].ids
    shared = [token for token in ids if token in old_ids]
    old_embeddings = given.get_input_embeddings().weight
    embeddings[[ids[token] for token in shared]] = old_embeddings[
        [old_ids[token] for token in shared]
    ]
