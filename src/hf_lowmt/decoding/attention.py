"""Using an attention module of M2M100 or Marian, with keys and values that we keep ourselves.

States are laid out as (sentence, token or beam, width). Masks are added to the scores.
"""

from typing import Any

from torch import Tensor

from hf_lowmt.decoding.kernels import dot_product_attention, linear


class Memory:
    """The keys and values of one module, for the tokens of each sentence of a batch."""

    def __init__(self, module: Any, sentences: int, tokens: int = 0) -> None:
        self._module = module
        self._size = tokens
        shape = 2, sentences, module.num_heads, tokens, module.head_dim
        self._stored: Tensor = module.k_proj.weight.new_zeros(shape)

    def write(self, states: Tensor, sentences: slice, start: int = 0) -> None:
        keys, values = self._stored[:, sentences, :, start : start + states.shape[1]]
        keys.copy_(_heads(self._module, "k_proj", states))
        values.copy_(_heads(self._module, "v_proj", states))

    def append(self, states: Tensor) -> None:
        start, self._size = self._size, self._size + states.shape[1]
        if self._size > self._stored.shape[3]:
            full = self._stored
            self._stored = full.new_empty(*full.shape[:3], 2 * self._size, full.shape[4])
            self._stored[:, :, :, :start] = full[:, :, :, :start]
        self.write(states, slice(None), start)

    def read(self, states: Tensor, mask: Tensor | None) -> Tensor:
        keys, values = self._stored[:, :, :, : self._size]
        return _attend(self._module, states, keys, values, mask)

    def shrink(self, count: int, gaps: Tensor, fillers: Tensor) -> None:
        """Keep the first `count` sentences, with the `fillers` in place of the `gaps`."""
        used = self._stored[:, :, :, : self._size]
        used[:, gaps] = used[:, fillers]
        self._stored = self._stored[:, :count]


def self_attention(module: Any, states: Tensor, mask: Tensor) -> Tensor:
    keys, values = _heads(module, "k_proj", states), _heads(module, "v_proj", states)
    return _attend(module, states, keys, values, mask)


def _attend(
    module: Any, states: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None
) -> Tensor:
    found = dot_product_attention(_heads(module, "q_proj", states), keys, values, mask)
    return linear(module.out_proj, found.transpose(1, 2).flatten(2))


def _heads(module: Any, projection: str, states: Tensor) -> Tensor:
    projected = linear(getattr(module, projection), states)
    return projected.view(*states.shape[:2], module.num_heads, -1).transpose(1, 2)
