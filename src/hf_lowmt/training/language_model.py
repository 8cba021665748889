"""A preset's decoder as a language model: it is trained on pairs whose source is empty."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import PreTrainedModel

from hf_lowmt.models.embeddings import stacks_of
from hf_lowmt.models.families.processor import Processor
from hf_lowmt.models.hardware import without_cudnn_attention
from hf_lowmt.text.languages import Direction
from hf_lowmt.training.batch import sorted_batches
from hf_lowmt.training.objectives import OwnLoss, on_device

_BATCH_TOKENS = 2_048


def cut_off_encoder(model: PreTrainedModel) -> None:
    """With its output at zero, cross-attention adds nothing; a child starts as the same model."""
    encoder, decoder = stacks_of(model).values()
    idle = [encoder.layers, encoder.layer_norm]
    for layer in decoder.layers:
        idle += [layer.encoder_attn, layer.encoder_attn_layer_norm]
        for weight in layer.encoder_attn.out_proj.parameters():
            torch.nn.init.zeros_(weight)
    for module in idle:
        module.requires_grad_(False)


@torch.no_grad()
@without_cudnn_attention
def mean_log_probability(
    model: PreTrainedModel, processor: Processor, lines: Sequence[str], direction: Direction
) -> float:
    """Of each token, given those before it."""
    pairs = list(
        zip(*processor.encode_pairs([""] * len(lines), list(lines), direction), strict=True)
    )
    loss, was_training = OwnLoss(model, smoothing=0), model.training
    model.eval()
    batches = sorted_batches(pairs, _BATCH_TOKENS, np.random.default_rng(0))
    total = sum(float(loss(on_device(batch, model.device))) for batch in batches)
    model.train(was_training)
    return -total / sum(len(target) for _, target in pairs)
