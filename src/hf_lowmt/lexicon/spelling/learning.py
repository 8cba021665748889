"""Learning word pairs and spelling from text with no translation.

The small language's text is taken to be text of the big one that went through a channel. Each
round weighs the readings of each word against all its sentences, then relearns the channel from
the likely pairs.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hf_lowmt.lexicon.spelling.big_text import BigText, Integers
from hf_lowmt.lexicon.spelling.candidates import Candidates, Knowledge, PairCounts, similarities
from hf_lowmt.lexicon.spelling.channel import Alignment, Channel, Pair
from hf_lowmt.lexicon.spelling.context import ContextModel, Floats
from hf_lowmt.lexicon.spelling.function_words import frequent_readings
from hf_lowmt.lexicon.spelling.lattice import best_path, weigh
from hf_lowmt.lexicon.spelling.letters import LetterModel
from hf_lowmt.lexicon.spelling.nearest import NearestWords
from hf_lowmt.lexicon.spelling.odds import bold_odds, cautious_odds
from hf_lowmt.lexicon.spelling.rules import learn_rules
from hf_lowmt.lexicon.spelling.small_text import SmallText
from hf_lowmt.lexicon.spelling.tokens import UNKNOWN
from hf_lowmt.lexicon.spelling.writing import Writing

Mask = NDArray[np.bool_]

_ROUNDS = 8
_SEARCH_BY_SPELLING, _SEARCH_BY_CONTEXT = (0, 2, 4), (5, 7)

_SEED_ODDS = 30.0
# The most that one misleading sentence can count against a reading.
_CONTEXT_FLOOR = 0.02
# Shares of a word's occurrences.
_SURE, _SECOND_READING, _UNLIKELY = 0.5, 0.1, 1e-4
_RELATED = 1.0
_FREQUENT = 2.5
# What a pair needs that spelling does not support.
_UNRELATED_LEAST_COUNT, _UNRELATED_LEAST_SHARE, _UNRELATED_SHARE_OF_EXPECTED = 8, 0.25, 0.1
_LEAST_SIMILARITY_OF_COGNATES = 0.3


class Learner:
    def __init__(
        self, big: BigText, lines: Sequence[str], writing: Writing, seeds: Mapping[Pair, float]
    ) -> None:
        self._text = SmallText(lines, writing, {low for _, low in seeds})
        words = Counter(word for line in lines for word in writing.words(line))
        self._seeds = seeds
        self._seeded_cognates = cognates_among(list(seeds))
        self._counts: dict[Pair, float] = {}
        channel = Channel.learn(self._seeded_cognates)
        self.alignments: list[Alignment] = channel.align(self._seeded_cognates)
        context = ContextModel(
            big.followers, [word for high, _ in seeds for word in high.split(" ")]
        )
        letters = LetterModel(words)
        self._known = Knowledge(context, big.names, letters, words.total(), channel, {})

    def learn(self) -> dict[Pair, int]:
        """The confident pairs, and under UNKNOWN the words that seem to have no reading."""
        units = set(self._text.units)
        seeded = [pair for pair in self._seeds if pair[1] in units]
        offered: list[Pair] = []
        context = self._known.context
        for number in range(_ROUNDS):
            if number in _SEARCH_BY_SPELLING:
                nearest = NearestWords(context, self._known.channel, learn_rules(self.alignments))
                likely = [pair for pair, times in self._counts.items() if times > _SURE]
                offered = likely + nearest.pairs(self._text.spelt)
            candidates = Candidates(self._text.units, [*offered, *seeded], self._known)
            occurrences, fit, path = self._read(candidates)
            times, is_early = np.maximum(occurrences, 1), number < max(_SEARCH_BY_SPELLING)
            if is_early:
                odds = bold_odds(candidates, times, fit)
            else:
                odds = cautious_odds(candidates, times, fit, self._counts, self._known.words)
            odds += _SEED_ODDS * np.array([pair in self._seeds for pair in candidates.pairs])
            share = _softmax(odds, candidates.unit)
            self._counts = {
                candidates.pairs[at]: share[at] * occurrences[at]
                for at in np.flatnonzero(share > _UNLIKELY).tolist()
            }
            # A frequent word keeps all its readings, since its neighbours' are still changing.
            offered = _among(candidates, (share > _UNLIKELY) | (occurrences > _FREQUENT))
            if number + 1 in _SEARCH_BY_CONTEXT:
                offered += frequent_readings(candidates, path, context)
            is_sure = share * occurrences > _SURE * self._text.counts[candidates.unit]
            is_cognate = is_sure & (candidates.relatedness > _RELATED)
            if is_early or number == _ROUNDS - 1:
                self._learn_spelling(_among(candidates, is_cognate & ~candidates.is_phrase))
        return self._confident(candidates, share * occurrences, is_cognate)

    def _read(self, candidates: Candidates) -> tuple[Floats, Floats, Integers]:
        """For each pair, how often its unit occurs and how much better than the unit's present
        readings it fits those places, as a log ratio; and the likeliest reading of the text."""
        context = self._known.context
        readings = candidates.readings(PairCounts(self._counts))
        before = _softmax(
            readings.log_weight + np.log(context.frequency[readings.first]), readings.unit
        )
        occurrences, fit, path = np.zeros(len(before)), np.zeros(len(before)), []
        for arcs, _ in self._text.chunks:
            states = weigh(arcs, readings, context)
            used = np.bincount(states.arc, states.posterior)[states.arc] + np.finfo(float).tiny
            ratio = states.posterior / used / before[states.reading]
            np.add.at(occurrences, states.reading, used)
            np.add.at(
                fit, states.reading, used * np.log(_CONTEXT_FLOOR + (1 - _CONTEXT_FLOOR) * ratio)
            )
            path.append(states.reading[best_path(arcs, states)])
        return occurrences, fit, np.concatenate(path)

    def _learn_spelling(self, cognates: list[Pair]) -> None:
        pairs = [pair for pair in cognates if " " not in pair[1]] + self._seeded_cognates
        self.alignments = self._known.channel.align(list(dict.fromkeys(pairs)))
        self._known = replace(self._known, channel=Channel(self.alignments))

    def _confident(
        self, candidates: Candidates, counts: Floats, is_cognate: Mask
    ) -> dict[Pair, int]:
        of_unit = self._text.counts[candidates.unit]
        is_also_cognate = (candidates.relatedness > _RELATED) & (
            counts > np.maximum(2, _SECOND_READING * of_unit)
        )
        # This keeps out the words that are frequent in the big text's domain alone.
        is_dominant = (
            (counts >= _UNRELATED_LEAST_COUNT)
            & (counts > _UNRELATED_LEAST_SHARE * of_unit)
            & (counts > _UNRELATED_SHARE_OF_EXPECTED * candidates.expected)
        )
        is_unknown = candidates.first == self._known.context.ids[UNKNOWN]
        is_kept = (is_cognate | is_also_cognate | is_dominant) & ~candidates.is_marker
        is_kept |= is_unknown & (counts > _SURE)
        return {pair: max(round(self._counts[pair]), 1) for pair in _among(candidates, is_kept)}


def cognates_among(pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs of single words that are spelt enough alike to teach spelling."""
    single = [pair for pair in pairs if " " not in "".join(pair)]
    alike = similarities(single) >= _LEAST_SIMILARITY_OF_COGNATES
    return [pair for pair, is_alike in zip(single, alike, strict=True) if is_alike]


def _among(candidates: Candidates, chosen: Mask) -> list[Pair]:
    return [candidates.pairs[at] for at in np.flatnonzero(chosen).tolist()]


def _softmax(scores: Floats, groups: Integers) -> Floats:
    top = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(top, groups, scores)
    shares = np.exp(scores - top[groups])
    normalised: Floats = shares / np.bincount(groups, shares)[groups]
    return normalised
