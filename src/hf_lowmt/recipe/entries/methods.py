"""What the lexicons, vocabularies and augmentations of recipes have in common."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Protocol

from datasets import Dataset

from hf_lowmt.recipe.entries.spec import Spec

POOL_FILE = "lexicon.json"


class Corpus(Protocol):
    @property
    def languages(self) -> list[str]: ...


Corpora = Mapping[str, Corpus]


class Inputs(Protocol):
    """The entries that a method's `refers_to` names."""

    def corpus(self, name: str) -> Dataset: ...
    def lexicon_files(self, name: str) -> list[Path]: ...


class Method(Spec):
    kind: ClassVar[str]
    version: ClassVar[int]
    """Raise it when the output changes: it is part of the cache key."""

    def check(self, corpora: Corpora) -> None:
        """Raise a fault if the corpora that it names do not suit it."""

    def settings(self) -> dict[str, Any]:
        """What the output depends on, apart from the entries that it refers to."""
        return self.model_dump(mode="json", exclude=set(self.refers_to))
