"""Translating phrase by phrase with a table alone, in the source's word order."""

from collections.abc import Iterable
from math import log

from hf_lowmt.lexicon.numbered_text import edges_of, word_keys
from hf_lowmt.lexicon.phrases.pairs import PhrasePair

_WEIGHT_OF_OTHER_SCORES = 0.3
_COPYING_A_WORD = -20.0
_LEAST_SCORE = 1e-30


class Glosser:
    def __init__(self, pairs: Iterable[PhrasePair]) -> None:
        self._best: dict[tuple[str, ...], tuple[float, str]] = {}
        for pair in pairs:
            key, score = word_keys(pair.source), _score_of(pair)
            if key not in self._best or score > self._best[key][0]:
                self._best[key] = score, pair.target
        self._longest = max(map(len, self._best), default=0)

    def gloss(self, line: str) -> str:
        """By the cut into phrases that scores highest. A word in no phrase is copied."""
        words, keys = line.split(), word_keys(line)
        # For each number of words: their best score, and the start and text of its last phrase.
        best = [(0.0, 0, "")]
        for end in range(1, len(words) + 1):
            ways = [(best[end - 1][0] + _COPYING_A_WORD, end - 1, "")]
            for start in range(max(end - self._longest, 0), end):
                if found := self._best.get(keys[start:end]):
                    ways.append((best[start][0] + found[0], start, found[1]))
            best.append(max(ways))
        pieces, end = [], len(words)
        while end:
            _, start, text = best[end]
            pieces.append(_punctuated(text, words[start:end]) if text else words[start])
            end = start
        return " ".join(reversed(pieces))


def _score_of(pair: PhrasePair) -> float:
    # One more sighting with another translation is assumed, which weighs down rare pairs.
    trust = pair.seen / (pair.seen + 1) if pair.seen else 1
    others = pair.inverse_probability * pair.lexical_weight * pair.inverse_lexical_weight
    direct, others = (
        log(max(chance, _LEAST_SCORE)) for chance in (pair.probability * trust, others)
    )
    return direct + _WEIGHT_OF_OTHER_SCORES * others


def _punctuated(translation: str, source: list[str]) -> str:
    """With the punctuation that clings to the source here, not to the phrase in its corpus."""
    words = translation.split()
    words[0] = edges_of(source[0])[0] + words[0].removeprefix(edges_of(words[0])[0])
    words[-1] = words[-1].removesuffix(edges_of(words[-1])[1]) + edges_of(source[-1])[1]
    return " ".join(words)
