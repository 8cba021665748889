"""What is kept of the big language's text: counts of its neighbouring words, and its names."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from hf_lowmt.lexicon.spelling.punctuation import Punctuation, PunctuationCounts
from hf_lowmt.lexicon.spelling.tokens import MARKERS, NAME, UNKNOWN, Case, sentences_of
from hf_lowmt.text.characters import main_script

MOST_WORDS, MOST_BIGRAMS, MOST_NAMES = 40_000, 400_000, 5_000
OTHERS = "<others>"
_CHUNK_TOKENS = 2_000_000
# While counting, rarer bigrams are forgotten beyond this many, so that memory stays level.
_BIGRAMS_IN_MEMORY = 5_000_000
# German has about 30% and Spanish under 10%.
_CAPITALISED_SHARE_WITH_NOUNS = 0.2
_INNER_CAPITAL = "^"

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class BigText:
    followers: dict[str, dict[str, int]]
    """For each word or marker, how often each other follows it."""
    names: dict[str, int]
    script: str | None
    capitals_mark_names: bool
    punctuation: Punctuation


def count_big_text(lines: Iterable[str]) -> BigText:
    """One pass, in memory that grows with the vocabulary alone."""
    ids: dict[str, int] = defaultdict(count().__next__)
    bigrams, counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
    openings: Counter[str] = Counter()
    chunk: list[int] = []
    punctuation = PunctuationCounts()
    for line in lines:
        punctuation.add(line)
        for tokens in sentences_of(line):
            chunk += [
                ids[_INNER_CAPITAL + key if case is Case.INNER else key]
                for key, _, _, case in tokens
            ]
            chunk.append(-1)
            for token in tokens:
                if token.case is Case.OPENING:
                    openings[token.key] += 1
        if len(chunk) > _CHUNK_TOKENS:
            bigrams, counts = _most_frequent(*_added(bigrams, counts, chunk), _BIGRAMS_IN_MEMORY)
            chunk = []
    return _summarised(list(ids), *_added(bigrams, counts, chunk), openings, punctuation.habits())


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


def _summarised(
    keys: list[str],
    bigrams: Integers,
    counts: Integers,
    openings: Counter[str],
    punctuation: Punctuation,
) -> BigText:
    first, second = bigrams >> 32, bigrams & 0xFFFFFFFF
    totals = Counter(
        dict(zip(keys, np.bincount(second, counts, len(keys)).astype(int).tolist(), strict=True))
    )
    capitals = Counter({key[1:]: n for key, n in totals.items() if key[0] == _INNER_CAPITAL})
    words = Counter({key: n for key, n in totals.items() if key[0] not in ("<", _INNER_CAPITAL)})
    inner_words = words.total() - openings.total() + capitals.total()
    capitals_mark_names = capitals.total() <= _CAPITALISED_SHARE_WITH_NOUNS * inner_words
    initials: Counter[str] = Counter()
    for word, times in words.items():
        initials[word[0]] += times
    script = main_script(initials)
    names: Counter[str] = Counter()
    if capitals_mark_names:
        for word, inner in capitals.items():
            if word not in MARKERS and inner > words[word] - openings[word]:
                names[word] = inner + words.pop(word, 0)
    else:
        words += Counter({word: n for word, n in capitals.items() if word not in MARKERS})
    # These may be names too, or words such as Hello, and so they stay among the words.
    never_small = Counter({word: n for word, n in words.items() if n == openings[word]})
    kept = [*MARKERS, *(word for word, _ in words.most_common(MOST_WORDS))]
    numbers = {word: number for number, word in enumerate(kept)}

    def number_of(key: str) -> int:
        is_name = key in names or (key[0] == _INNER_CAPITAL and capitals_mark_names)
        return numbers.get(NAME if is_name else key.lstrip(_INNER_CAPITAL), numbers[UNKNOWN])

    renumbered = np.array([number_of(key) for key in keys], np.int64)
    bigrams, counts = _summed(renumbered[first] << 32 | renumbered[second], counts)
    listed = dict((names + never_small).most_common(MOST_NAMES))
    return BigText(
        _as_followers(kept, bigrams, counts), listed, script, capitals_mark_names, punctuation
    )


def _as_followers(
    words: list[str], bigrams: Integers, counts: Integers
) -> dict[str, dict[str, int]]:
    """The most frequent bigrams. The others count as OTHERS, so that totals still hold."""
    followers: dict[str, Counter[str]] = {word: Counter() for word in words}
    bigrams, counts = _most_frequent(bigrams, counts, len(counts))
    for bigram, times in zip(
        bigrams[:MOST_BIGRAMS].tolist(), counts[:MOST_BIGRAMS].tolist(), strict=True
    ):
        followers[words[bigram >> 32]][words[bigram & 0xFFFFFFFF]] = times
    left_out = np.bincount(bigrams[MOST_BIGRAMS:] >> 32, counts[MOST_BIGRAMS:])
    for first in np.flatnonzero(left_out).tolist():
        followers[words[first]][OTHERS] = int(left_out[first])
    return {word: dict(after) for word, after in followers.items() if after}
