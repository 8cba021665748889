"""The lexicons that are dictionaries. Each is stored both ways round, named by what it reads."""

import logging
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from hf_lowmt.corpus.lines import DEFAULT_ENCODING
from hf_lowmt.corpus.rows import RowCounts, lines_of
from hf_lowmt.errors import InputError
from hf_lowmt.files import digest_files, digest_value
from hf_lowmt.lexicon.dictionary import Dictionary
from hf_lowmt.lexicon.induction.adversarial import Adversarial
from hf_lowmt.lexicon.induction.induce import MAX_WORDS, Induction, Method
from hf_lowmt.lexicon.induction.vectors import Architecture, FastText
from hf_lowmt.recipe.entries.document import FaultError
from hf_lowmt.recipe.entries.lexicon_spec import DICTIONARY, LexiconSpec
from hf_lowmt.recipe.entries.methods import Corpora, Inputs
from hf_lowmt.recipe.entries.spec import Direction, Names, Share, Spec, switched

logger = logging.getLogger(__name__)


class DictionarySpec(LexiconSpec):
    makes = DICTIONARY

    languages: Direction

    def rewritten_language(self, corpora: Corpora) -> str:
        return self.languages[0]

    def rewrites(self, corpora: Corpora) -> list[str]:
        return list(self.languages)

    def file_names(self, corpora: Corpora) -> list[str]:
        return [f"{code}.tsv" for code in self.languages]

    def learn(self, inputs: Inputs, language: str, folder: Path) -> None:
        dictionary, (forward, backward) = self._dictionary(inputs), self.file_names({})
        dictionary.save(folder / forward)
        dictionary.reversed().save(folder / backward)

    @abstractmethod
    def _dictionary(self, inputs: Inputs) -> Dictionary: ...


class SavedDictionarySpec(DictionarySpec):
    kind, version = "saved_dictionary", 1

    path: str
    encoding: str = DEFAULT_ENCODING

    def settings(self) -> dict[str, Any]:
        entries = Dictionary.load(self.path, encoding=self.encoding, counts=RowCounts()).entries()
        return {"languages": self.languages, "entries": digest_value(list(entries))}

    def _dictionary(self, inputs: Inputs) -> Dictionary:
        counts = RowCounts()
        dictionary = Dictionary.load(self.path, encoding=self.encoding, counts=counts)
        logger.info("%s: %s", self.path, counts)
        return dictionary


class FastTextSpec(Spec):
    architecture: Architecture = "skipgram"
    size: PositiveInt | None = None
    epochs: PositiveInt | None = None


class AdversarialSpec(Spec):
    epochs: PositiveInt = Adversarial.epochs
    steps: PositiveInt = Adversarial.steps
    width: PositiveInt = Adversarial.width


class InducedDictionarySpec(DictionarySpec):
    kind, version = "induced_dictionary", 1
    refers_to: ClassVar = dict.fromkeys(
        ["source", "target", "source_pairs", "target_pairs"], "corpora"
    )

    source: Names
    target: Names
    source_pairs: str | None = None
    target_pairs: str | None = None
    method: Method = "combined"
    fasttext: FastTextSpec = Field(default_factory=FastTextSpec)
    vectors: tuple[str, str] | None = None
    adversarial: Annotated[AdversarialSpec | None, BeforeValidator(switched)] = Field(
        default_factory=AdversarialSpec
    )
    min_count: PositiveInt | None = None
    max_words: PositiveInt = MAX_WORDS
    min_confidence: Share | None = None
    seed: int = 0

    def check(self, corpora: Corpora) -> None:
        for side, language in zip(("source", "target"), self.languages, strict=True):
            for key, _, name in self.references():
                if key.startswith(side) and language not in corpora[name].languages:
                    raise FaultError((key,), f"{name} has no {language}")
        if self.source_pairs and self.target_pairs:
            ones, others = (corpora[it].languages for it in (self.source_pairs, self.target_pairs))
            thirds = ({*ones} & {*others}) - set(self.languages)
            if not (len(ones) == len(others) == 2 and thirds):
                cause = "source_pairs and target_pairs must each hold their language and one third"
                raise FaultError(("source_pairs",), f"{cause}, the same for both")

    def settings(self) -> dict[str, Any]:
        try:
            content = self.vectors and digest_files(map(Path, self.vectors))
        except OSError as error:
            raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
        return super().settings() | {"vectors": content}

    def _dictionary(self, inputs: Inputs) -> Dictionary:
        source, target = (
            lines_of(language, *map(inputs.corpus, names))
            for language, names in zip(self.languages, (self.source, self.target), strict=True)
        )
        pairs = (inputs.corpus(it) for it in (self.source_pairs, self.target_pairs) if it)
        return Dictionary(self._induction().entries(source, target, *pairs))

    def _induction(self) -> Induction:
        adversarial = self.adversarial and Adversarial(**self.adversarial.model_dump())
        return Induction(
            vectors=self.vectors or FastText(**self.fasttext.model_dump()),
            adversarial=(self.method == "paper" and adversarial) or False,
            **self.model_dump(
                include={"method", "min_count", "max_words", "min_confidence", "seed"}
            ),
        )

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        given = self.model_fields_set
        if bool(self.source_pairs) != bool(self.target_pairs):
            raise InputError("source_pairs and target_pairs go together; give both, or neither")
        if self.vectors and "fasttext" in given:
            raise FaultError(("fasttext",), "learns vectors, and `vectors` brings them; keep one")
        if self.method == "paper" and self.source_pairs:
            raise FaultError(("source_pairs",), "the method `paper` has no use for them")
        if self.method != "paper" and self.adversarial and "adversarial" in given:
            raise FaultError(("adversarial",), "belongs to the method `paper`")
        self._induction()
        return self
