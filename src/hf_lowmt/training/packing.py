"""The real tokens of a padded batch as one run of rows, and the way back."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

# A CPU compiles a bf16 kernel for each new shape, which takes longer than running it.
# Rounding leaves few enough shapes for its cache.
_ROWS_MULTIPLE = 64
_WIDTH_MULTIPLE = 16
_SENTENCE_COUNT_BITS = 3


class Layout(NamedTuple):
    """One side's tokens as packed rows, and as a grid with a line for each sentence.

    Both have some filler. The filler of each is copied from that of the other, so that as long
    as attention and the loss pass over it, its gradient is zero.
    """

    slots: Tensor
    """The place in the flattened grid of each row."""
    rows: Tensor
    """The row of each place in the flattened grid."""
    is_token: Tensor
    """The grid, false for filler."""

    @classmethod
    def of(cls, is_token: Tensor) -> Self:
        sentences, width = is_token.shape
        multiple = 2 ** max(sentences.bit_length() - _SENTENCE_COUNT_BITS, 0)
        extra = [(0, -sentences % multiple), (0, _to_next_multiple(width, _WIDTH_MULTIPLE))]
        grid = np.pad(is_token.numpy(), extra)
        slots = np.flatnonzero(grid)
        rows = np.full(grid.size, len(slots))
        rows[slots] = np.arange(len(slots))
        filler = np.full(_to_next_multiple(len(slots), _ROWS_MULTIPLE), grid.size - 1)
        return cls(*map(torch.from_numpy, (np.concatenate([slots, filler]), rows, grid)))

    def pack(self, padded: Tensor, filler: int) -> Tensor:
        """The rows of the padded batch that the layout was made for."""
        grid = padded.new_full((*self.is_token.shape, *padded.shape[2:]), filler)
        grid[: padded.size(0), : padded.size(1)] = padded
        return _reordered(grid.flatten(0, 1), self.slots, self.rows)

    def split_heads(self, rows: Tensor, heads: int) -> Tensor:
        """From (row, heads × size) to (head, sentence, position, size), in one copy."""
        grids = _reordered(rows.view(len(rows) * heads, -1), *self._orders(heads))
        return grids.view(heads, *self.is_token.shape, -1)

    def join_heads(self, grids: Tensor) -> Tensor:
        """Undoes `split_heads`."""
        rows = _reordered(grids.flatten(0, 2), *reversed(self._orders(len(grids))))
        return rows.view(len(self.slots), -1)

    def _orders(self, heads: int) -> tuple[Tensor, Tensor]:
        head = torch.arange(heads, device=self.rows.device)
        to_grids = head[:, None].add(self.rows, alpha=heads)
        to_rows = self.slots[:, None].add(head, alpha=len(self.rows))
        return to_grids.flatten(), to_rows.flatten()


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


def _to_next_multiple(size: int, multiple: int) -> int:
    """At least 1, so that there is always filler."""
    return multiple - size % multiple
