"""Weighted pairs of a source word and a target word."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hf_lowmt.lexicon.spelling.big_text import Integers
from hf_lowmt.lexicon.spelling.context import Floats


class Links(NamedTuple):
    """By their numbers, in the order of the source words."""

    sources: Integers
    targets: Integers
    weights: Floats

    @staticmethod
    def of(weights: Mapping[tuple[int, int], float]) -> "Links":
        pairs = sorted(weights)
        sources, targets = np.array(pairs, np.int64).reshape(-1, 2).T
        return Links(sources, targets, np.array([weights[pair] for pair in pairs], float))

    def as_dict(self) -> dict[tuple[int, int], float]:
        return {(one, other): weight for one, other, weight in zip(*self, strict=True)}

    def where(self, chosen: NDArray[np.bool_] | Integers) -> "Links":
        return Links(self.sources[chosen], self.targets[chosen], self.weights[chosen])

    def best(self) -> "Links":
        """Each source word's weightiest link. Of equals, that to the more frequent word."""
        order = np.lexsort((self.targets, -self.weights, self.sources))
        return self.where(order[np.unique(self.sources[order], return_index=True)[1]])
