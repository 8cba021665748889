"""Batches of one shape, with as many pairs in each row as fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np

from hf_lowmt.training.batch import SOURCE_BUDGETS, Batch, Pair, Shape

# A GPU's attention kernel would first copy a mask of another width.
_WIDTH_MULTIPLE = 16
# So that rows are full when their targets are, also where their sources run long.
_SOURCE_SPARE = 1.1
# How many rows a pair may go into. More leave less filler, and take longer.
_OPEN_ROWS = 16


@dataclass(frozen=True)
class Packing:
    shape: Shape
    row_budget: int
    """The target tokens of a row. Only a pair that is alone in its row may have more."""

    @classmethod
    def suited_to(cls, pairs: Sequence[Pair], budget: int, max_length: int) -> Self:
        """The narrowest rows that hold any sentence: attention costs more in wider ones.

        Args:
            pairs: A sample of the corpus, which shows how much room the sources need.
            budget: The most target tokens of a batch.
            max_length: The most tokens of a sentence.
        """
        rows = max(budget // max_length, 1)
        row_budget = budget // rows
        sources, targets = (sum(len(pair[side]) for pair in pairs) for side in (0, 1))
        ratio = min(_SOURCE_SPARE * sources / max(targets, 1), SOURCE_BUDGETS)
        source_width, target_width = (
            _WIDTH_MULTIPLE * ceil(max(tokens, max_length) / _WIDTH_MULTIPLE)
            for tokens in (ratio * row_budget, row_budget)
        )
        return cls(Shape(rows, source_width, target_width), row_budget)

    def batches(self, pairs: Sequence[Pair], generator: np.random.Generator) -> list[Batch]:
        """All `pairs`, in random order. No side of one may be wider than its row."""
        rows = self._rows([pairs[number] for number in generator.permutation(len(pairs))])
        height = self.shape.rows
        count = ceil(len(rows) / height)
        # Dealt out in turn, so that there is no tiny last batch, whose gradient is noise.
        laid_out = Batch.of(rows, Shape(count * height, *self.shape[1:]))
        return [laid_out.rows(slice(number, None, count)) for number in range(count)]

    def _rows(self, pairs: list[Pair]) -> list[list[Pair]]:
        """Each pair goes into the first of the last few rows that has room on both sides."""
        rows: list[list[Pair]] = []
        source_room: list[int] = []
        target_room: list[int] = []
        for pair in pairs:
            source, target = len(pair[0]), len(pair[1])
            for row in range(max(len(rows) - _OPEN_ROWS, 0), len(rows)):
                if target <= target_room[row] and source <= source_room[row]:
                    break
            else:
                row = len(rows)
                rows.append([])
                source_room.append(self.shape.source_width)
                target_room.append(self.row_budget)
            rows[row].append(pair)
            source_room[row] -= source
            target_room[row] -= target
        return rows
