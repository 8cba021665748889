"""The lexicons that recipes can name. A new one is a class and a row of `LEXICONS`."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Any, ClassVar

from datasets import Dataset
from pydantic import Field, PositiveInt

from hf_lowmt.corpus.rows import lines_of, rows_of
from hf_lowmt.errors import InputError, unknown
from hf_lowmt.files import digest_value
from hf_lowmt.lexicon.candidate_pool import DEFAULT_MERGES, CandidatePool
from hf_lowmt.lexicon.spelling.big_text import count_big_text
from hf_lowmt.lexicon.spelling.model import SpellingModel
from hf_lowmt.recipe.entries.dictionaries import InducedDictionarySpec, SavedDictionarySpec
from hf_lowmt.recipe.entries.document import FaultError
from hf_lowmt.recipe.entries.lexicon_spec import POOL, SPELLING, LexiconSpec
from hf_lowmt.recipe.entries.methods import POOL_FILE, Corpora, Inputs
from hf_lowmt.recipe.entries.phrase_tables import PhraseTableSpec, SavedPhraseTableSpec
from hf_lowmt.recipe.entries.spec import AS_LIST, Language, Names


class UntranslatedSpec(LexiconSpec):
    """Learned from text of a big language and of its neighbours, with no translation."""

    refers_to: ClassVar = {"high": "corpora", "low": "corpora"}

    high: Names
    low: Names
    language: Language | None = None

    def rewritten_language(self, corpora: Corpora) -> str:
        first, *others = (corpora[name].languages for name in self.high)
        for name in self.low:
            if set(corpora[name].languages) <= set(first).union(*others):
                lacking = " and ".join(self.high)
                raise FaultError(("low",), f"{name} has no language that {lacking} lacks")
        shared = [code for code in first if all(code in other for other in others)]
        if not shared:
            raise FaultError(("high",), "these corpora have no language in common")
        return _language_among(self.language, shared)

    def _texts(self, inputs: Inputs) -> tuple[list[Dataset], dict[str, list[Dataset]]]:
        high = list(map(inputs.corpus, self.high))
        low: dict[str, list[Dataset]] = {}
        for corpus in map(inputs.corpus, self.low):
            for code in corpus.column_names:
                if not any(code in other.column_names for other in high):
                    low.setdefault(code, []).append(corpus)
        return high, low


class CandidatePoolSpec(UntranslatedSpec):
    kind, version, makes = "candidate_pool", 1, POOL

    merges: PositiveInt = DEFAULT_MERGES

    def learn(self, inputs: Inputs, language: str, folder: Path) -> None:
        high, low = self._texts(inputs)
        CandidatePool.from_monolingual(
            lines_of(language, *high),
            {code: lines_of(code, *corpora) for code, corpora in low.items()},
            merges=self.merges,
        ).save(folder / POOL_FILE)


class SupervisedPoolSpec(LexiconSpec):
    kind, version, makes = "supervised_pool", 1, POOL
    refers_to: ClassVar = {"corpus": "corpora"}

    corpus: str
    language: Language | None = None

    def rewritten_language(self, corpora: Corpora) -> str:
        if len(corpora[self.corpus].languages) < 2:
            raise FaultError(("corpus",), "needs the big language and one or more small ones")
        return _language_among(self.language, corpora[self.corpus].languages)

    def learn(self, inputs: Inputs, language: str, folder: Path) -> None:
        corpus = inputs.corpus(self.corpus)
        small = [code for code in corpus.column_names if code != language]
        CandidatePool.from_parallel(
            lines_of(language, *[corpus] * len(small)),
            (line for code in small for line in lines_of(code, corpus)),
        ).save(folder / POOL_FILE)


class SavedPoolSpec(LexiconSpec):
    kind, version, makes = "saved_pool", 1, POOL

    path: str
    language: Language

    def settings(self) -> dict[str, Any]:
        return dict(CandidatePool.load(self.path))

    def rewritten_language(self, corpora: Corpora) -> str:
        return self.language

    def learn(self, inputs: Inputs, language: str, folder: Path) -> None:
        CandidatePool.load(self.path).save(folder / POOL_FILE)


class SpellingModelSpec(UntranslatedSpec):
    kind, version, makes = "spelling_model", 1, SPELLING
    refers_to: ClassVar = dict.fromkeys(["high", "low", "word_pairs", "sentence_pairs"], "corpora")

    word_pairs: Annotated[list[str], AS_LIST] = Field(default_factory=list)
    sentence_pairs: Annotated[list[str], AS_LIST] = Field(default_factory=list)

    def small_languages(self, corpora: Corpora) -> list[str]:
        high, low = (
            dict.fromkeys(chain(*(corpora[name].languages for name in names)))
            for names in (self.high, self.low)
        )
        return [code for code in low if code not in high]

    def check(self, corpora: Corpora) -> None:
        language, small = self.rewritten_language(corpora), self.small_languages(corpora)
        for key in ("word_pairs", "sentence_pairs"):
            for name in getattr(self, key):
                held = corpora[name].languages
                if language not in held or set(small).isdisjoint(held):
                    raise FaultError((key,), f"{name} needs {language} and {' or '.join(small)}")

    def learn(self, inputs: Inputs, language: str, folder: Path) -> None:
        high, low = self._texts(inputs)

        def pairs(names: list[str], code: str) -> list[tuple[str, ...]]:
            corpora = [it for it in map(inputs.corpus, names) if code in it.column_names]
            return [row for corpus in corpora for row in rows_of(corpus, [language, code])]

        big = count_big_text(lines_of(language, *high, *map(inputs.corpus, self.sentence_pairs)))
        for code, corpora in low.items():
            try:
                model = SpellingModel.learn(
                    big,
                    lines_of(code, *corpora),
                    word_pairs=pairs(self.word_pairs, code),
                    sentence_pairs=pairs(self.sentence_pairs, code),
                )
            except InputError as error:
                raise InputError(f"{language} and {code}: {error}") from None
            model.save(folder / f"{code}.json")


class SavedSpellingSpec(LexiconSpec):
    kind, version, makes = "saved_spelling", 1, SPELLING

    paths: Annotated[dict[Language, str], Field(min_length=1)]
    language: Language

    def settings(self) -> dict[str, Any]:
        models = {code: SpellingModel.load(path) for code, path in self.paths.items()}
        return {code: digest_value(model.as_dict()) for code, model in models.items()}

    def rewritten_language(self, corpora: Corpora) -> str:
        if self.language in self.paths:
            raise FaultError(("paths",), f"{self.language} is the big language; name the small one")
        return self.language

    def small_languages(self, corpora: Corpora) -> list[str]:
        return list(self.paths)

    def learn(self, inputs: Inputs, language: str, folder: Path) -> None:
        for code, path in self.paths.items():
            SpellingModel.load(path).save(folder / f"{code}.json")


LEXICONS: dict[str, type[LexiconSpec]] = {
    spec.kind: spec
    for spec in (
        CandidatePoolSpec,
        SupervisedPoolSpec,
        SavedPoolSpec,
        SpellingModelSpec,
        SavedSpellingSpec,
        SavedDictionarySpec,
        InducedDictionarySpec,
        PhraseTableSpec,
        SavedPhraseTableSpec,
    )
}


def _language_among(chosen: str | None, known: list[str]) -> str:
    if chosen is not None and chosen not in known:
        raise FaultError(("language",), unknown("language", chosen, known))
    return chosen or known[0]
