"""From the cells of sheets to rows of sentences: the header, wherever it is, and what is below."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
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
from hf_lowmt.corpus.formats import NumberedCells, Sheet
from hf_lowmt.corpus.rows import Heading, Placed
from hf_lowmt.errors import InputError, unknown
from hf_lowmt.text.headers import is_header

logger = logging.getLogger(__name__)

MAX_ROWS_ABOVE_HEADER = 20
_ROWS_LOOKED_AT = 200


class Layout(NamedTuple):
    found: list[list[int]]
    """For each language, the columns that fit."""
    header_at: int | None = None
    """Among the first rows."""


def layout_of(head: Sequence[NumberedCells], columns: Sequence[Column]) -> Layout | None:
    """By the first row that names every language, or by the columns' numbers."""
    rows = [cells for _, cells in head]
    # pandas heads its columns 0 and 1.
    are_headers = bool(rows) and all(it.header in rows[0] for it in columns)
    numbers = [None if are_headers else it.number for it in columns]
    if None not in numbers:
        return _by_numbers(rows, columns)
    for at, cells in enumerate(rows[: MAX_ROWS_ABOVE_HEADER + 1]):
        found = [
            _headed(column, at, rows)
            if number is None
            else [number - 1] * (0 < number <= len(cells))
            for column, number in zip(columns, numbers, strict=True)
        ]
        if all(found) and (is_clear(found) or sum(map(bool, cells)) >= len(columns)):
            return Layout(found, at)
    return None


def header_width(head: Sequence[NumberedCells], columns: Sequence[Column]) -> int:
    layout = layout_of(head, columns)
    return 0 if layout is None or layout.header_at is None else len(head[layout.header_at][1])


def workbook_rows(
    sheets: Iterable[Sheet], columns: Sequence[Column], file: object, only: str | None
) -> Iterator[Placed]:
    """Of every visible sheet that has the columns, or of the one named."""
    names, read, passed = list[str](), list[str](), dict[str, list[NumberedCells]]()
    for sheet in sheets:
        names.append(sheet.name)
        if only is not None and sheet.name.strip().casefold() != only.strip().casefold():
            continue
        if not (head := list(islice(sheet.rows, _ROWS_LOOKED_AT))):
            continue
        layout = layout_of(head, columns)
        if layout is None or (sheet.is_hidden and only is None):
            passed[sheet.name] = head
            continue
        if read and layout.header_at is None:
            raise InputError(
                f"{file}: column numbers fit both sheet {read[0]!r} and {sheet.name!r}; name the "
                "columns by their headers, or choose with --sheet (`sheet` in Python and recipes)"
            )
        read.append(sheet.name)
        label = f"sheet {sheet.name!r}, "
        rows = chain(head, sheet.rows)
        yield from _rows_under(layout, head, rows, columns, f"{file}, {label[:-2]}", f"{label}row")
    if read:
        for name in passed:
            logger.warning("%s: sheet %r is not read: it is hidden or lacks a column", file, name)
    elif passed:
        raise _no_header(file, passed, columns)
    elif only is not None:
        raise InputError(f"{file}: {unknown('sheet with text', only, names)}")


def text_table_rows(
    rows: Iterator[NumberedCells], columns: Sequence[Column], file: object, *, is_ordered: bool
) -> Iterator[Placed]:
    """`is_ordered`: without a header, the columns are the languages in their order."""
    if not (head := list(islice(rows, _ROWS_LOOKED_AT))):
        return
    layout, width = layout_of(head, columns), None
    if layout is None and is_ordered and len(columns) > 1 and not any(it.header for it in columns):
        layout, width = Layout([[at] for at in range(len(columns))]), len(columns)
    if layout is None:
        raise _no_header(file, {"": head}, columns)
    if width is None:
        widths = [len(cells) for _, cells in head]
        is_headed = layout.header_at is not None
        width = (
            widths[layout.header_at or 0] if is_headed else max(sorted(widths), key=widths.count)
        )
    checked = _no_wider(chain(head, rows), width, head[layout.header_at or 0][0], file)
    yield from _rows_under(layout, head, checked, columns, file, "line")


def _by_numbers(rows: Sequence[Cells], columns: Sequence[Column]) -> Layout | None:
    """The first row that fills the columns is a header if it reads like one."""
    places = [(it.number or 0) - 1 for it in columns]
    for at, cells in enumerate(rows):
        if all(0 <= place < len(cells) and cells[place] for place in places):
            named = [
                cell
                for place, column in zip(places, columns, strict=True)
                if is_header(cell := cells[place], column.code)
            ]
            # Short codes are also words.
            is_headed = len(named) == len(places) or any(len(cell) > 3 for cell in named)
            return Layout([[place] for place in places], at if is_headed else None)
    return None


def _headed(column: Column, at: int, rows: Sequence[Cells]) -> list[int]:
    """Where row `at` has its header. A column that gives each row's language has it as a value."""
    found = ((it, values_at(it, rows)) for it in candidates(column, rows[at], rows[at + 1 :]))
    return [it for it, cells in found if cells.count(rows[at][it]) <= max(2, len(cells) / 3)]


def _no_wider(
    rows: Iterator[NumberedCells], width: int, start: int, file: object
) -> Iterator[NumberedCells]:
    """A separator that is part of a sentence would move its end into the next column."""
    for number, cells in rows:
        if len(cells) > width and number > start and any(cells[width:]):
            later = (str(it) for it, cells in rows if any(cells[width:]))
            also = f" So have lines {more}." if (more := ", ".join(islice(later, 20))) else ""
            raise InputError(
                f"{file}, line {number}: {len(cells)} cells, where the table has {width} columns."
                f"{also} Put a cell that holds the separator in double quotes, or take it out"
            )
        yield number, cells


def _rows_under(
    layout: Layout,
    head: Sequence[NumberedCells],
    rows: Iterable[NumberedCells],
    columns: Sequence[Column],
    where: object,
    unit: str,
) -> Iterator[Placed]:
    start, header = (0, []) if layout.header_at is None else head[layout.header_at]
    if not is_clear(layout.found):
        below = [cells for number, cells in head if number > start]
        raise undecided(where, columns, layout.found, listing(header, below))
    places = [it[0] for it in layout.found]
    names, needed = [header[at] for at in places] if header else [], max(places) + 1
    for at, column in zip(places, columns, strict=True):
        named = f" ({header[at]!r})" if header else ""
        logger.info("%s: %s is column %d%s", where, column.code or "the text", at + 1, named)
    for number, cells in rows:
        cells += [""] * (needed - len(cells))
        row = tuple([cells[at] for at in places])
        if number <= start:
            if number < start and all(row):
                yield (unit, number), Heading(row)
        elif cells == header or (len(names) > 1 and all(name in cells for name in names)):
            # Tables that were pasted together may differ in the order of their columns.
            if cells != header:
                places = [cells.index(name) for name in names]
                needed = max(places) + 1
            yield (unit, number), Heading(names)
        else:
            yield (unit, number), row


def _no_header(
    file: object, heads: dict[str, list[NumberedCells]], columns: Sequence[Column]
) -> InputError:
    shown, best = [], list[list[int]]([] for _ in columns)
    for name, head in heads.items():
        rows = [cells for _, cells in head]
        tried = [
            ([_headed(it, at, rows) for it in columns], at)
            for at in range(len(rows[: MAX_ROWS_ABOVE_HEADER + 1]))
        ]
        found, at = max(tried, key=lambda it: (sum(map(bool, it[0])), sum(map(bool, rows[it[1]]))))
        best = max(best, found, key=lambda it: sum(map(bool, it)))
        shown += [f"sheet {name!r}:"] * bool(name) + [listing(rows[at], rows[at + 1 :])]
    if is_clear(best):
        return InputError(f"{file}: only a hidden sheet has the columns; choose it with --sheet")
    return undecided(file, columns, best, "\n".join(shown))
