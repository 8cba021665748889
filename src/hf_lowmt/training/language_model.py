"""A preset's decoder as a language model: it is trained on pairs whose source is empty."""

from collections.abc import Sequence

import torch
from transformers import PreTrainedModel

from hf_lowmt.models.families.base import Family
from hf_lowmt.models.hardware import without_cudnn_attention
from hf_lowmt.text.languages import Direction
from hf_lowmt.training.batches import padded_batch
from hf_lowmt.training.loss import token_loss

_BATCH_SIZE = 64


def cut_off_encoder(model: PreTrainedModel, family: Family) -> None:
    """With its output at zero, cross-attention adds nothing; a child starts as the same model."""
    encoder, decoder = family.stacks(model).values()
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
    model: PreTrainedModel, family: Family, lines: Sequence[str], direction: Direction
) -> float:
    """Of each token, given those before it."""
    pairs = list(zip(*family.encode_pairs([""] * len(lines), list(lines), direction), strict=True))
    pairs.sort(key=lambda pair: len(pair[1]))
    config, was_training, total = model.config, model.training, 0.0
    model.eval()
    for start in range(0, len(pairs), _BATCH_SIZE):
        batch = padded_batch(
            pairs[start : start + _BATCH_SIZE], config.decoder_start_token_id, config.pad_token_id
        )
        inputs = {name: tensor.to(model.device) for name, tensor in batch.items()}
        labels = inputs.pop("labels")
        total -= float(token_loss(model(**inputs), labels, 1, smoothing=0))
    model.train(was_training)
    return total / sum(len(target) for _, target in pairs)
