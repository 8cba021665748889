"""The log odds that a word of the small language stands for each of its readings.

`times` is how often the word occurs, and `fit` the log ratio by which the reading suits those
places. The two texts' domains differ, which misleads every occurrence of a word in the same way,
so `fit` counts for less than its face value. The constants were chosen on lines 1-500 of FLORES
devtest, in four Romance and three Indo-Aryan languages.
"""

from collections.abc import Mapping

import numpy as np

from hf_lowmt.lexicon.spelling.candidates import Candidates
from hf_lowmt.lexicon.spelling.channel import Pair
from hf_lowmt.lexicon.spelling.context import Floats


def bold_odds(candidates: Candidates, times: Floats, fit: Floats) -> Floats:
    """Leans on context, and so finds the sound changes that make related words look unlike."""
    by_frequency = 0.8 * np.log(np.minimum(candidates.expected, 3 * times))
    of_reading = np.log(candidates.relatedness + 0.02) + by_frequency
    odds: Floats = np.where(candidates.is_marker, 6.2, of_reading) + fit / times**0.25
    return odds


def cautious_odds(
    candidates: Candidates, times: Floats, fit: Floats, counts: Mapping[Pair, float], words: float
) -> Floats:
    """Once frequent words are on offer, most of which fit somewhere, context alone is too little.

    `counts` are the present word pairs, and `words` is the size of the small language's text.
    """
    own = np.array([counts.get(pair, 0.0) for pair in candidates.pairs])
    highs = np.unique([high for high, _ in candidates.pairs], return_inverse=True)[1]
    with_others = times + np.bincount(highs, own)[highs] - own
    # A reading should not be needed far more often than it occurs, nor by two unlike words.
    crowding = np.log1p(with_others / candidates.expected)
    crowding += (1 - candidates.similarity) * np.log(with_others / times)
    of_reading = np.log((candidates.relatedness + 0.01) * candidates.expected)
    of_reading += 6 * candidates.similarity - times**0.3 * crowding
    # The more frequent a word, the less likely it is to have no counterpart.
    of_none = 6 - 0.5 * np.log(times) - 500 * times / words
    odds: Floats = np.where(candidates.is_marker, of_none, of_reading) + 0.7 * fit / np.sqrt(times)
    return odds
