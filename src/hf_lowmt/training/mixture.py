"""Weighted corpora as one endless stream of freshly noised pairs, readable from any position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from datasets import Dataset
from numpy.typing import NDArray

from hf_lowmt.augment.transform import Transform


@dataclass(frozen=True)
class Ingredient:
    corpus: Dataset
    weight: float
    transforms: Sequence[Transform] = ()

    def without(self, rows: NDArray[np.int64]) -> Self:
        if not len(rows):
            return self
        kept = np.delete(np.arange(len(self.corpus)), rows)
        return replace(self, corpus=self.corpus.select(kept, keep_in_memory=True))

    def noised(self, rows: Sequence[int], epoch: int) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = self.corpus[rows]
        for transform in self.transforms:
            columns |= transform.for_epoch(epoch)(columns)
        return columns


class Mixture:
    """Each corpus is read in a new order, with new noise, on each of its own passes."""

    def __init__(
        self, ingredients: Sequence[Ingredient], direction: tuple[str, str], seed: int
    ) -> None:
        self.ingredients = ingredients
        self.direction = direction
        self.seed = seed

    def __len__(self) -> int:
        """The pairs of one epoch: as many as all corpora hold together."""
        return sum(len(ingredient.corpus) for ingredient in self.ingredients)

    def pairs(self, start: int, stop: int) -> tuple[list[str], list[str]]:
        """The sources and the targets of about `stop - start` pairs; ranges join up exactly."""
        source, target = self.direction
        sources: list[str] = []
        targets: list[str] = []
        total_weight = sum(ingredient.weight for ingredient in self.ingredients)
        for number, ingredient in enumerate(self.ingredients):
            share, size = ingredient.weight / total_weight, len(ingredient.corpus)
            position, end = round(start * share), round(stop * share)
            while position < end:
                epoch, offset = divmod(position, size)
                rows = _order(size, self.seed, number, epoch)[offset : offset + end - position]
                columns = ingredient.noised(np.sort(rows).tolist(), epoch)
                sources += columns[source]
                targets += columns[target]
                position += len(rows)
        return sources, targets


@lru_cache(maxsize=16)
def _order(size: int, seed: int, ingredient: int, epoch: int) -> NDArray[np.uint32]:
    return np.random.default_rng([seed, ingredient, epoch]).permutation(size).astype(np.uint32)
