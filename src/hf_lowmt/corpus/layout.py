"""Where a sheet has its header, and under it the languages."""

from collections.abc import Sequence
from typing import NamedTuple

from hf_lowmt.corpus.columns import (
    Cells,
    Column,
    candidates,
    is_clear,
    listing,
    undecided,
    values_at,
)
from hf_lowmt.corpus.formats import NumberedCells
from hf_lowmt.errors import InputError
from hf_lowmt.text.headers import is_filler, is_header

MAX_ROWS_ABOVE_HEADER = 20


class Layout(NamedTuple):
    found: list[list[int]]
    """For each language, the columns that fit."""
    header_at: int | None = None
    """Among the first rows."""


def layout_of(head: Sequence[NumberedCells], columns: Sequence[Column]) -> Layout | None:
    """By the first row that names every language, or by the columns' numbers."""
    rows = [cells for _, cells in head]
    # pandas heads its columns 0 and 1.
    has_zero = any(column.number == 0 for column in columns)
    numbers = [None if has_zero else column.number for column in columns]
    if None not in numbers:
        return _by_numbers(rows, columns)
    for at, cells in enumerate(rows[: MAX_ROWS_ABOVE_HEADER + 1]):
        found = [
            _headed(column, at, rows) if number is None else [number - 1] * (number <= len(cells))
            for column, number in zip(columns, numbers, strict=True)
        ]
        if all(found) and (is_clear(found) or sum(map(bool, cells)) >= len(columns)):
            return None if _has_second_header(found, rows[at + 1 : at + 2]) else Layout(found, at)
    return None


def header_width(head: Sequence[NumberedCells], columns: Sequence[Column]) -> int:
    layout = layout_of(head, columns)
    return 0 if layout is None or layout.header_at is None else len(head[layout.header_at][1])


def no_header(
    file: object, heads: dict[str, list[NumberedCells]], columns: Sequence[Column]
) -> InputError:
    shown, best = [], list[list[int]]([] for _ in columns)
    for name, head in heads.items():
        rows = [cells for _, cells in head]
        tried = [
            ([_headed(column, at, rows) for column in columns], at)
            for at in range(len(rows[: MAX_ROWS_ABOVE_HEADER + 1]))
        ]
        found, at = max(
            tried, key=lambda match: (sum(map(bool, match[0])), sum(map(bool, rows[match[1]])))
        )
        best = max(best, found, key=lambda match: sum(map(bool, match)))
        shown += [f"sheet {name!r}:"] * bool(name) + [listing(rows[at], rows[at + 1 :])]
    if is_clear(best):
        return InputError(
            f"{file}: the sheet is hidden (choose it with --sheet), or a second header follows the "
            "first (name the columns as CODE=NUMBER). The columns are:\n" + "\n".join(shown)
        )
    return undecided(file, columns, best, "\n".join(shown))


def _by_numbers(rows: Sequence[Cells], columns: Sequence[Column]) -> Layout | None:
    """The header is a row that names all languages, or the first full one if it reads like one."""
    places = [(column.number or 0) - 1 for column in columns]
    if max(places) >= max(map(len, rows), default=0):
        return None
    full = [
        (at, [(cells[place], column.code) for place, column in zip(places, columns, strict=True)])
        for at, cells in enumerate(rows[: MAX_ROWS_ABOVE_HEADER + 1])
        if all(place < len(cells) and cells[place] for place in places)
    ]
    headers = [at for at, cells in full[:1] if _is_first_header(cells)]
    if len(columns) > 1:
        headers += [at for at, cells in full if all(is_header(*cell) and cell[1] for cell in cells)]
    return Layout([[place] for place in places], max(headers[:2], default=None))


def _is_first_header(cells: list[tuple[str, str]]) -> bool:
    # Short codes are also words, and so is "source".
    is_named = any(len(cell) > 3 and is_header(cell, code) for cell, code in cells)
    return is_named or all(is_header(cell, code) or is_filler(cell) for cell, code in cells)


def _has_second_header(found: list[list[int]], below: Sequence[Cells]) -> bool:
    """As with `Word` and `Sentence` under each language."""
    cells = [cell for places in found for cell in values_at(places[0], below)]
    return len(cells) == len(found) > 1 and all(
        is_filler(cell) or cell.lower() == "id" for cell in cells
    )


def _headed(column: Column, at: int, rows: Sequence[Cells]) -> list[int]:
    """Where row `at` has its header. A column that gives each row's language has it as a value."""
    found = (
        (place, values_at(place, rows)) for place in candidates(column, rows[at], rows[at + 1 :])
    )
    return [
        place for place, cells in found if cells.count(rows[at][place]) <= max(2, len(cells) / 3)
    ]
