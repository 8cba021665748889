"""One batch for each optimizer step, the same however many processes and workers share it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import ceil
from typing import Any, NamedTuple

import torch
from torch.utils.data import DataLoader

from hf_lowmt.training.batch import Batch
from hf_lowmt.training.blocks import Blocks
from hf_lowmt.training.workers import end_with_parent


class Cursor(NamedTuple):
    """A block of the mixture and the step that takes its first batch."""

    block: int = 0
    first_step: int = 0


class TokenBatches:
    """Finds the batch of a step, and has the blocks that follow it prepared meanwhile.

    Args:
        blocks: Where the batches come from.
        cursor: Skips the blocks before it, which spares a resumed run from tokenising them.
        workers: Processes that each prepare whole blocks, in turn.
        batches_ahead: About how many each worker keeps ready, and at least a block.
    """

    def __init__(
        self,
        blocks: Blocks,
        cursor: Cursor = Cursor(),  # noqa: B008
        workers: int = 0,
        batches_ahead: int | None = None,
    ) -> None:
        self.cursor = cursor
        self._batches = blocks[cursor.block]
        blocks_ahead = ceil((batches_ahead or 1) / max(len(self._batches), 1))
        loader = DataLoader(
            blocks,
            batch_size=None,
            sampler=count(cursor.block + 1),
            collate_fn=list,
            num_workers=workers,
            prefetch_factor=blocks_ahead if workers else None,
            worker_init_fn=end_with_parent,
            # It would otherwise draw from the generator that dropout uses.
            generator=torch.Generator(),
        )
        self._following: Iterator[list[Batch]] = iter(loader)

    def batch(self, step: int) -> Batch:
        """Steps must not go back beyond the cursor."""
        while step >= (next_start := self.cursor.first_step + len(self._batches)):
            self.cursor = Cursor(self.cursor.block + 1, next_start)
            self._batches = next(self._following)
        assert step >= self.cursor.first_step
        return self._batches[step - self.cursor.first_step]

    def close(self) -> None:
        """End the workers."""
        self._following = iter(())


@dataclass
class MicroBatches(torch.utils.data.Dataset[dict[str, Any]]):
    """One process's part of each batch, cut once more for gradient accumulation."""

    batches: TokenBatches
    steps: int
    accumulation: int
    rank: int
    world_size: int

    def __len__(self) -> int:
        return self.steps * self.accumulation

    def __getitem__(self, index: int) -> dict[str, Any]:
        step, number = divmod(index, self.accumulation)
        whole = self.batches.batch(step)
        part = whole.part(number * self.world_size + self.rank, self.accumulation * self.world_size)
        return {
            "batch": part,
            "tokens_of_step": whole.target_tokens,
            # For Trainer's `include_num_input_tokens_seen`.
            "input_ids": torch.from_numpy(part.source_ids),
            "attention_mask": torch.from_numpy(part.source_segments > 0),
        }
