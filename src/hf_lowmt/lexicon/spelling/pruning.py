"""Leaving out of a spelling model all that could give a single sentence of its text away."""

import math
from collections import Counter, defaultdict
from typing import Any

from hf_lowmt.lexicon.spelling.big_text import OTHERS
from hf_lowmt.lexicon.spelling.contents import Contents
from hf_lowmt.lexicon.spelling.to_low import ATTESTED
from hf_lowmt.lexicon.spelling.tokens import MARKERS, UNKNOWN

# Twice may be within one sentence.
LEAST_COUNT = 3


def pruned(contents: Contents) -> dict[str, Any]:
    """Without any name, word, word pair or bigram that was seen under `LEAST_COUNT` times."""
    totals = {word: sum(after.values()) for word, after in contents.bigrams.items()}
    rare = {word for word, times in totals.items() if times < LEAST_COUNT} - {*MARKERS}
    merged: dict[str, Counter[str]] = defaultdict(Counter)
    for word, after in contents.bigrams.items():
        for follower, times in after.items():
            first, second = (UNKNOWN if token in rare else token for token in (word, follower))
            merged[first][second] += times
    bigrams = {}
    for word, counts in merged.items():
        bigrams[word] = kept = _frequent(counts)
        if left_out := counts.total() - sum(kept.values()):
            kept[OTHERS] = kept.get(OTHERS, 0) + left_out

    def least_count(high: str) -> float:
        """A rare word stays as the reading of a common one, since a speaker may have given it."""
        first, _, second = high.partition(" ")
        if 0 < contents.bigrams.get(first, {}).get(second, 0) < LEAST_COUNT:
            return math.inf
        return LEAST_COUNT if rare.isdisjoint([first, second]) else ATTESTED

    words = {high: _frequent(lows, least_count(high)) for high, lows in contents.words.items()}
    return contents.model_dump() | {
        "rules": [rule.model_dump() | {"example": ""} for rule in contents.rules],
        "words": {high: lows for high, lows in words.items() if lows},
        "unmatched": _frequent(contents.unmatched),
        "names": _frequent(contents.names),
        "bigrams": bigrams,
    }


def _frequent(counts: dict[str, int], least: float = LEAST_COUNT) -> dict[str, int]:
    return {text: times for text, times in counts.items() if times >= least}
