"""Batches of one pair a row, sorted by length so that they need little padding."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hf_lowmt.training.batch import Batch, Pair

SOURCE_BUDGETS = 2
"""A batch holds at most so many times its budget in source tokens."""


def sorted_batches(
    pairs: Sequence[Pair], budget: int, generator: np.random.Generator
) -> list[Batch]:
    """All `pairs`, in batches of at most `budget` target tokens with padding, in random order."""
    source_lengths = np.array([len(source) for source, _ in pairs])
    sizes = np.maximum([len(target) for _, target in pairs], -(-source_lengths // SOURCE_BUDGETS))
    # Sources rise and fall in turn, so a batch that spans two sizes has sources alike too.
    zigzag = np.where(sizes % 2, source_lengths, -source_lengths)
    order = np.lexsort((generator.random(len(sizes)), zigzag, sizes))
    rows = [[pairs[number]] for number in order]
    spans = list(pairwise(_even_cuts(sizes[order].tolist(), budget)))
    return [Batch.of(rows[slice(*spans[number])]) for number in generator.permutation(len(spans))]


def _even_cuts(sizes: list[int], budget: int) -> list[int]:
    """As few batches as the budget allows, without a tiny last one, whose gradient is noise."""
    fewest = len(_cuts(sizes, budget))
    lowest = bisect_left(range(budget), True, key=lambda less: len(_cuts(sizes, less)) <= fewest)
    return _cuts(sizes, lowest)


def _cuts(sizes: list[int], budget: int) -> list[int]:
    """Where batches start among ascending sizes. A pair above the budget goes alone."""
    cuts = [0]
    while (start := cuts[-1]) < len(sizes):
        fitting = bisect_right(
            range(len(sizes) - start), budget, key=lambda n: (n + 1) * sizes[start + n]
        )
        cuts.append(start + max(fitting, 1))
    return cuts
