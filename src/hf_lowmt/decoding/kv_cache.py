"""The keys and values that a decoder attends to."""

import torch
from torch import Tensor

from hf_lowmt.models.forward.stack import Stack


class KVCache:
    """Of all layers and sentences, in one tensor. Only the first `size` slots are ever read."""

    def __init__(
        self, stack: Stack, sentences: int, slots: int, dtype: torch.dtype, device: torch.device
    ) -> None:
        shape = len(stack.sublayers), 2, sentences, stack.heads, slots, stack.head_size
        self._stored = torch.empty(shape, dtype=dtype, device=device)
        self.size = 0

    def extend(self, slots: int) -> None:
        """Take so many more slots into use. If they were not allocated, all is copied."""
        full, used, self.size = self._stored, self.size, self.size + slots
        if self.size > full.size(4):
            self._stored = full.new_empty(*full.shape[:4], 2 * self.size, full.size(5))
            self._stored[..., :used, :] = full[..., :used, :]

    def zero(self, sentences: slice, start: int) -> None:
        """From the slot `start` on. A mask cannot hide what happens to be NaN."""
        self._stored[:, :, sentences, :, start:].zero_()

    def write(self, layer: int, sentences: slice, start: int, keys_and_values: Tensor) -> None:
        """Store a tensor of the form (sentence, slot, 2, head, size) from the slot `start` on."""
        end = start + keys_and_values.size(1)
        self._stored[layer, :, sentences, :, start:end] = keys_and_values.permute(2, 0, 3, 1, 4)

    def read(self, layer: int) -> tuple[Tensor, ...]:
        """The keys and the values, each of the form (sentence, head, slot, size)."""
        return self._stored[layer, :, :, :, : self.size].unbind()

    def shrink(self, count: int, gaps: Tensor, fillers: Tensor) -> None:
        """Keep the first `count` sentences, with the `fillers` in place of the `gaps`."""
        used = self._stored[:, :, :, :, : self.size]
        used[:, :, gaps] = used[:, :, fillers]
        self._stored = self._stored[:, :, :count]
