"""Weighted corpora as one endless stream of freshly noised pairs, readable from any position."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from datasets import Dataset
from numpy.typing import NDArray

from hf_lowmt.augment.transform import Transform
from hf_lowmt.text.languages import Direction

Sides = tuple[list[str], list[str]]


@dataclass(frozen=True)
class Ingredient:
    corpus: Dataset
    direction: Direction
    weight: float
    transforms: Sequence[Transform] = ()

    def without(self, rows: NDArray[np.int64]) -> Self:
        if not len(rows):
            return self
        kept = np.delete(np.arange(len(self.corpus)), rows)
        return replace(self, corpus=self.corpus.select(kept, keep_in_memory=True))

    def noised(self, rows: Sequence[int], epoch: int) -> Sides:
        return self.sides(noised_rows(self.corpus, self.transforms, rows, epoch))

    def sides(self, columns: dict[str, list[str]]) -> Sides:
        """A language model's corpus has no source."""
        targets = columns[self.direction[1]]
        return columns.get(self.direction[0], [""] * len(targets)), targets


def noised_rows(
    corpus: Dataset, transforms: Sequence[Transform], rows: Sequence[int], epoch: int
) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = corpus[rows]
    for transform in transforms:
        columns |= transform.for_epoch(epoch)(columns)
    return columns


def at_temperature(ingredients: Sequence[Ingredient], temperature: float) -> list[Ingredient]:
    """Give each direction its total weight to the power of 1 / `temperature`."""
    totals: dict[Direction, float] = defaultdict(float)
    for ingredient in ingredients:
        totals[ingredient.direction] += ingredient.weight
    largest = max(totals.values())
    return [
        replace(it, weight=it.weight * (totals[it.direction] / largest) ** (1 / temperature - 1))
        for it in ingredients
    ]


class Mixture:
    """Each corpus is read in a new order, with new noise, on each of its own passes."""

    def __init__(self, ingredients: Sequence[Ingredient], seed: int) -> None:
        self.ingredients = ingredients
        self.seed = seed

    def __len__(self) -> int:
        """The pairs of one epoch: as many as all corpora hold together."""
        return sum(len(ingredient.corpus) for ingredient in self.ingredients)

    def pairs(self, start: int, stop: int) -> dict[Direction, Sides]:
        """The sources and the targets of about `stop - start` pairs; ranges join up exactly."""
        pairs: dict[Direction, Sides] = defaultdict(lambda: ([], []))
        total_weight = sum(ingredient.weight for ingredient in self.ingredients)
        for number, ingredient in enumerate(self.ingredients):
            share, size = ingredient.weight / total_weight, len(ingredient.corpus)
            position, end = round(start * share), round(stop * share)
            while position < end:
                epoch, offset = divmod(position, size)
                rows = _order(size, self.seed, number, epoch)[offset : offset + end - position]
                sources, targets = ingredient.noised(np.sort(rows).tolist(), epoch)
                pairs[ingredient.direction][0].extend(sources)
                pairs[ingredient.direction][1].extend(targets)
                position += len(rows)
        return dict(pairs)


@lru_cache(maxsize=16)
def _order(size: int, seed: int, ingredient: int, epoch: int) -> NDArray[np.uint32]:
    return np.random.default_rng([seed, ingredient, epoch]).permutation(size).astype(np.uint32)
