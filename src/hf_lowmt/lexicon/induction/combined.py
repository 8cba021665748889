"""Our dictionary: a log-linear model weighs all evidence for each word's candidates.

Each round relearns the map between the vectors, the translated contexts and the spelling from the
likely pairs of the round before.
"""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from hf_lowmt.errors import InputError
from hf_lowmt.lexicon.dictionary_file import Entry
from hf_lowmt.lexicon.induction.evidence import FREQUENT_WORDS, Evidence, Findings
from hf_lowmt.lexicon.induction.links import Links
from hf_lowmt.lexicon.induction.refusals import require_seeds
from hf_lowmt.lexicon.induction.weights import Weights
from hf_lowmt.lexicon.induction.word_text import WordText
from hf_lowmt.lexicon.spelling.context import Floats
from hf_lowmt.lexicon.spelling.model import SpellingModel

logger = logging.getLogger(__name__)

_ROUNDS = 3
_LIKELY, _PIVOT_SEED = 0.3, 0.5
_SPELLING_WORDS = 50_000
# The contexts of a rare word are chance, and those of a name fit any other name.
_RARE, _SPELT_ALIKE, _LINKED_ALIKE = 5, 1.0, 0.5
# A word is the target language's own if it is at least this frequent there, relatively.
_SHARED, _TO_REPLACE_SHARED = 1 / 3, 0.5


def starting_links(texts: Sequence[WordText], through_pivot: Links) -> tuple[Links, Links]:
    """The pairs that the first round learns from, and those that are always candidates."""
    source, target = texts
    same = {(one, target.ids[word]): 0.6 for word, one in source.ids.items() if word in target.ids}
    try:
        spelt = _spelling_pairs(source, target)
    except InputError as error:
        if not len(through_pivot.weights):
            raise InputError(
                f"the two languages have {len(same) or 'no'} shared words, and their spelling "
                f"gives no start: {error}. Unless they are close neighbours, a dictionary needs "
                "sentence pairs of each with a third language (source_pairs, target_pairs)"
            ) from None
        logger.info("there is no spelling model among the evidence: %s", error)
        spelt = {}
    best = through_pivot.best()
    seeds: dict[tuple[int, int], float] = {}
    for found in (best.where(best.weights > _PIVOT_SEED).as_dict(), spelt, same):
        taken = {one for one, _ in seeds}
        seeds |= {pair: weight for pair, weight in found.items() if pair[0] not in taken}
    require_seeds(len(seeds), "Add text, or sentence pairs of each language with a third")
    return Links.of(seeds), Links.of(same | spelt | through_pivot.as_dict())


def last_findings(evidence: Evidence, known: Links, weights: Weights) -> Findings:
    for number in range(1, _ROUNDS):
        logger.info("round %d of %d, from %s pairs", number, _ROUNDS, f"{len(known.weights):,}")
        weighed = _allowed(evidence.gather(known, FREQUENT_WORDS), weights, evidence.source)
        known = weighed.where(weighed.weights > _LIKELY)
        require_seeds(len(known.weights), "Their texts are too small, or the languages unrelated")
    return evidence.gather(known)


def chances(findings: Findings, weights: Weights) -> Floats:
    """That each candidate is the translation. A word's add up to less than 1: none may be."""
    score = np.zeros(len(findings.sources))
    for name, ends in weights.items():
        score += np.interp(findings.amount_of_text, (0, 1), ends) * findings.features[name]
    odds = np.exp(score)
    shares: Floats = odds / (1 + np.bincount(findings.sources, odds))[findings.sources]
    return shares


def chosen_entries(
    source: WordText, target: WordText, findings: Findings, weights: Weights
) -> Iterator[Entry]:
    """One for a word at most. A word that the target language has too yields only to a sure one."""
    weighed = _allowed(findings, weights, source)
    twins = np.array([target.ids.get(word, -1) for word in source.words])
    is_shared = (twins >= 0) & (target.frequency[twins] >= _SHARED * source.frequency)
    is_twin = weighed.targets == twins[weighed.sources]
    is_kept = np.where(
        is_shared[weighed.sources],
        is_twin | (weighed.weights > _TO_REPLACE_SHARED),
        weighed.weights > 0,
    )
    for one, other, weight in zip(*weighed.where(is_kept).best(), strict=True):
        yield Entry(source.words[one], target.words[other], weight)


def _allowed(findings: Findings, weights: Weights, source: WordText) -> Links:
    """The candidates with their chances. Those of names and rare words need more than contexts."""
    features = findings.features
    is_supported = features["spelling"] > _SPELT_ALIKE
    if "pivot" in features:
        is_supported |= features["pivot"] > _LINKED_ALIKE
    weighed = Links(findings.sources, findings.targets, chances(findings, weights))
    is_doubtful = (source.is_name | (source.counts < _RARE))[findings.sources]
    return weighed.where(is_supported | ~is_doubtful)


def _spelling_pairs(source: WordText, target: WordText) -> dict[tuple[int, int], float]:
    """By a `SpellingModel` of a sample: for each source word, the share of each of its readings."""
    ends = np.cumsum([len(line.split()) for line in source.sample])
    sample = source.sample[: np.searchsorted(ends, _SPELLING_WORDS) + 1]
    model = SpellingModel.learn(high=target.sample, low=sample)
    counts = Links.of(
        {
            (source.ids[low], target.ids[high]): times
            for high, lows in model.words.items()
            for low, times in lows.items()
            if low in source.ids and high in target.ids
        }
    )
    totals = np.bincount(counts.sources, counts.weights)
    return counts._replace(weights=counts.weights / totals[counts.sources]).as_dict()
