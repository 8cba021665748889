"""Finding by their neighbours the frequent words that spelling cannot: `con` is Catalan `amb`."""

from collections.abc import Iterator

import numpy as np

from hf_lowmt.lexicon.spelling.big_text import Integers
from hf_lowmt.lexicon.spelling.candidates import Candidates
from hf_lowmt.lexicon.spelling.channel import Pair
from hf_lowmt.lexicon.spelling.context import ContextModel, Floats
from hf_lowmt.lexicon.spelling.tokens import MARKERS

_FREQUENT_WORDS, _PHRASE_WORDS, _PHRASES = 300, 30, 40
_FEWEST_OCCURRENCES, _MOST_OCCURRENCES_USED = 4, 400
_SHARES = np.array([0.3, 0.6, 0.95])
_OFFERS = 15


def frequent_readings(
    candidates: Candidates, path: Integers, context: ContextModel
) -> Iterator[Pair]:
    """Frequent words and pairs of words that fit where a word stands better than its reading.

    `path` gives the present reading of the whole text, as places in `candidates`.
    """
    highs = _frequent_highs(context)
    firsts, lasts = context.ends_of(highs)
    first, last, units = candidates.first[path], candidates.last[path], candidates.unit[path]

    def fit(at: Integers, first_word: Integers, last_word: Integers) -> Floats:
        """Without the reading's own frequency, which belongs to the big text's domain."""
        into = context.probability(last[at - 1], first_word) / context.frequency[first_word]
        return into * context.probability(last_word, first[at + 1])

    order = np.argsort(units, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(units[order])) + 1):
        _, low = candidates.pairs[path[places[0]]]
        if len(places) >= _FEWEST_OCCURRENCES and low[0] != "<":
            at = places[:_MOST_OCCURRENCES_USED, None]
            ratios = fit(at, firsts, lasts) / fit(at, first[at], last[at])
            gains = np.log(1 + _SHARES[:, None, None] * (ratios - 1)).sum(1).max(0)
            best = np.argsort(-gains, kind="stable")[:_OFFERS]
            yield from ((highs[number], low) for number in best if gains[number] > 0)


def _frequent_highs(context: ContextModel) -> list[str]:
    words = context.words
    singles = np.arange(len(MARKERS), len(words))[:_FREQUENT_WORDS]
    first, last = (ids.ravel() for ids in np.meshgrid(*[singles[:_PHRASE_WORDS]] * 2))
    frequency = context.frequency[first] * context.probability(first, last)
    phrases = np.argsort(-frequency, kind="stable")[:_PHRASES]
    return [words[n] for n in singles] + [f"{words[first[n]]} {words[last[n]]}" for n in phrases]
