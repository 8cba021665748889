"""Overlap BPE (Patil et al., 2022): merges that favour tokens shared with a big language."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from itertools import pairwise

from hf_lowmt.lexicon.merges import Merge

# The paper's alpha. Its other setting, p, is minus infinity: overlap is the lesser of two counts.
_OVERLAP_WEIGHT = 0.5


def learn_overlap_merges(
    words: Mapping[str, Counter[str]], high: str, low: Collection[str], new_tokens: int
) -> list[Merge]:
    """`words` counts each language's words. Only pairs that occur twice are merged."""
    pairs = _PairCounts(words)

    def cost(pair: Merge) -> float:
        counts = pairs.counts[pair]
        overlap = sum(min(counts[language], counts[high]) for language in low)
        score = (1 - _OVERLAP_WEIGHT) * counts.total() + _OVERLAP_WEIGHT * overlap
        return -score if counts.total() > 1 else 0

    queue = sorted((cost(pair), pair) for pair in pairs.counts)
    merges: dict[Merge, None] = {}
    tokens: set[str] = set()
    while queue and len(tokens) < new_tokens:
        queued_cost, pair = heapq.heappop(queue)
        if queued_cost and queued_cost == cost(pair):
            merges[pair] = None
            tokens.add("".join(pair))
            for changed in pairs.merge(pair):
                heapq.heappush(queue, (cost(changed), changed))
    return list(merges)


class _PairCounts:
    """How often each two neighbouring tokens occur in each language, as words are merged."""

    def __init__(self, words: Mapping[str, Counter[str]]) -> None:
        self.counts: dict[Merge, Counter[str]] = defaultdict(Counter)
        self._found_in: dict[Merge, set[int]] = defaultdict(set)
        self._words = [
            (list(word), language, count)
            for language, counts in words.items()
            for word, count in counts.items()
        ]
        for number in range(len(self._words)):
            self._count(number, 1)

    def merge(self, pair: Merge) -> set[Merge]:
        """Join the pair everywhere, and return the pairs whose counts may have changed."""
        changed = set()
        for number in self._found_in.pop(pair):
            changed |= self._count(number, -1)
            tokens, at = self._words[number][0], 0
            while at < len(tokens) - 1:
                if (tokens[at], tokens[at + 1]) == pair:
                    tokens[at : at + 2] = ["".join(pair)]
                at += 1
            changed |= self._count(number, 1)
        return changed

    def _count(self, number: int, sign: int) -> set[Merge]:
        tokens, language, count = self._words[number]
        for pair in pairwise(tokens):
            self.counts[pair][language] += sign * count
            self._found_in[pair].add(number)
        return set(pairwise(tokens))
