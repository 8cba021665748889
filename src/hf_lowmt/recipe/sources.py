"""The entries of `corpora` and `tests`: where text comes from."""

from collections.abc import Iterator
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from hf_lowmt.corpus import cleaning
from hf_lowmt.corpus.hub import commit_of, hub_rows
from hf_lowmt.corpus.lines import DEFAULT_ENCODING, files_at
from hf_lowmt.corpus.reading import file_rows
from hf_lowmt.corpus.rows import Row, RowCounts
from hf_lowmt.errors import InputError
from hf_lowmt.files import digest_files
from hf_lowmt.recipe.document import FaultError
from hf_lowmt.recipe.spec import AS_LIST, Direction, Language, Spec
from hf_lowmt.text.languages import check_codes

_HUB_KEYS = {"config", "split", "revision", "columns"}


class Source(Spec):
    path: str | None = None
    files: Annotated[list[str], AS_LIST] | None = None
    encoding: str = DEFAULT_ENCODING
    hub: str | None = None
    config: str | None = None
    split: str = "train"
    revision: str | None = None
    columns: dict[Language, str] = Field(default_factory=dict)

    @property
    def codes(self) -> list[str]:
        raise NotImplementedError

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(map(bool, [self.path, self.files, self.hub])) != 1:
            raise InputError("say where the text is with exactly one of: path, files, hub")
        for key in sorted(self.model_fields_set & ({"encoding"} if self.hub else _HUB_KEYS)):
            raise FaultError((key,), f"applies only {'to files' if self.hub else 'with `hub`'}")
        for code in self.columns.keys() - self.codes:
            raise FaultError(("columns", code), f"accepted: {', '.join(self.codes)}")
        return self

    def local_files(self) -> list[Path]:
        if self.path:
            return files_at(_at_home(self.path), self.codes)
        paths = [_at_home(file) for file in self.files or []]
        for path in paths:
            if not path.is_file():
                raise InputError(f"the file {path} does not exist (looked in {Path.cwd()})")
        return paths

    def content_id(self) -> str:
        """Changes when the text does, wherever it is kept, and needs no download."""
        return commit_of(self.hub, self.revision) if self.hub else digest_files(self.local_files())

    def reading_settings(self) -> dict[str, object]:
        keys = {"encoding", "hub", "config", "split", "columns"}
        return {"languages": self.codes, **self.model_dump(include=keys)}

    def rows(self, content_id: str) -> Iterator[Row]:
        if self.hub:
            columns = {code: self.columns.get(code) for code in self.codes}
            return hub_rows(self.hub, columns, self.config, self.split, content_id)
        return file_rows(self.local_files(), self.codes, self.encoding)

    def empty(self, counts: RowCounts) -> InputError:
        origin = self.hub or ", ".join(map(str, self.local_files()))
        return InputError(
            f"{origin}: the corpus is empty ({counts}); it needs rows with text on every side, "
            "and training text must differ from the validation and test sets"
        )


def _at_home(path: str) -> Path:
    return Path(expanduser(path))  # noqa: PTH111 (Path's method raises for an unknown user)


class Cleaning(Spec):
    max_characters: PositiveInt = cleaning.MAX_CHARACTERS
    max_ratio: Annotated[float, Field(ge=1)] = cleaning.MAX_RATIO
    drop_identical: bool = True
    drop_duplicates: bool = True


class CorpusSpec(Source):
    languages: Annotated[list[Language], AS_LIST, AfterValidator(check_codes)]
    clean: Cleaning = Field(default_factory=Cleaning)

    @property
    def codes(self) -> list[str]:
        return self.languages


class TestSpec(Source):
    direction: Direction

    @property
    def codes(self) -> list[str]:
        return list(self.direction)
