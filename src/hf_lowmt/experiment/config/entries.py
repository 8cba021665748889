"""What the entries of an experiment have in common: they have names, and name each other."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol

from datasets import Dataset
from pydantic import AfterValidator, Field

from hf_lowmt.corpus.rows import RowCounts
from hf_lowmt.errors import InputError, unknown
from hf_lowmt.lexicon.storage import Lexicon
from hf_lowmt.settings import AS_LIST, SettingError, Settings

SECTIONS = ("corpora", "lexicons", "vocabularies", "systems")
LEXICON_FILE = "lexicon.json"
"""Of a lexicon that has no file for each language."""


class Entry(NamedTuple):
    section: str
    name: str


class Reference(NamedTuple):
    key: str
    section: str
    name: str
    lexicon: type[Lexicon] | None = None
    """What a named lexicon must be."""

    @property
    def entry(self) -> Entry:
        return Entry(self.section, self.name)


class Referring(Settings):
    refers_to: ClassVar[Mapping[str, str | type[Lexicon]]] = {}
    """The keys that name other entries, each with their section or their kind of lexicon."""

    def references(self) -> Iterator[Reference]:
        names = {field.alias or name: name for name, field in type(self).model_fields.items()}
        for key, kind in self.refers_to.items():
            named = getattr(self, names[key]) or []
            for name in [named] if isinstance(named, str) else named:
                if isinstance(kind, str):
                    yield Reference(key, kind, name)
                else:
                    yield Reference(key, "lexicons", name, kind)


class HasLanguages(Protocol):
    @property
    def languages(self) -> list[str]: ...


Corpora = Mapping[str, HasLanguages]
Texts = Mapping[str, Dataset]
"""The clean text of each corpus that an entry names."""


class Method(Referring):
    """An entry that is learned from the corpora which it names."""

    kind: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it when the output changes: it is part of the cache key."""

    def check(self, corpora: Corpora) -> None:
        """Raise a fault if the corpora that it names do not suit it."""

    def settings(self) -> dict[str, Any]:
        """What the output depends on, apart from the corpora that it names."""
        return self.model_dump(mode="json", exclude=set(self.refers_to))


class LexiconConfig(Method):
    makes: ClassVar[type[Lexicon]]

    licence: str | None = Field(None, exclude=True)
    """For cards. It is no setting, so changing it redoes nothing."""

    @abstractmethod
    def rewrites(self, corpora: Corpora) -> list[str]:
        """The languages that it can be applied to. Raises a fault if they are not there."""

    def small_languages(self, corpora: Corpora) -> list[str]:
        """Those that get a file of their own, `CODE.json`."""
        return []

    def file_names(self, corpora: Corpora) -> list[str]:
        return [f"{code}.json" for code in sorted(self.small_languages(corpora))] or [LEXICON_FILE]

    def check(self, corpora: Corpora) -> None:
        self.rewrites(corpora)

    @abstractmethod
    def learn(self, texts: Texts, language: str, folder: Path) -> RowCounts | None:
        """Write its files for the first language that it `rewrites`. May tell what it dropped."""


def chosen(given: Any, kinds: Collection[str], what: str) -> tuple[str, Any]:
    """The kind and the settings, from `{KIND: settings}` or a bare `KIND`."""
    given = {given: None} if isinstance(given, str) else given
    if not isinstance(given, dict) or len(given) != 1:
        raise InputError(f"expected one {what}, as KIND: {{...}}; accepted: {', '.join(kinds)}")
    [(kind, settings)] = given.items()
    if kind not in kinds:
        raise SettingError((kind,), unknown(what, kind, kinds))
    return kind, {} if settings is None else settings


def switched(given: Any) -> Any:
    """`true` takes the default settings, and `false` is none."""
    return ({} if given else None) if isinstance(given, bool) else given


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.=+-]{0,59}", name):
        raise InputError(
            f"{name!r} cannot name a file; accepted: up to 60 letters, digits and _ . = + -"
        )
    return name


Name = Annotated[str, AfterValidator(_check_name)]
Names = Annotated[list[str], AS_LIST, Field(min_length=1)]
OptionalNames = Annotated[list[str], AS_LIST, Field(default_factory=list)]
