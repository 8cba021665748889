"""What is kept of the big language's text: counts of its neighbouring words, and its names."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hf_lowmt.lexicon.spelling.punctuation import Punctuation
from hf_lowmt.lexicon.spelling.tokens import MARKERS, NAME, UNKNOWN, Case, sentences_of
from hf_lowmt.lexicon.spelling.writing import SAMPLE_LINES, Writing

MOST_WORDS, MOST_BIGRAMS, MOST_NAMES = 40_000, 400_000, 5_000
OTHERS = "<others>"
_CHUNK_TOKENS = 2_000_000
# While counting, rarer bigrams are forgotten beyond this many, so that memory stays level.
_BIGRAMS_IN_MEMORY = 5_000_000

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class BigText:
    followers: dict[str, dict[str, int]]
    """For each word or marker, how often each other follows it."""
    names: dict[str, int]
    writing: Writing
    punctuation: Punctuation


def count_big_text(lines: Iterable[str]) -> BigText:
    """One pass, in memory that grows with the vocabulary alone."""
    remaining = iter(lines)
    sample = list(islice(remaining, SAMPLE_LINES))
    writing = Writing.of(sample)
    ids = numbering()
    bigrams, counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
    as_name, as_opening = Counter[str](), Counter[str]()
    chunk: list[int] = []
    for line in chain(sample, remaining):
        for tokens in sentences_of(line, writing.elides, writing.dotless_i):
            for token in tokens:
                is_name = writing.is_name(token)
                chunk.append(ids[NAME if is_name else token.key])
                if is_name or token.case is Case.OPENING:
                    (as_name if is_name else as_opening)[token.key] += 1
            chunk.append(-1)
        if len(chunk) > _CHUNK_TOKENS:
            bigrams, counts = _most_frequent(*_added(bigrams, counts, chunk), _BIGRAMS_IN_MEMORY)
            chunk = []
    bigrams, counts = _added(bigrams, counts, chunk)

    totals = np.bincount(bigrams >> 32, counts, len(ids)).astype(int).tolist()
    words = Counter({key: n for key, n in zip(ids, totals, strict=True) if key not in MARKERS})
    names = Counter[str]()
    for word, times in as_name.items():
        if word not in MARKERS and times > words[word] - as_opening[word]:
            names[word] = times + words.pop(word, 0)
    kept = [*MARKERS, *(word for word, _ in words.most_common(MOST_WORDS))]
    numbers = {word: number for number, word in enumerate(kept)}
    renumbered = np.array(
        [numbers.get(NAME if key in names else key, numbers[UNKNOWN]) for key in ids], np.int64
    )
    bigrams = renumbered[bigrams >> 32] << 32 | renumbered[bigrams & 0xFFFFFFFF]
    # These may be names too, or words such as Hello, and so they also stay among the words.
    names.update({word: n for word, n in words.items() if n == as_opening[word]})
    return BigText(
        _as_followers(kept, *_summed(bigrams, counts)),
        dict(names.most_common(MOST_NAMES)),
        writing,
        Punctuation.of(sample),
    )


def numbering() -> dict[Any, int]:
    """Gives each new key the next number."""
    return defaultdict(count().__next__)


def _added(bigrams: Integers, counts: Integers, chunk: list[int]) -> tuple[Integers, Integers]:
    ids = np.array(chunk, np.int64)
    new = (ids[:-1] << 32 | ids[1:])[(ids[:-1] >= 0) & (ids[1:] >= 0)]
    return _summed(np.concatenate([bigrams, new]), np.concatenate([counts, np.ones_like(new)]))


def _summed(bigrams: Integers, counts: Integers) -> tuple[Integers, Integers]:
    distinct, places = np.unique(bigrams, return_inverse=True)
    return distinct, np.bincount(places, counts).astype(np.int64)


def _most_frequent(bigrams: Integers, counts: Integers, most: int) -> tuple[Integers, Integers]:
    kept = np.argsort(-counts, kind="stable")[:most]
    return bigrams[kept], counts[kept]


def _as_followers(
    words: list[str], bigrams: Integers, counts: Integers
) -> dict[str, dict[str, int]]:
    """The most frequent bigrams. The rest count as OTHERS, so that totals still hold."""
    followers: dict[str, dict[str, int]] = {word: {} for word in words}
    bigrams, counts = _most_frequent(bigrams, counts, len(counts))
    listed = zip(bigrams[:MOST_BIGRAMS].tolist(), counts[:MOST_BIGRAMS].tolist(), strict=True)
    for bigram, times in listed:
        followers[words[bigram >> 32]][words[bigram & 0xFFFFFFFF]] = times
    left_out = np.bincount(bigrams[MOST_BIGRAMS:] >> 32, counts[MOST_BIGRAMS:])
    for first in np.flatnonzero(left_out).tolist():
        followers[words[first]][OTHERS] = int(left_out[first])
    return {word: after for word, after in followers.items() if after}
