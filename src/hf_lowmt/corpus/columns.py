"""Which column of a table holds which language."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hf_lowmt.errors import InputError
from hf_lowmt.text.headers import may_head_numbers, names_its_kind, names_language
from hf_lowmt.text.languages import check_codes, written_in
from hf_lowmt.text.words import fold

Languages = Iterable[str] | Mapping[str, str | int | None]
"""Codes, or for each code the header or the number of its column."""
Cells = Sequence[str]

_MOST_LISTED, _SAMPLE_LENGTH = 50, 50


class Column(NamedTuple):
    code: str
    """Empty where the language is not known."""
    header: str | None = None

    @property
    def number(self) -> int | None:
        return int(self.header) if self.header and self.header.isdecimal() else None

    def __str__(self) -> str:
        return "=".join(filter(None, self))


def columns_of(languages: Languages) -> list[Column]:
    named = languages if isinstance(languages, Mapping) else {}
    return [
        Column(code, None if named.get(code) is None else str(named[code]).strip())
        for code in check_codes(languages)
    ]


def candidates(column: Column, headers: Cells, rows: Sequence[Cells]) -> list[int]:
    """The places of the headers that fit. `rows` settle what the headers leave open."""
    if column.header is not None:
        exact = [at for at, heading in enumerate(headers) if heading == column.header]
        return exact or [
            at for at, heading in enumerate(headers) if _is_spelling_of(heading, column.header)
        ]
    if not column.code:
        return []
    found = [
        at
        for at, heading in enumerate(headers)
        if names_language(heading, column.code)
        and not (
            may_head_numbers(heading)
            and _mostly(_is_label(cell, heading) for cell in values_at(at, rows))
        )
    ]
    if len(found) > 1:
        is_written_so = written_in(column.code)
        fitting = [at for at in found if _may_be(map(is_written_so, values_at(at, rows)))]
        return fitting or found
    return found or [
        at for at, heading in enumerate(headers) if names_its_kind(heading, column.code)
    ]


def is_clear(found: Sequence[list[int]]) -> bool:
    """Whether each language has one candidate, and no two share it."""
    return len({places[0] for places in found if len(places) == 1}) == len(found)


def values_at(at: int, rows: Sequence[Cells]) -> list[str]:
    return [row[at] for row in rows if at < len(row) and row[at]]


def listing(headers: Cells, rows: Sequence[Cells]) -> str:
    """A line for each column that holds anything: its number, its header and a sample."""
    lines = []
    for at in range(max(map(len, [headers, *rows]))):
        shown = [*values_at(at, [headers]), *values_at(at, rows)[:1]]
        if shown:
            lines.append(f"  {at + 1}. " + ", then ".join(map(_shortened, shown)))
    more = [f"  and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "\n".join(lines[:_MOST_LISTED] + more) or "  none that holds text"


def undecided(
    place: object, columns: Sequence[Column], found: Sequence[list[int]], shown: str
) -> InputError:
    """Why `found` does not give each language one column of its own."""
    column, places = next(
        ((column, at) for column, at in zip(columns, found, strict=True) if len(at) != 1),
        (columns[-1], found[-1]),
    )
    if len(places) == 1:
        cause = "two languages would be read from one column"
    elif places:
        cause = f"{column} can be column {' or '.join(str(at + 1) for at in places)}"
    elif column.header is not None:
        cause = f"there is no column {column.header!r}"
    else:
        cause = f"cannot tell which column holds {column.code or 'the text'}"
    advice = "FILE#HEADER or FILE#NUMBER"
    if column.code:
        advice = (
            f"{column.code}=HEADER or {column.code}=NUMBER (a mapping in Python, `columns` in a "
            "recipe, FILE#HEADER where a command takes no code)"
        )
    return InputError(f"{place}: {cause}. Name it as {advice}. The columns are:\n{shown}")


def _is_spelling_of(header: str, named: str) -> bool:
    return fold(named).split() in (fold(header).split(), fold(header).rpartition(".")[2].split())


def _is_label(cell: str, header: str) -> bool:
    """Only under a code in lower case can single words be text."""
    return any(map(str.isdigit, cell)) or not (" " in cell or header.islower())


def _mostly(answers: Iterable[bool]) -> bool:
    return sum(1 if answer else -1 for answer in answers) > 0


def _may_be(answers: Iterable[bool]) -> bool:
    return not _mostly(not answer for answer in answers)


def _shortened(text: str) -> str:
    return repr(text[:_SAMPLE_LENGTH] + "…" * (len(text) > _SAMPLE_LENGTH))
