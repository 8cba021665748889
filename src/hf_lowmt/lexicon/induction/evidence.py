"""The likely translations of each word, and all that speaks for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy import sparse

from hf_lowmt.lexicon.induction.contexts import (
    GRAMMAR,
    TOPIC,
    Table,
    compressed,
    cosines,
    neighbour_counts,
    profiles,
)
from hf_lowmt.lexicon.induction.links import Links
from hf_lowmt.lexicon.induction.neighbours import blocks, highest, hubness, orthogonal_map
from hf_lowmt.lexicon.induction.vectors import Matrix
from hf_lowmt.lexicon.induction.weights import amount_of_text
from hf_lowmt.lexicon.induction.word_text import WordText
from hf_lowmt.lexicon.spelling.big_text import Integers
from hf_lowmt.lexicon.spelling.channel import Channel
from hf_lowmt.lexicon.spelling.context import Floats
from hf_lowmt.lexicon.spelling.learning import cognates_among
from hf_lowmt.lexicon.spelling.rules import learn_rules
from hf_lowmt.text.words import without_accents

FREQUENT_WORDS = 15_000

_BY_MEANING, _BY_SPELLING, _BY_BOTH = 8, 4, 8
_PAIRS_AT_A_TIME = 50_000
_MOST_COGNATES = 5_000
# A letter's log probability, below which two words are simply unrelated.
_UNRELATED = -2.0
_WELL_ATTESTED, _FREQUENT = 100, 1e-4


class Findings(NamedTuple):
    sources: Integers
    targets: Integers
    features: dict[str, Floats]
    amount_of_text: float


class Evidence:
    def __init__(
        self,
        texts: Sequence[WordText],
        vectors: Sequence[Matrix],
        pivot: Sequence[Table],
        offered: Links,
        seed: int,
    ) -> None:
        self.source, self.target = texts
        self._vectors, self._pivot, self._offered, self._seed = vectors, pivot, offered, seed
        self._counts = {
            name: [neighbour_counts(text, window) for text in texts]
            for name, window in {"grammar": GRAMMAR, "topic": TOPIC}.items()
        }
        self._plain_targets = [without_accents(word) for word in self.target.words]

    def gather(self, known: Links, most: int | None = None) -> Findings:
        """For the `most` frequent words, by what the `known` pairs teach."""
        generator = np.random.default_rng(self._seed)
        forward, backward, respelt = self._spelling(known, most)
        plain = [without_accents(word) for word in respelt]
        mapped = self._mapped(known)
        contexts = {name: self._profiles(name, known) for name in self._counts}
        spaces = [mapped, *(compressed(*tables, generator) for tables in contexts.values())]
        meanings = [np.hstack(side) / len(spaces) ** 0.5 for side in zip(*spaces, strict=True)]
        hubs = hubness(meanings[1], meanings[0][:FREQUENT_WORDS])
        ones, others = self._candidates(meanings[0][:most], meanings[1], hubs, plain)

        pairs = self._spelt(ones, others)
        letters = np.array([len(one) + len(other) + 2 for one, other in pairs])
        both_ways = forward.probability(pairs) * backward.probability(
            [pair[::-1] for pair in pairs]
        )
        ratio = np.log(self.source.frequency)[ones] - np.log(self.target.frequency)[others]
        features = {
            "vectors": _dots(*mapped, ones, others),
            **{name: cosines(tables, ones, others) for name, tables in contexts.items()},
            "target_hub": hubs[others],
            "source_hub": hubness(meanings[0][:most], meanings[1][:FREQUENT_WORDS])[ones],
            "taken": self._taken(known, ones, others),
            "frequent": np.log1p(self.source.frequency / _FREQUENT)[ones],
            "spelling": np.logaddexp(np.log(both_ways + 1e-300) / letters - _UNRELATED, 0),
            "rarer": np.maximum(ratio, 0),
            "attested": np.log(np.minimum(self.target.counts, _WELL_ATTESTED))[others],
            "constant": np.ones(len(ones)),
        }
        if self._pivot:
            features["pivot"] = cosines(self._pivot, ones, others)
        return Findings(
            ones, others, features, amount_of_text(min(self.source.size, self.target.size))
        )

    def _spelling(self, known: Links, most: int | None) -> tuple[Channel, Channel, list[str]]:
        sure = known.where((known.weights > 0.5) & ~self.source.is_name[known.sources])
        pairs = self._spelt(sure.sources, sure.targets)
        cognates = cognates_among(pairs)[:_MOST_COGNATES] if pairs else []
        forward, backward = (
            Channel.learn(cognates),
            Channel.learn([pair[::-1] for pair in cognates]),
        )
        rules = learn_rules(forward.align(cognates))
        return forward, backward, [rules.apply(word) for word in self.source.words[:most]]

    def _taken(self, known: Links, ones: Integers, others: Integers) -> Floats:
        """The share of the target word's occurrences that other source words account for."""
        shape = len(self.source.words), len(self.target.words)
        shares = known.weights * self.source.frequency[known.sources]
        claims = Table((shares / self.target.frequency[known.targets], known[:2]), shape)
        taken: Floats = np.clip(claims.sum(0)[others] - claims[ones, others], 0, 1)
        return taken

    def _spelt(self, ones: Integers, others: Integers) -> list[tuple[str, str]]:
        numbers = zip(ones.tolist(), others.tolist(), strict=True)
        return [(self.source.words[one], self.target.words[other]) for one, other in numbers]

    def _mapped(self, known: Links) -> tuple[Matrix, Matrix]:
        sources, targets = self._vectors
        counts = np.minimum(self.source.counts[known.sources], self.target.counts[known.targets])
        weights = (known.weights * np.log1p(counts))[:, None]
        rotation = orthogonal_map(sources[known.sources] * weights, targets[known.targets])
        return sources @ rotation, targets

    def _profiles(self, name: str, known: Links) -> tuple[Table, Table]:
        """Over the target words that some source word is known to translate, and the pause."""
        pauses = len(self.source.words), len(self.target.words)
        shares = known.weights / np.bincount(known.sources, known.weights)[known.sources]
        translated, columns = np.unique(np.append(known.targets, pauses[1]), return_inverse=True)
        translate = Table(
            (np.append(shares, 1), (np.append(known.sources, pauses[0]), columns)),
            (pauses[0] + 1, len(translated)),
            np.float32,
        )
        select = sparse.eye_array(pauses[1] + 1, dtype=np.float32, format="csr")[:, translated]
        return profiles(self._counts[name][0], translate), profiles(self._counts[name][1], select)

    def _candidates(
        self, sources: Matrix, targets: Matrix, hubs: Matrix, plain: list[str]
    ) -> tuple[Integers, Integers]:
        size = len(targets)
        offered = self._offered.where(self._offered.sources < len(sources))
        found = [offered.sources * size + offered.targets]
        for part, meaning in blocks(sources, targets):
            meaning -= hubs / 2
            spelling = cdist(
                plain[part],
                self._plain_targets,
                scorer=Levenshtein.normalized_similarity,
                dtype=np.float32,
            )
            best = [highest(meaning, _BY_MEANING), highest(spelling, _BY_SPELLING)]
            meaning += spelling / 2
            best.append(highest(meaning, _BY_BOTH))
            found.append((np.arange(len(sources))[part, None] * size + np.hstack(best)).ravel())
        return np.divmod(np.unique(np.concatenate(found)), size)


def _dots(sources: Matrix, targets: Matrix, ones: Integers, others: Integers) -> Matrix:
    parts = (slice(at, at + _PAIRS_AT_A_TIME) for at in range(0, len(ones), _PAIRS_AT_A_TIME))
    return np.concatenate([np.vecdot(sources[ones[part]], targets[others[part]]) for part in parts])
