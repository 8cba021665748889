"""Token-budget batches, the same however many processes and accumulation steps share them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from hf_lowmt.corpus.rows import CHUNK_ROWS
from hf_lowmt.models.families.base import Family, Rows
from hf_lowmt.training.loss import IGNORED_LABEL
from hf_lowmt.training.mixture import Ingredient, Mixture
from hf_lowmt.training.packing import Layout
from hf_lowmt.training.token_noise import NoisyEncoder, TokenNoise
from hf_lowmt.training.word_cache import pair_encoder

Pair = tuple[list[int], list[int]]

# A block of this many pairs for each token of the budget makes some hundred batches: enough for
# sorting to remove most padding.
_BLOCK_PAIRS_PER_TOKEN = 10
_LARGEST_BLOCK = 100_000
_SOURCE_BUDGETS = 2


class Cursor(NamedTuple):
    """A block of the mixture and the step that takes its first batch."""

    block: int = 0
    first_step: int = 0


class TokenBatches:
    """One batch for each optimizer step, a function of the mixture, the budget and the step.

    With padding, a batch holds at most `budget` target tokens and twice as many source tokens.
    Counting the target gives noised and clean systems the same sentences a step, or nearly.
    """

    def __init__(
        self,
        mixture: Mixture,
        family: Family,
        budget: int,
        noise: TokenNoise | None = None,
    ) -> None:
        self.mixture = mixture
        self.family = family
        self.budget = budget
        self._encoder = NoisyEncoder(family, noise) if noise and noise != TokenNoise() else None
        self._encode_pairs = pair_encoder(family)
        # No larger than an epoch, or sorting would put copies of a sentence into one batch.
        self._block_pairs = min(len(mixture), budget * _BLOCK_PAIRS_PER_TOKEN, _LARGEST_BLOCK)
        self.seek(Cursor())

    def seek(self, cursor: Cursor) -> None:
        """Skip the blocks before `cursor`, which spares a resumed run from tokenising them."""
        self.cursor = cursor
        self._batches = self._batches_of(cursor.block)

    def batch(self, step: int) -> list[Pair]:
        if step < self.cursor.first_step:
            self.seek(Cursor())
        while step >= (next_start := self.cursor.first_step + len(self._batches)):
            self.seek(Cursor(self.cursor.block + 1, next_start))
        return self._batches[step - self.cursor.first_step]

    def steps_per_epoch(self) -> float:
        """An estimate from one block; exact if the mixture is no larger."""
        return len(self._batches) * len(self.mixture) / self._block_pairs

    def _encoded(self, block: int) -> tuple[Rows, Rows]:
        start, seed = block * self._block_pairs, f"{self.mixture.seed} {block}"
        source_ids: Rows = []
        target_ids: Rows = []
        for direction, sides in self.mixture.pairs(start, start + self._block_pairs).items():
            if self._encoder:
                sources, targets = self._encoder.encode(*sides, direction, seed)
            else:
                sources, targets = self._encode_pairs(*sides, direction)
            source_ids += sources
            target_ids += targets
        return source_ids, target_ids

    def _batches_of(self, block: int) -> list[list[Pair]]:
        source_ids, target_ids = self._encoded(block)
        if not source_ids:
            return []
        if positions := self.family.positions:
            # Pairs that are too long were dropped, but noise can lengthen a source.
            source_ids = [ids[:positions] for ids in source_ids]
        source_lengths = np.array([len(ids) for ids in source_ids])
        sizes = np.maximum([len(ids) for ids in target_ids], -(-source_lengths // _SOURCE_BUDGETS))
        generator = np.random.default_rng([self.mixture.seed, block])
        # Sources rise and fall in turn, so a batch that spans two sizes has sources alike too.
        zigzag = np.where(sizes % 2, source_lengths, -source_lengths)
        order = np.lexsort((generator.random(len(sizes)), zigzag, sizes))
        pairs = [(source_ids[row], target_ids[row]) for row in order]
        batches = [pairs[a:b] for a, b in pairwise(_even_cuts(sizes[order].tolist(), self.budget))]
        return [batches[number] for number in generator.permutation(len(batches))]


@dataclass
class MicroBatches(torch.utils.data.Dataset[dict[str, Any]]):
    """One process's part of each batch, cut once more for gradient accumulation."""

    batches: TokenBatches
    steps: int
    accumulation: int
    rank: int
    world_size: int
    decoder_start: int
    pad: int
    packed: bool

    def __len__(self) -> int:
        return self.steps * self.accumulation

    def __getitem__(self, index: int) -> dict[str, Any]:
        step, part = divmod(index, self.accumulation)
        batch = self.batches.batch(step)
        pairs = batch[part * self.world_size + self.rank :: self.accumulation * self.world_size]
        # A process with no pair must still join the backward pass, with nothing to learn from.
        inputs: dict[str, Any] = padded_batch(pairs or batch[:1], self.decoder_start, self.pad)
        if self.packed:
            sides = inputs["attention_mask"].bool(), inputs["labels"] != IGNORED_LABEL
            inputs["layouts"] = [Layout.of(is_token) for is_token in sides]
        if not pairs:
            inputs["labels"].fill_(IGNORED_LABEL)
        tokens = sum(len(target) for _, target in batch)
        return inputs | {"cursor": self.batches.cursor, "tokens_of_step": tokens}


def padded_batch(pairs: Sequence[Pair], decoder_start: int, pad: int) -> dict[str, torch.Tensor]:
    sources, targets = zip(*pairs, strict=True)
    input_ids = _padded(sources, pad)
    zeroed = input_ids < 0
    input_ids = input_ids.where(~zeroed, ~input_ids)
    return {
        **({"zeroed": zeroed} if zeroed.any() else {}),
        "input_ids": input_ids,
        "attention_mask": input_ids.ne(pad).long(),
        "decoder_input_ids": _padded([[decoder_start, *ids[:-1]] for ids in targets], pad),
        "labels": _padded(targets, IGNORED_LABEL),
    }


def too_long_rows(ingredient: Ingredient, family: Family, limit: int) -> NDArray[np.int64]:
    direction, encode_pairs = ingredient.direction, pair_encoder(family)
    lengths = (
        max(map(len, pair))
        for chunk in ingredient.corpus.iter(CHUNK_ROWS)
        for pair in zip(*encode_pairs(*ingredient.sides(chunk), direction), strict=True)
    )
    return np.flatnonzero(np.fromiter(lengths, np.int32) > limit)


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


def _padded(rows: Sequence[list[int]], filler: int) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.from_numpy(np.array([row + [filler] * (width - len(row)) for row in rows]))
