"""What every entry of `lexicons` can tell and do."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from hf_lowmt.corpus.rows import RowCounts
from hf_lowmt.recipe.entries.methods import POOL_FILE, Corpora, Inputs, Method

POOL, SPELLING, DICTIONARY = "candidate pool", "spelling model", "dictionary"
PHRASES = "phrase table"
WANTED_BY_KEY = {
    "table": PHRASES,
    "pool": POOL,
    "spelling": SPELLING,
    "to_high": SPELLING,
    "dictionary": DICTIONARY,
    "dictionaries": DICTIONARY,
}


class LexiconSpec(Method):
    makes: ClassVar[str]

    licence: str | None = Field(None, exclude=True)
    """For cards. It is no setting, so changing it redoes nothing."""

    @abstractmethod
    def rewritten_language(self, corpora: Corpora) -> str:
        """The language whose text this lexicon applies to. Raises a fault if it is not there."""

    def small_languages(self, corpora: Corpora) -> list[str]:
        """Those that get a file of their own, `CODE.json`."""
        return []

    def rewrites(self, corpora: Corpora) -> list[str]:
        """All languages that it can be applied to."""
        return [self.rewritten_language(corpora)]

    def file_names(self, corpora: Corpora) -> list[str]:
        return [f"{code}.json" for code in sorted(self.small_languages(corpora))] or [POOL_FILE]

    def check(self, corpora: Corpora) -> None:
        self.rewritten_language(corpora)

    @abstractmethod
    def learn(self, inputs: Inputs, language: str, folder: Path) -> RowCounts | None:
        """May return where its entries went."""
