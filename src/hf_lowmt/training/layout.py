"""How the tokens of a batch's side are arranged for the layers, and for attention.

The layers take a matrix with a line for each token, and attention takes the batch's rows.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from hf_lowmt.training.batch import Batch, Shape


class Dense(NamedTuple):
    """Filler goes through the layers too. That costs little in packed rows, and copies nothing."""

    rows: int
    width: int

    def tokens(self, grid: Tensor) -> Tensor:
        """From a value for each place in the rows to one for each line of the layers' states."""
        return grid.flatten()

    def split_heads(self, states: Tensor, parts: int, heads: int) -> tuple[Tensor, ...]:
        """From (token, parts × heads × size) to `parts` of (row, head, position, size)."""
        grids = states.view(self.rows, self.width, parts, heads, -1)
        return tuple(part.transpose(1, 2) for part in grids.unbind(2))

    def join_heads(self, grids: Tensor) -> Tensor:
        """Undoes `split_heads` for one part."""
        return grids.transpose(1, 2).reshape(self.rows * self.width, -1)


class Unpadded(NamedTuple):
    """Only the real tokens go through the layers, with a little filler. See `Dense` for its use.

    The filler of the layers and that of the rows are copied from each other, so that as long as
    attention and the loss pass over it, its gradient is zero.
    """

    places: Tensor
    """The place in the flattened rows of each token."""
    numbers: Tensor
    """The token at each place in the rows."""

    @classmethod
    def of(cls, segments: Any, multiple: int) -> Self:
        """For a side whose rows end in filler. The count of tokens is rounded to a `multiple`."""
        places = np.flatnonzero(segments)
        numbers = np.full(segments.shape, len(places))
        numbers[segments > 0] = np.arange(len(places))
        filler = np.full(_above(len(places), multiple) - len(places), segments.size - 1)
        return cls(torch.from_numpy(np.concatenate([places, filler])), torch.from_numpy(numbers))

    def tokens(self, grid: Tensor) -> Tensor:
        return grid.flatten()[self.places]

    def split_heads(self, states: Tensor, parts: int, heads: int) -> tuple[Tensor, ...]:
        slices = states.view(len(states) * parts * heads, -1)
        grids = _reordered(slices, *self._orders(parts, heads))
        return grids.view(parts, len(self.numbers), heads, self.numbers.size(1), -1).unbind()

    def join_heads(self, grids: Tensor) -> Tensor:
        slices = _reordered(grids.flatten(0, 2), *reversed(self._orders(1, grids.size(1))))
        return slices.view(len(self.places), -1)

    def _orders(self, parts: int, heads: int) -> tuple[Tensor, Tensor]:
        """Where each head's slice of a token comes from, in the grids and in the states."""
        (rows, width), device = self.numbers.shape, self.numbers.device
        part, head = torch.arange(parts, device=device), torch.arange(heads, device=device)
        to_grids = (part[:, None, None, None] * heads + head[:, None]).add(
            self.numbers[:, None], alpha=parts * heads
        )
        first_head = self.places + self.places // width * ((heads - 1) * width)
        to_states = first_head[:, None, None] + (part[:, None] * rows * heads + head) * width
        return to_grids.flatten(), to_states.flatten()


Layout = Dense | Unpadded


def unpadded(batch: Batch, *, few_shapes: bool) -> tuple[Batch, tuple[Unpadded, Unpadded]]:
    """The batch with filler at the end of each row, and the layouts of its two sides.

    Args:
        batch: Of arrays.
        few_shapes: Round all sizes well up. A CPU compiles a bf16 kernel for each new shape,
            which takes longer than running it.
    """
    rows, *widths = batch.shape
    width_multiple, token_multiple = (16, 64) if few_shapes else (1, 1)
    if few_shapes:
        rows += -rows % 2 ** max(rows.bit_length() - 3, 0)
    batch = batch.grown(Shape(rows, *(_above(width, width_multiple) for width in widths)))
    source, target = (
        Unpadded.of(segments, token_multiple)
        for segments in (batch.source_segments, batch.target_segments)
    )
    return batch, (source, target)


class _Reorder(torch.autograd.Function):
    """`index_select`, whose gradient is selected too: adding it up by index is much slower."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
        ctx.save_for_backward(inverse)
        return rows.index_select(0, order)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        return upstream.contiguous().index_select(0, *ctx.saved_tensors), None, None


def _reordered(rows: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
    moved: Tensor = _Reorder.apply(rows, order, inverse)  # type: ignore[no-untyped-call]
    return moved


def _above(size: int, multiple: int) -> int:
    return size + multiple - size % multiple
