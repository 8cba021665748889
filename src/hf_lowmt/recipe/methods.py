"""The lexicons and augmentations that recipes can name. A new method is a class and a table row."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol

from datasets import Dataset
from pydantic import BeforeValidator, Field, PositiveInt

from hf_lowmt.augment import select_noise
from hf_lowmt.augment.character_noise import DEFAULT_RATE, rate_range
from hf_lowmt.augment.random_noise import RandomNoise, alphabet_of
from hf_lowmt.augment.transform import Transform
from hf_lowmt.corpus.rows import lines_of
from hf_lowmt.errors import unknown
from hf_lowmt.lexicon.candidate_pool import DEFAULT_MERGES, CandidatePool
from hf_lowmt.recipe.document import FaultError
from hf_lowmt.recipe.sources import CorpusSpec
from hf_lowmt.recipe.spec import AS_LIST, Language, Spec

Rate = Annotated[tuple[float, float], BeforeValidator(rate_range)]


class Inputs(Protocol):
    """The entries that a method's `refers_to` names."""

    def corpus(self, name: str) -> Dataset: ...
    def lexicon_file(self, name: str) -> Path: ...


class Method(Spec):
    kind: ClassVar[str]
    version: ClassVar[int]
    """Raise it when the output changes: it is part of the cache key."""

    def settings(self) -> dict[str, Any]:
        """What the output depends on, apart from the entries that it refers to."""
        return self.model_dump(mode="json", exclude=set(self.refers_to))


class LexiconSpec(Method):
    @abstractmethod
    def rewritten_language(self, corpora: Mapping[str, CorpusSpec]) -> str:
        """The language whose text this lexicon applies to. Raises a fault if it is not there."""

    @abstractmethod
    def learn(self, inputs: Inputs, language: str, file: Path) -> None: ...


class AugmentationSpec(Method):
    @abstractmethod
    def build(self, inputs: Inputs, corpus: Dataset, language: str, seed: int) -> Transform: ...


class CandidatePoolSpec(LexiconSpec):
    kind, version = "candidate_pool", 1
    refers_to: ClassVar = {"high": "corpora", "low": "corpora"}

    high: str
    low: Annotated[list[str], AS_LIST, Field(min_length=1)]
    language: Language | None = None
    merges: PositiveInt = DEFAULT_MERGES

    def rewritten_language(self, corpora: Mapping[str, CorpusSpec]) -> str:
        known = corpora[self.high].languages
        for name in self.low:
            if set(corpora[name].languages) <= set(known):
                raise FaultError(("low",), f"{name} has no language that {self.high} lacks")
        return _language_among(self.language, known)

    def learn(self, inputs: Inputs, language: str, file: Path) -> None:
        high = inputs.corpus(self.high)
        low: dict[str, list[Dataset]] = {}
        for corpus in map(inputs.corpus, self.low):
            for code in set(corpus.column_names) - set(high.column_names):
                low.setdefault(code, []).append(corpus)
        CandidatePool.from_monolingual(
            lines_of(language, high),
            {code: lines_of(code, *corpora) for code, corpora in low.items()},
            merges=self.merges,
        ).save(file)


class SupervisedPoolSpec(LexiconSpec):
    kind, version = "supervised_pool", 1
    refers_to: ClassVar = {"corpus": "corpora"}

    corpus: str
    language: Language | None = None

    def rewritten_language(self, corpora: Mapping[str, CorpusSpec]) -> str:
        if len(corpora[self.corpus].languages) < 2:
            raise FaultError(("corpus",), "needs the big language and one or more small ones")
        return _language_among(self.language, corpora[self.corpus].languages)

    def learn(self, inputs: Inputs, language: str, file: Path) -> None:
        corpus = inputs.corpus(self.corpus)
        small = [code for code in corpus.column_names if code != language]
        CandidatePool.from_parallel(
            lines_of(language, *[corpus] * len(small)),
            (line for code in small for line in lines_of(code, corpus)),
        ).save(file)


class SavedPoolSpec(LexiconSpec):
    kind, version = "saved_pool", 1

    path: str
    language: Language

    def settings(self) -> dict[str, Any]:
        return dict(CandidatePool.load(self.path))

    def rewritten_language(self, corpora: Mapping[str, CorpusSpec]) -> str:
        return self.language

    def learn(self, inputs: Inputs, language: str, file: Path) -> None:
        CandidatePool.load(self.path).save(file)


class SelectNoiseSpec(AugmentationSpec):
    kind, version = "select_noise", select_noise.SelectNoise.version
    refers_to: ClassVar = {"pool": "lexicons"}

    pool: str
    rate: Rate = DEFAULT_RATE
    sampling: select_noise.Sampling = "greedy"
    k: PositiveInt = select_noise.DEFAULT_K
    p: Annotated[float, Field(gt=0, le=1)] = select_noise.DEFAULT_P
    weighting: select_noise.Weighting = "counts"

    def build(self, inputs: Inputs, corpus: Dataset, language: str, seed: int) -> Transform:
        pool = CandidatePool.load(inputs.lexicon_file(self.pool))
        return select_noise.SelectNoise(pool, column=language, seed=seed, **self.settings())


class RandomNoiseSpec(AugmentationSpec):
    kind, version = "random_noise", RandomNoise.version

    alphabet: str | None = None
    rate: Rate = DEFAULT_RATE

    def build(self, inputs: Inputs, corpus: Dataset, language: str, seed: int) -> Transform:
        alphabet = self.alphabet or alphabet_of(lines_of(language, corpus))
        return RandomNoise(alphabet, column=language, rate=self.rate, seed=seed)


LEXICONS = {spec.kind: spec for spec in (CandidatePoolSpec, SupervisedPoolSpec, SavedPoolSpec)}
AUGMENTATIONS = {spec.kind: spec for spec in (SelectNoiseSpec, RandomNoiseSpec)}


def _language_among(chosen: str | None, known: list[str]) -> str:
    if chosen is not None and chosen not in known:
        raise FaultError(("language",), unknown("language", chosen, known))
    return chosen or known[0]
