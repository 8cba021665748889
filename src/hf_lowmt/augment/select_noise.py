"""SelectNoise (Brahma, Maurya and Desarkar, 2023): noise drawn from a candidate pool."""

import math
from bisect import bisect_left
from itertools import accumulate
from typing import Literal, get_args

from hf_lowmt.augment.character_noise import DEFAULT_RATE, CharacterNoise, Rate
from hf_lowmt.errors import InputError, unknown
from hf_lowmt.lexicon.candidate_pool import CandidatePool
from hf_lowmt.text.characters import share_script

Sampling = Literal["greedy", "top-k", "top-p"]
Weighting = Literal["counts", "softmax"]
DEFAULT_K, DEFAULT_P = 50, 0.25


class SelectNoise(CharacterNoise):
    """Edits a `rate` of each sentence's letters and marks with characters from `pool`.

    A substitute comes from the replaced character's `S` counts and keeps its case. An inserted
    character comes from the `I` counts of all characters. `sampling` takes the most frequent
    candidate, or samples among the `k` most frequent or among those that make up a share `p`.
    `weighting="softmax"` is the paper's softmax of raw counts, which is all but greedy.
    """

    version = 1

    def __init__(
        self,
        pool: CandidatePool,
        *,
        column: str,
        rate: Rate = DEFAULT_RATE,
        sampling: Sampling = "greedy",
        k: int = DEFAULT_K,
        p: float = DEFAULT_P,
        weighting: Weighting = "counts",
        output_column: str | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(column=column, rate=rate, output_column=output_column, seed=seed)
        self.pool = pool
        self.sampling = str(sampling).replace("_", "-")
        self.k = k
        self.p = p
        self.weighting = weighting
        if not isinstance(pool, CandidatePool):
            raise InputError("pool is not a CandidatePool; learn one, or use CandidatePool.load")
        if self.sampling not in get_args(Sampling):
            raise InputError(unknown("sampling", sampling, get_args(Sampling)))
        if weighting not in get_args(Weighting):
            raise InputError(unknown("weighting", weighting, get_args(Weighting)))
        if k < 1 or not 0 < p <= 1:
            raise InputError(f"k is {k} and p is {p}; accepted: k from 1, p above 0 and up to 1")

    def insertions(self, character: str) -> dict[str, float]:
        return {new: n for new, n in self.pool.insertions().items() if share_script(new, character)}

    def substitutions(self, character: str) -> dict[str, float]:
        lower = character.lower()
        return {
            new.upper() if character != lower and len(new.upper()) == 1 else new: count
            for new, count in self.pool.substitutions(lower).items()
            if share_script(new, character)
        }

    def shortlist(self, candidates: dict[str, float]) -> dict[str, float]:
        weights = list(candidates.values())
        if self.weighting == "softmax":
            heaviest = max(weights)
            weights = [math.exp(count - heaviest) for count in weights]
        nucleus = bisect_left(list(accumulate(weights)), self.p * sum(weights)) + 1
        size = {"greedy": 1, "top-k": self.k, "top-p": nucleus}[self.sampling]
        return dict(zip(candidates, weights[:size], strict=False))
