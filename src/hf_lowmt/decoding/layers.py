"""The forward pass of M2M100 (our presets, NLLB) and Marian, through the model's own modules."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import M2M100ForConditionalGeneration, MarianMTModel, PreTrainedModel

from hf_lowmt.decoding.attention import Memory, self_attention
from hf_lowmt.decoding.kernels import linear

_Part = Callable[[Tensor], Tensor]


class Memories(NamedTuple):
    """What one layer of the decoder attends to."""

    past: Memory
    source: Memory


class Layers:
    """M2M100's, which normalise what goes into each part of a layer."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._encoder, self._decoder = model.get_encoder(), model.get_decoder()

    def new_memories(self, sentences: int, source_tokens: int) -> list[Memories]:
        return [
            Memories(
                Memory(it.self_attn, sentences), Memory(it.encoder_attn, sentences, source_tokens)
            )
            for it in self._decoder.layers
        ]

    def encode(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states = self._embedded(self._encoder, tokens, 0)
        for layer in self._encoder.layers:
            read_all = partial(self_attention, layer.self_attn, mask=mask)
            states = self._residual(read_all, layer.self_attn_layer_norm, states)
            states = self._residual(partial(_feed_forward, layer), layer.final_layer_norm, states)
        return self._output(self._encoder, states)

    def decode(
        self,
        tokens: Tensor,
        position: int,
        memories: list[Memories],
        past_mask: Tensor | None,
        source_mask: Tensor,
    ) -> Tensor:
        """The logits that follow `tokens`, which are (sentence, beam) and all at one position."""
        states = self._embedded(self._decoder, tokens.reshape(-1, 1), position)
        states = states.view(*tokens.shape, -1)
        for layer, (past, source) in zip(self._decoder.layers, memories, strict=True):
            read_past = partial(_append_and_read, past, mask=past_mask)
            read_source = partial(source.read, mask=source_mask)
            states = self._residual(read_past, layer.self_attn_layer_norm, states)
            states = self._residual(read_source, layer.encoder_attn_layer_norm, states)
            states = self._residual(partial(_feed_forward, layer), layer.final_layer_norm, states)
        return self._logits(self._output(self._decoder, states))

    def _embedded(self, stack: Any, tokens: Tensor, position: int) -> Tensor:
        # The table grows on demand, and training must still be able to write to it.
        with torch.inference_mode(False):
            positions: Tensor = stack.embed_positions(tokens, None, position)
        return positions.add(stack.embed_tokens(tokens))

    def _residual(self, part: _Part, norm: _Part, states: Tensor) -> Tensor:
        return states + part(norm(states))

    def _output(self, stack: Any, states: Tensor) -> Tensor:
        norm: _Part = stack.layer_norm
        return norm(states)

    def _logits(self, states: Tensor) -> Tensor:
        return linear(self._model.lm_head, states)


class MarianLayers(Layers):
    """They normalise what comes out of each part."""

    def _embedded(self, stack: Any, tokens: Tensor, position: int) -> Tensor:
        positions: Tensor = stack.embed_positions(tokens.shape, position)
        return positions.add(stack.embed_tokens(tokens) * stack.embed_scale)

    def _residual(self, part: _Part, norm: _Part, states: Tensor) -> Tensor:
        return norm(states + part(states))

    def _output(self, stack: Any, states: Tensor) -> Tensor:
        return states

    def _logits(self, states: Tensor) -> Tensor:
        return super()._logits(states).add_(self._model.final_logits_bias)


_LAYERS: dict[type, type[Layers]] = {
    M2M100ForConditionalGeneration: Layers,
    MarianMTModel: MarianLayers,
}


def layers_of(model: PreTrainedModel) -> Layers | None:
    """None for any other class: even a subclass may compute something else."""
    kind = _LAYERS.get(type(model))
    return kind(model) if kind else None


def _append_and_read(memory: Memory, states: Tensor, mask: Tensor | None) -> Tensor:
    memory.append(states)
    return memory.read(states, mask)


def _feed_forward(layer: Any, states: Tensor) -> Tensor:
    return linear(layer.fc2, layer.activation_fn(linear(layer.fc1, states)))
