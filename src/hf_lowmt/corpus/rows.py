"""The stream of rows that readers and cleaning steps share, and the count of what they drop."""

import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar
from uuid import uuid4

import pyarrow as pa
from datasets import Dataset

from hf_lowmt.errors import InputError
from hf_lowmt.text.languages import check_codes

logger = logging.getLogger(__name__)

T = TypeVar("T")
Row = tuple[str, ...]
Rules = Mapping[str, Callable[[Row], bool]]
"""Reasons to drop a row, each with its test. The first that applies is counted."""

CHUNK_ROWS = 10_000


@dataclass
class RowCounts:
    """Where rows went. Hand one instance to successive steps to account for them all."""

    kept: int = 0
    dropped: Counter[str] = field(default_factory=Counter)

    @property
    def read(self) -> int:
        return self.kept + self.dropped.total()

    @classmethod
    def from_dict(cls, counts: Mapping[str, Any]) -> Self:
        return cls(counts["kept"], Counter(counts["dropped"]))

    def drop(self, reason: str, rows: int) -> None:
        """Take back rows that were counted as kept."""
        self.kept -= rows
        self.dropped += Counter({reason: rows})

    def as_dict(self) -> dict[str, object]:
        return {"read": self.read, "kept": self.kept, "dropped": dict(self.dropped)}

    def __str__(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.dropped.items())
        return f"{self.read:,} read, {self.kept:,} kept, dropped: {reasons or 'none'}"


def keep_rows(
    rows: Iterable[T], rules: Mapping[str, Callable[[T], bool]], counts: RowCounts
) -> Iterator[T]:
    counts.kept = 0
    for row in rows:
        for reason, applies in rules.items():
            if applies(row):
                counts.dropped[reason] += 1
                break
        else:
            counts.kept += 1
            yield row


def rewrite_side(rows: Iterable[Row], side: int, rewrite: Callable[[str], str]) -> Iterator[Row]:
    return ((*row[:side], rewrite(row[side]), *row[side + 1 :]) for row in rows)


def check_is_dataset(corpus: object) -> None:
    if not isinstance(corpus, Dataset):
        raise InputError(f"a corpus is one datasets.Dataset, not a {type(corpus).__name__}")


def languages_of(corpus: Dataset) -> list[str]:
    """Any other column, such as an id or a domain, would be judged as if it were a sentence."""
    check_is_dataset(corpus)
    try:
        return check_codes(corpus.column_names)
    except InputError as error:
        raise InputError(f"every column of a corpus is a language, but {error}") from None


def rows_of(corpus: Dataset, columns: Sequence[str] | None = None) -> Iterator[Row]:
    """The rows of a corpus, with a missing cell as an empty string."""
    columns = columns or languages_of(corpus)
    for name in columns:
        if getattr(corpus.features[name], "dtype", None) not in ("string", "large_string", "null"):
            raise InputError(f"column {name!r} holds {corpus.features[name]}, not sentences")
    for chunk in corpus.select_columns(list(columns)).with_format(None).iter(CHUNK_ROWS):
        yield from zip(*([cell or "" for cell in chunk[name]] for name in columns), strict=True)


def lines_of(language: str, *corpora: Dataset) -> Iterator[str]:
    return (line for corpus in corpora for (line,) in rows_of(corpus, [language]))


def write_rows(rows: Iterable[Row], languages: Sequence[str], path: Path) -> Dataset:
    """Stream rows into an Arrow file and map it. Equal rows give an equal file."""
    schema = pa.schema(dict.fromkeys(languages, pa.string()))
    remaining = iter(rows)
    with pa.ipc.new_stream(str(path), schema) as writer:
        while chunk := list(islice(remaining, CHUNK_ROWS)):
            writer.write_batch(pa.record_batch(list(zip(*chunk, strict=True)), schema=schema))
    return Dataset.from_file(str(path))


def build_corpus(
    rows: Iterable[Row], languages: Sequence[str], rules: Rules, counts: RowCounts | None
) -> Dataset:
    """The rows that pass, mapped from a temporary file. Without `counts`, drops are logged."""
    tally = RowCounts() if counts is None else counts
    corpus = write_rows(keep_rows(rows, rules, tally), languages, scratch_file(".arrow"))
    if counts is None and tally.dropped:
        logger.warning("%s: %s", "-".join(languages), tally)
    return corpus


def scratch_file(suffix: str) -> Path:
    """A new name in a folder that goes when the process ends."""
    return Path(_scratch_folder().name, uuid4().hex + suffix)


@cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="hf-lowmt-", ignore_cleanup_errors=True)
