"""From texts and settings to a dictionary's entries, by either method."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import chain, islice
from typing import Any, Literal, Self, get_args

import numpy as np
from datasets import Dataset

from hf_lowmt.errors import (
    InputError,
    checked_count,
    checked_lines,
    checked_seed,
    checked_share,
    unknown,
)
from hf_lowmt.lexicon.dictionary_file import Entry
from hf_lowmt.lexicon.induction.adversarial import Adversarial
from hf_lowmt.lexicon.induction.combined import chosen_entries, last_findings, starting_links
from hf_lowmt.lexicon.induction.evidence import Evidence
from hf_lowmt.lexicon.induction.links import Links
from hf_lowmt.lexicon.induction.paper import paper_entries
from hf_lowmt.lexicon.induction.pivot import (
    LINES_COMPARED,
    PivotPairs,
    likeliest_links,
    link_profiles,
    require_in_order,
)
from hf_lowmt.lexicon.induction.refusals import FEWEST_DISTINCT_WORDS, require_enough, require_seeds
from hf_lowmt.lexicon.induction.vectors import (
    FastText,
    GivenVectors,
    Vectors,
    in_order_of,
    read_vectors,
)
from hf_lowmt.lexicon.induction.weights import WEIGHTS, WEIGHTS_WITH_PIVOT
from hf_lowmt.lexicon.induction.word_text import WordText

logger = logging.getLogger(__name__)

Method = Literal["combined", "paper"]
Lines = Iterable[str] | None

MAX_WORDS = 200_000
_SIDES = ("source", "target")
_SIZES = {"combined": 100, "paper": 300}
_MIN_COUNTS = {"combined": 2, "paper": 5}
# With little text and with much. With little, a weak guess is worse than leaving the word.
_MIN_CONFIDENCES = (0.2, 0.05)
# ReplaceWords would never use an entry of 0.
_LEAST_CONFIDENCE = 0.001


@dataclass(frozen=True)
class Induction:
    """The settings of `Dictionary.induce`. Those left as None depend on the method."""

    method: Method = "combined"
    vectors: FastText | Sequence[GivenVectors] | None = None
    adversarial: Adversarial | bool | None = None
    min_count: int | None = None
    max_words: int = MAX_WORDS
    min_confidence: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(unknown("method", self.method, get_args(Method)))
        is_pair = isinstance(self.vectors, list | tuple) and len(self.vectors) == 2
        if not (is_pair or isinstance(self.vectors, FastText | None)):
            raise InputError(
                "vectors must be FastText(...), or a pair: the source's vectors and the target's"
            )
        if not isinstance(self.adversarial, Adversarial | bool | None):
            raise InputError("adversarial must be Adversarial(...), True or False")
        if self.adversarial and self.method != "paper":
            raise InputError("adversarial training belongs to the method 'paper'")
        checked_count("min_count", self._min_count)
        if checked_count("max_words", self.max_words) < FEWEST_DISTINCT_WORDS:
            raise InputError(
                f"max_words is {self.max_words}; accepted: {FEWEST_DISTINCT_WORDS} or more"
            )
        checked_share("min_confidence", self.min_confidence or 0)
        checked_seed(self.seed)

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        for name in settings.keys() - (accepted := [setting.name for setting in fields(cls)]):
            raise InputError(f"{unknown('setting', name, accepted)}; FastText(...) has more")
        return cls(**settings)

    def entries(
        self,
        source: Lines,
        target: Lines,
        source_pairs: Dataset | None = None,
        target_pairs: Dataset | None = None,
    ) -> Iterator[Entry]:
        pivots = PivotPairs.of(source_pairs, target_pairs)
        learn = self._by_paper if self.method == "paper" else self._combined
        return (
            entry._replace(confidence=max(round(float(entry.confidence), 3), _LEAST_CONFIDENCE))
            for entry in learn(source, target, pivots)
            if entry.confidence >= (self.min_confidence or 0)
        )

    def evidence(
        self, source: Lines, target: Lines, pivots: Sequence[PivotPairs]
    ) -> tuple[Evidence, Links]:
        """What the combined method weighs, and the pairs that it starts from."""
        texts = self._texts(source, target, pivots)
        given = self._vectors(texts) if isinstance(self.vectors, Sequence) else []
        linked = link_profiles(list(zip(pivots, texts, strict=True)), self.seed) if pivots else []
        seeds, offered = starting_links(texts, likeliest_links(*linked) if linked else Links.of({}))
        vectors = zip(texts, given or self._vectors(texts), strict=True)
        matrices = [in_order_of(text.words, found) for text, found in vectors]
        return Evidence(texts, matrices, linked, offered, self.seed), seeds

    def _combined(
        self, source: Lines, target: Lines, pivots: Sequence[PivotPairs]
    ) -> Iterator[Entry]:
        evidence, seeds = self.evidence(source, target, pivots)
        weights = WEIGHTS_WITH_PIVOT if pivots else WEIGHTS
        findings = last_findings(evidence, seeds, weights)
        least = np.interp(findings.amount_of_text, (0, 1), _MIN_CONFIDENCES)
        entries = chosen_entries(evidence.source, evidence.target, findings, weights)
        return (
            entry
            for entry in entries
            if self.min_confidence is not None or entry.confidence >= least
        )

    def _by_paper(
        self, source: Lines, target: Lines, pivots: Sequence[PivotPairs]
    ) -> Iterator[Entry]:
        if pivots:
            raise InputError("the method 'paper' has no use for source_pairs and target_pairs")
        texts = []
        if not (source is None and target is None and isinstance(self.vectors, Sequence)):
            texts = self._texts(source, target, pivots)
            require_seeds(len(texts[0].ids.keys() & texts[1].ids.keys()))
        ones, others = self._vectors(texts)
        chosen = self.adversarial if isinstance(self.adversarial, Adversarial) else Adversarial()
        return paper_entries(ones, others, None if self.adversarial is False else chosen, self.seed)

    def _texts(self, source: Lines, target: Lines, pivots: Sequence[PivotPairs]) -> list[WordText]:
        given = [
            checked_lines(name, () if lines is None else lines)
            for name, lines in zip(_SIDES, (source, target), strict=True)
        ]
        if pivots:
            firsts = [list(islice(lines, LINES_COMPARED)) for lines in given]
            require_in_order(pivots, firsts)
            given = list(map(chain, firsts, given, (pivot.own_lines() for pivot in pivots)))
        texts: list[WordText] = []
        for name, lines in zip(_SIDES, given, strict=True):
            # One occurrence in the target text shows that a source word is good there too.
            wanted = texts[0].ids if texts and self.method == "combined" else ()
            texts.append(WordText(lines, self._min_count, self.max_words, wanted))
            require_enough(name, texts[-1], self._min_count)
        return texts

    def _vectors(self, texts: Sequence[WordText]) -> list[Vectors]:
        if not isinstance(self.vectors, Sequence):
            logger.info("learning word vectors")
            learner = self.vectors or FastText()
            return [learner.learn(text, _SIZES[self.method], self.seed) for text in texts]
        source, target = (
            read_vectors(given, f"{name} vectors", texts[at].ids if texts else None, self.max_words)
            for at, (name, given) in enumerate(zip(_SIDES, self.vectors, strict=True))
        )
        if (sizes := [side.matrix.shape[1] for side in (source, target)])[0] != sizes[1]:
            raise InputError(
                f"the source vectors have {sizes[0]} numbers and the target's {sizes[1]}; they "
                "need the same size"
            )
        for name, text, found in zip(_SIDES, texts, (source, target), strict=False):
            if 2 * len(found.words) < len(text.words):
                counts = len(found.words), len(text.words)
                logger.warning("the %s vectors cover only %d of %d words", name, *counts)
        return [source, target]

    @property
    def _min_count(self) -> int:
        return _MIN_COUNTS[self.method] if self.min_count is None else self.min_count
