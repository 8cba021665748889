"""M2M100's forward pass and loss without padding, on the model's own modules and weights."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import M2M100ForConditionalGeneration, PreTrainedModel

from hf_lowmt.training.kernels import attention, dropout
from hf_lowmt.training.loss import IGNORED_LABEL, output_layer_loss
from hf_lowmt.training.packing import Layout


def can_pack(model: PreTrainedModel) -> bool:
    """Subclasses, LayerDrop and an adapter on the output layer need the model's own forward."""
    return (
        type(model) is M2M100ForConditionalGeneration
        and type(model.lm_head) is nn.Linear
        and not (model.config.encoder_layerdrop or model.config.decoder_layerdrop)
    )


class _Keys(NamedTuple):
    """What is attended to."""

    layout: Layout
    mask: Tensor
    """To be added to the attention scores."""
    states: Tensor | None
    """None for self-attention."""


class PackedModel(nn.Module):
    def __init__(self, model: PreTrainedModel, smoothing: float) -> None:
        super().__init__()
        self.model: Any = model
        self.smoothing = smoothing

    def forward(self, batch: Mapping[str, Tensor], source: Layout, target: Layout) -> Tensor:
        """The loss of a `padded_batch`, summed over its tokens."""
        encoder, decoder = self.model.model.encoder, self.model.model.decoder
        states = _embedded(encoder, batch["input_ids"], source, batch.get("zeroed"))
        sources = _Keys(source, _mask(source.is_token[:, None]), None)
        for layer in encoder.layers:
            states = _attend(layer, "self_attn", states, source, sources)
            states = _feed_forward(layer, states)
        sources = _Keys(source, sources.mask, _lowered(encoder.layer_norm(states)))

        states = _embedded(decoder, batch["decoder_input_ids"], target)
        width = target.is_token.size(1)
        targets = _Keys(target, _mask(target.is_token.new_ones(1, width, width).tril()), None)
        for layer in decoder.layers:
            states = _attend(layer, "self_attn", states, target, targets)
            states = _attend(layer, "encoder_attn", states, target, sources)
            states = _feed_forward(layer, states)
        states = _lowered(decoder.layer_norm(states))
        labels = target.pack(batch["labels"], IGNORED_LABEL)
        return output_layer_loss(states, self.model.lm_head.weight, labels, self.smoothing)


def _embedded(stack: Any, ids: Tensor, layout: Layout, zeroed: Tensor | None = None) -> Tensor:
    embeddings = stack.embed_tokens(ids)
    if zeroed is not None:
        embeddings = embeddings.masked_fill(zeroed.unsqueeze(-1), 0.0)
    states = layout.pack(embeddings + stack.embed_positions(ids), 0)
    return dropout(states, stack.dropout * stack.training)


def _attend(layer: Any, name: str, states: Tensor, layout: Layout, keys: _Keys) -> Tensor:
    block = getattr(layer, name)

    def heads(rows: Tensor, layout: Layout, *projections: nn.Module) -> tuple[Tensor, ...]:
        grids = layout.split_heads(
            _projected(rows, projections), len(projections) * block.num_heads
        )
        return grids.chunk(len(projections))

    normed = getattr(layer, f"{name}_layer_norm")(states)
    if keys.states is None:
        query, key, value = heads(normed, layout, block.q_proj, block.k_proj, block.v_proj)
    else:
        [query] = heads(normed, layout, block.q_proj)
        key, value = heads(keys.states, keys.layout, block.k_proj, block.v_proj)
    mixed = attention(query, key, value, keys.mask, block.dropout * layer.training)
    update = block.out_proj(layout.join_heads(mixed))
    return states + dropout(update, layer.dropout * layer.training)


def _feed_forward(layer: Any, states: Tensor) -> Tensor:
    inner = layer.activation_fn(layer.fc1(layer.final_layer_norm(states)))
    update = layer.fc2(dropout(inner, layer.activation_dropout * layer.training))
    return states + dropout(update, layer.dropout * layer.training)


def _projected(rows: Tensor, projections: tuple[Any, ...]) -> Tensor:
    """Side by side, and in one product unless they have adapters."""
    if len(projections) == 1:
        return projections[0](rows)  # type: ignore[no-any-return]
    if any(type(it) is not nn.Linear for it in projections):
        return torch.cat([it(rows) for it in projections], 1)
    weights, biases = zip(*((it.weight, it.bias) for it in projections), strict=True)
    return nn.functional.linear(rows, torch.cat(weights), torch.cat(biases))


def _mask(is_visible: Tensor) -> Tensor:
    mask = torch.where(is_visible, 0.0, -torch.inf)
    mask[..., 0] = 0  # Even a sentence of filler sees something, or its softmax would be NaN.
    return mask


def _lowered(states: Tensor) -> Tensor:
    """In the precision of autocast, which would otherwise convert them for each use."""
    device = states.device.type
    is_mixed = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return states.to(torch.get_autocast_dtype(device)) if is_mixed else states
