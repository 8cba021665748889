"""The mixture in blocks, each of which is noised, tokenised and batched by itself."""

from functools import cached_property

import numpy as np
import torch

from hf_lowmt.corpus.rows import CHUNK_ROWS
from hf_lowmt.models.families.processor import Processor
from hf_lowmt.training.batch import Batch, Pair
from hf_lowmt.training.mixture import Mixture, WeightedDataset
from hf_lowmt.training.packing import Packing
from hf_lowmt.training.sorting import sorted_batches
from hf_lowmt.training.token_noise import NoisyEncoder, TokenNoise
from hf_lowmt.training.word_cache import pair_encoder

# A block of this many pairs for each token of the budget makes some hundred batches: enough for
# sorting to remove most padding.
_BLOCK_PAIRS_PER_TOKEN = 10
_LARGEST_BLOCK = 100_000


class Blocks(torch.utils.data.Dataset[list[Batch]]):
    """The batches of each block of an endless mixture. They depend on its number alone.

    Counting target tokens gives noised and clean systems the same sentences a step, or nearly.

    Args:
        mixture: The training text.
        processor: Tokenises it.
        budget: The most target tokens of a batch.
        max_length: The most tokens of a sentence before noise.
        noise: Applied while tokenising.
    """

    packing: Packing | None = None
    """Without it, each pair has a row of its own, and batches are sorted by length."""

    def __init__(
        self,
        mixture: Mixture,
        processor: Processor,
        budget: int,
        max_length: int,
        noise: TokenNoise | None = None,
    ) -> None:
        self._mixture = mixture
        self._positions = processor.positions
        self._budget = budget
        self._max_length = max_length
        self._encoder = NoisyEncoder(processor, noise) if noise and noise != TokenNoise() else None
        self._encode_pairs = pair_encoder(processor)
        # No larger than an epoch, or sorting would put copies of a sentence into one batch.
        self._size = min(len(mixture), budget * _BLOCK_PAIRS_PER_TOKEN, _LARGEST_BLOCK)

    def __getitem__(self, block: int) -> list[Batch]:
        if not (pairs := self._pairs(block) if block else self._first_pairs):
            return []
        generator = np.random.default_rng([self._mixture.seed, block])
        if self.packing:
            return self.packing.batches(self._cut(pairs, *self.packing.shape[1:]), generator)
        return sorted_batches(self._cut(pairs), self._budget, generator)

    def suitable_packing(self) -> Packing:
        return Packing.suited_to(self._first_pairs, self._budget, self._max_length)

    @cached_property
    def _first_pairs(self) -> list[Pair]:
        return self._pairs(0)

    def steps_per_epoch(self) -> float:
        """An estimate from the first block; exact for that epoch if the mixture is no larger."""
        return len(self[0]) * len(self._mixture) / self._size

    def _pairs(self, block: int) -> list[Pair]:
        start, seed = block * self._size, f"{self._mixture.seed} {block}"
        pairs: list[Pair] = []
        for direction, sides in self._mixture.pairs(start, start + self._size).items():
            if self._encoder:
                encoded = self._encoder.encode(*sides, direction, seed)
            else:
                encoded = self._encode_pairs(*sides, direction)
            pairs += zip(*encoded, strict=True)
        return pairs

    def _cut(self, pairs: list[Pair], *widths: int) -> list[Pair]:
        """Pairs that are too long were dropped, but noise can lengthen a sentence."""
        sources, targets = (
            min(filter(None, [self._positions, width]), default=2**31) for width in widths or (0, 0)
        )
        return [
            pair
            if len(pair[0]) <= sources and len(pair[1]) <= targets
            else (_shortened(pair[0], sources), _shortened(pair[1], targets))
            for pair in pairs
        ]


def _shortened(ids: list[int], length: int) -> list[int]:
    """It keeps its end token."""
    return ids[:-1][: length - 1] + ids[-1:]


def too_long_rows(dataset: WeightedDataset, processor: Processor, limit: int) -> list[int]:
    direction, encode_pairs = dataset.direction, pair_encoder(processor)
    lengths = (
        max(map(len, pair))
        for chunk in dataset.corpus.iter(CHUNK_ROWS)
        for pair in zip(*encode_pairs(*dataset.sides(chunk), direction), strict=True)
    )
    return [number for number, length in enumerate(lengths) if length > limit]
