"""The lexicons that are phrase tables."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, PositiveInt

from hf_lowmt.corpus.rows import RowCounts
from hf_lowmt.errors import InputError, checked_seed
from hf_lowmt.files import digest_files
from hf_lowmt.lexicon.phrases import table as phrases
from hf_lowmt.lexicon.storage import locate
from hf_lowmt.recipe.entries.document import FaultError
from hf_lowmt.recipe.entries.lexicon_spec import PHRASES, LexiconSpec
from hf_lowmt.recipe.entries.methods import POOL_FILE, Corpora, Inputs
from hf_lowmt.recipe.entries.spec import Direction, Share


class PhrasesSpec(LexiconSpec):
    makes = PHRASES

    min_count: PositiveInt = phrases.DEFAULT_THRESHOLDS.min_count
    min_probability: Share = phrases.DEFAULT_THRESHOLDS.min_probability
    min_inverse_probability: Share = phrases.DEFAULT_THRESHOLDS.min_inverse_probability

    def rewritten_language(self, corpora: Corpora) -> str:
        return self.rewrites(corpora)[0]

    def learn(self, inputs: Inputs, language: str, folder: Path) -> RowCounts:
        thresholds = self.model_dump(include=set(PhrasesSpec.model_fields))
        self._table(inputs, counts=(counts := RowCounts()), **thresholds).save(folder / POOL_FILE)
        return counts

    @abstractmethod
    def _table(self, inputs: Inputs, **options: Any) -> phrases.PhraseTable: ...


class PhraseTableSpec(PhrasesSpec):
    kind, version = "phrase_table", 1
    refers_to: ClassVar = {"corpus": "corpora"}

    corpus: str
    direction: Direction | None = None
    max_length: Annotated[int, Field(ge=1, le=phrases.LONGEST_PHRASE)] = phrases.DEFAULT_MAX_LENGTH
    seed: Annotated[int, AfterValidator(checked_seed)] = 0

    def rewrites(self, corpora: Corpora) -> list[str]:
        held = corpora[self.corpus].languages
        if len(languages := list(self.direction or held)) != 2 or not set(languages) <= set(held):
            cause = f"{self.corpus} holds {', '.join(held)}; `direction` must name two of them"
            raise FaultError(("direction",), cause)
        return languages

    def _table(self, inputs: Inputs, **options: Any) -> phrases.PhraseTable:
        corpus = inputs.corpus(self.corpus)
        source, target = self.direction or corpus.column_names
        options |= self.model_dump(include={"max_length", "seed"})
        return phrases.PhraseTable.extract(corpus, source, target, **options)


class SavedPhraseTableSpec(PhrasesSpec):
    kind, version = "saved_phrase_table", 1

    path: str
    languages: Direction
    format: Literal["hf-lowmt", "moses"] = "hf-lowmt"
    min_count: PositiveInt = 1
    min_probability: Share = 0.0
    min_inverse_probability: Share = 0.0

    def settings(self) -> dict[str, Any]:
        try:
            content = digest_files([locate(self.path, f"{phrases.FORMAT}.json")])
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path}: no phrase table can be read: {error}") from error
        return super().settings() | {"path": content}

    def rewrites(self, corpora: Corpora) -> list[str]:
        return list(self.languages)

    def _table(self, inputs: Inputs, **options: Any) -> phrases.PhraseTable:
        if self.format == "moses":
            return phrases.PhraseTable.from_moses(self.path, *self.languages, **options)
        table = phrases.PhraseTable.load(self.path)
        if (table.target, table.source) == self.languages:
            raise InputError(f"{self.path} is from {table.source}; turn `languages` round")
        return table.filter(**options)
