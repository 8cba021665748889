"""One module a kind of file. Each gives cells as text, and knows nothing of languages."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

NumberedCells = tuple[int, list[str]]
Records = Iterator[tuple[int, dict[str, str | None]]]
"""Rows that name their own cells, each with its number. None is a value that is no text."""


class Sheet(NamedTuple):
    rows: Iterator[NumberedCells]
    """Trimmed, and without the empty ones."""
    name: str = ""
    is_hidden: bool = False


def without_empty(rows: Iterable[NumberedCells]) -> Iterator[NumberedCells]:
    trimmed = ((number, list(map(str.strip, cells))) for number, cells in rows)
    return (row for row in trimmed if any(row[1]))
