"""An encoder or a decoder, on states with one row for each token.

Only attention needs to know which tokens form a sentence, so the caller supplies it: training
attends within packed rows, and decoding to a KV cache.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from hf_lowmt.models.forward.kernels import attention, dropout
from hf_lowmt.models.forward.weights import Projection, projections

Norm = Callable[[Tensor], Tensor]


class Layer(NamedTuple):
    """One layer, ready to run. An encoder's has no cross-attention."""

    number: int
    norms: dict[str, Norm]
    """By sublayer: `self`, `cross` and `feed_forward`."""
    inputs: dict[str, Projection]
    """By sublayer. That of `self` gives queries, keys and values, and that of `cross` queries."""
    outputs: dict[str, Projection]
    source: Projection | None
    """From the encoder's output to the keys and values of cross-attention."""


class Sublayer(NamedTuple):
    """The modules of an attention or feed-forward block."""

    norm: Norm
    inputs: tuple[Any, ...]
    output: Any
    source: tuple[Any, ...] = ()


Attend = Callable[[Layer, Tensor], Tensor]
"""From what a sublayer's input projection gave to what its output projection takes."""


class Stack(ABC):
    """Subclasses say where an architecture keeps its modules, and set these attributes."""

    normalises_inputs: ClassVar[bool] = True
    """Pre-norm. Otherwise the norm follows the residual sum."""
    sublayers: list[dict[str, Sublayer]]
    heads: int
    head_size: int
    attention_scale: float
    residual_dropout: float
    attention_dropout: float
    activation_dropout: float

    def __init__(self, module: Any) -> None:
        self.module = module

    @abstractmethod
    def with_positions(self, embeddings: Tensor, ids: Tensor, positions: Tensor | int) -> Tensor:
        """The first layer's input, before dropout. `positions` count from 0 in each sentence."""

    @abstractmethod
    def activation(self, inner: Tensor) -> Tensor:
        """Of the feed-forward block. It may overwrite `inner`."""

    def output(self, states: Tensor) -> Tensor:
        """What follows the last layer."""
        return states

    def reserve_positions(self, length: int) -> None:  # noqa: B027
        """Call this before `with_positions` is given sentences of up to `length` tokens."""

    def position_bias(self, length: int) -> Tensor | None:
        """What self-attention adds for the distance between tokens: (1, head, query, key)."""
        return None

    def layers(self, dtype: torch.dtype) -> Iterator[Layer]:
        """The layers, with their weights as they are now, in `dtype`. Each is made when needed."""
        for number, sublayers in enumerate(self.sublayers):
            groups: dict[str, tuple[Any, ...]] = {}
            for name, sublayer in sublayers.items():
                groups |= {name: sublayer.inputs, f"{name} output": (sublayer.output,)}
                groups |= {"source": sublayer.source} if sublayer.source else {}
            ready = projections(groups, dtype)
            yield Layer(
                number,
                {name: sublayer.norm for name, sublayer in sublayers.items()},
                {name: ready[name] for name in sublayers},
                {name: ready[f"{name} output"] for name in sublayers},
                ready.get("source"),
            )

    def embed(
        self, matrix: Tensor, ids: Tensor, positions: Tensor | int, zeroed: Tensor | None = None
    ) -> Tensor:
        """The first layer's input.

        Args:
            matrix: The embeddings of all tokens.
            ids: The tokens, in one dimension.
            positions: The place of each in its sentence, or the one place of all.
            zeroed: True for tokens that get a position but no embedding.
        """
        pad = getattr(self.module.embed_tokens, "padding_idx", None)
        embeddings = torch.nn.functional.embedding(ids, matrix, pad)
        if zeroed is not None:
            embeddings = embeddings.masked_fill(zeroed.unsqueeze(1), 0.0)
        return self.dropout(self.with_positions(embeddings, ids, positions), self.residual_dropout)

    def run(
        self,
        states: Tensor,
        layers: Iterable[Layer],
        self_attention: Attend,
        cross_attention: Attend | None = None,
        *,
        recomputes: bool = False,
    ) -> Tensor:
        """Pass embedded tokens through the layers.

        Args:
            states: (token, width).
            layers: From `layers`.
            self_attention: Gets queries, keys and values side by side.
            cross_attention: Gets queries. None for an encoder.
            recomputes: Keep only each layer's input, and compute the rest again for the gradient.
        """

        def through(states: Tensor, layer: Layer) -> Tensor:
            states = self._sublayer(states, layer, "self", partial(self_attention, layer))
            if cross_attention:
                states = self._sublayer(states, layer, "cross", partial(cross_attention, layer))
            return self._sublayer(states, layer, "feed_forward", self._activated)

        for layer in layers:
            if recomputes:
                states = checkpoint(through, states, layer, use_reentrant=False)
            else:
                states = through(states, layer)
        return self.output(states)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
        """`kernels.attention` with this stack's scale and dropout."""
        rate = self.attention_dropout if self.module.training else 0
        return attention(query, key, value, mask, self.attention_scale, rate)

    def dropout(self, states: Tensor, rate: float) -> Tensor:
        """Only while the model is in training mode."""
        return dropout(states, rate) if self.module.training else states

    def _sublayer(
        self, states: Tensor, layer: Layer, name: str, mix: Callable[[Tensor], Tensor]
    ) -> Tensor:
        read = layer.norms[name](states) if self.normalises_inputs else states
        update = layer.outputs[name](mix(layer.inputs[name](read)))
        states = states + self.dropout(update, self.residual_dropout)
        return states if self.normalises_inputs else layer.norms[name](states)

    def _activated(self, inner: Tensor) -> Tensor:
        return self.dropout(self.activation(inner), self.activation_dropout)
