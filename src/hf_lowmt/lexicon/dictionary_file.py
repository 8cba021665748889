"""A dictionary as a table that a speaker can edit in a spreadsheet."""

import csv
import gzip
import io
import logging
import re
from collections.abc import Iterable, Iterator
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from hf_lowmt.corpus.formats import NumberedCells
from hf_lowmt.corpus.formats.workbook import WORKBOOK_SUFFIXES, sheets_of
from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.corpus.packing import files_in, only_file
from hf_lowmt.corpus.rows import RowCounts
from hf_lowmt.errors import InputError
from hf_lowmt.files import write_bytes
from hf_lowmt.text.languages import names_a_language
from hf_lowmt.text.markup import cell_text, text_of_cell

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
_FIRST_LINE = re.compile(r"\W*hf-lowmt dictionary version (\d+)\W*")
_COLUMNS = ("word", "translation", "confidence")
# The place in an entry of the column under each heading.
_HEADINGS = {
    **dict.fromkeys(["word", "source", "src", "term", "headword"], 0),
    **dict.fromkeys(["translation", "target", "tgt", "meaning", "gloss"], 1),
}
_CONFIDENCE_HEADINGS = ("confidence", "probability", "score", "weight")
_SEPARATORS = ("\t", ";", ",", " ")
_NOT_TEXT = (*WORKBOOK_SUFFIXES, ".json", ".jsonl", ".parquet", ".zip")
_ACCEPTED = (
    "accepted: a word, its translation and optionally a confidence on each line, separated by "
    "tabs, semicolons or commas; give each further translation a line of its own"
)


class Entry(NamedTuple):
    word: str
    translation: str
    confidence: float = 1.0


def check_name(file: Path) -> None:
    if file.suffix.lower() in _NOT_TEXT:
        raise InputError(f"{file}: save it as TSV or CSV; {_ACCEPTED}")


def write_entries(file: Path, entries: Iterable[Entry]) -> None:
    check_name(file)
    text = io.StringIO()
    rows = csv.writer(text, delimiter="\t", lineterminator="\n")
    rows.writerows([[f"# hf-lowmt dictionary version {FORMAT_VERSION}"], _COLUMNS])
    for *cells, confidence in entries:
        rows.writerow([*map(cell_text, map(str, cells)), confidence])
    content = text.getvalue().encode()
    write_bytes(file, gzip.compress(content, mtime=0) if file.suffix.lower() == ".gz" else content)


def read_entries(file: Path, encoding: str, counts: RowCounts | None) -> list[Entry]:
    """Drops lines as `heading`, `blank`, `untranslated` or `duplicate`."""
    tally = RowCounts() if counts is None else counts
    rows = _rows_of(file, encoding)
    is_ours = _has_known_version(file, " ".join(rows[0][1]) if rows else "")
    entries: dict[Entry, None] = {}
    is_above_entries, columns, width = True, list[int](), 0
    for number, cells in rows:
        if columns and len(cells) > 1:
            if any(cells[width:]):
                raise InputError(f"{file}, line {number}: more cells than headings; {_ACCEPTED}")
            cells = [cells[at] if at < len(cells) else "" for at in columns]
        filled = sum(map(bool, cells))
        if not filled:
            reason = "blank"
        elif is_above_entries and (filled == 1 or (columns := _columns_under(cells))):
            reason, is_above_entries = "heading", filled == 1
            if columns and all(len(cells[at]) < 4 for at in columns[:2]):
                logger.warning("%s, line %d: %s is read as language codes", file, number, cells)
            width = max(at for at, cell in enumerate(cells, 1) if cell)
        elif (len(cells) > 1 and not all(cells[:2]) and filled < 3) or _is_one_word(cells):
            reason = "untranslated"
        else:
            is_above_entries = False
            entry = _entry(
                list(map(text_of_cell, cells)) if is_ours else cells, f"{file}, line {number}"
            )
            reason = "duplicate" if entry in entries else ""
            entries[entry] = None
        tally.dropped.update([reason] if reason else [])
    tally.kept = len(entries)
    if not (entries or is_ours):
        raise InputError(f"{file}: the dictionary is empty ({tally}); {_ACCEPTED}")
    if counts is None and tally.dropped["untranslated"]:
        logger.warning("%s: %s", file, tally)
    return list(entries)


def _rows_of(path: Path, encoding: str) -> list[NumberedCells]:
    file = only_file(files_in(path))
    if file.suffix in WORKBOOK_SUFFIXES:
        sheets = {sheet.name: rows for sheet in sheets_of(file) if (rows := list(sheet.rows))}
        # A sheet of notes has one column.
        wide = {
            name: rows
            for name, rows in sheets.items()
            if any(sum(map(bool, row)) > 1 for _, row in rows)
        }
        if len(sheets := wide or sheets) > 1:
            raise InputError(f"{file}: has tables on the sheets {', '.join(sheets)}; keep one")
        return [
            (number, [" ".join(cell.split()) for cell in cells])
            for rows in sheets.values()
            for number, cells in rows
        ]
    check_name(Path(str(file)))
    lines = list(file_lines(file, encoding, strip=" \r\n"))
    separator = _separator_of([line for line in lines if not _FIRST_LINE.fullmatch(line)])
    return list(enumerate(_split(lines, separator, path), 1))


def _has_known_version(file: Path, first_line: str) -> bool:
    stated = _FIRST_LINE.fullmatch(first_line)
    if stated and int(stated[1]) != FORMAT_VERSION:
        raise InputError(
            f"{file}: dictionary format version {stated[1]}, but this hf-lowmt reads version "
            f"{FORMAT_VERSION}; upgrade hf-lowmt"
        )
    return bool(stated)


def _separator_of(lines: list[str]) -> str:
    """The first that is in at least half of the lines. MUSE's files have only spaces."""
    filled = [line for line in lines if line.strip()]
    shares = {separator: sum(separator in line for line in filled) for separator in _SEPARATORS}
    return next(
        (separator for separator in _SEPARATORS if 2 * shares[separator] >= len(filled)), "\t"
    )


def _split(lines: list[str], separator: str, file: Path) -> Iterator[list[str]]:
    """Line by line, so that a stray quote cannot swallow the lines after it."""
    for number, line in enumerate(lines, 1):
        try:
            [cells] = csv.reader([line], delimiter=separator, strict=True, skipinitialspace=True)
        except csv.Error:
            if line.count('"') % 2 and any(
                later.count('"') % 2 for later in lines[number : number + 5]
            ):
                raise InputError(
                    f"{file}, line {number}: a cell in quotes runs on over several lines; take "
                    "out its line breaks, or the stray quote"
                ) from None
            cells = line.split(separator)
        yield [" ".join(cell.split()) for cell in cells]


def _columns_under(cells: list[str]) -> list[int]:
    """Where the word, the translation and any confidence are, if these cells are headings."""
    names = [cell.lower() for cell in cells]
    sides = [
        at for at, cell in enumerate(cells) if names[at] in _HEADINGS or names_a_language(cell)
    ]
    if len(sides) != 2 or names[sides[0]] == names[sides[1]]:
        return []
    if [_HEADINGS.get(names[at]) for at in sides] == [1, 0]:
        sides.reverse()
    return sides + [at for at, name in enumerate(names) if name in _CONFIDENCE_HEADINGS][:1]


def _is_one_word(cells: list[str]) -> bool:
    return len(cells) == 1 and not re.search(r"[ ,;]", cells[0])


def _entry(cells: list[str], place: str) -> Entry:
    word, translation, third, *others = [*cells, "", ""]
    try:
        confidence = float(third.replace(",", ".") or 1)
    except ValueError:
        confidence = -1
    if not (word and translation and isfinite(confidence) and confidence >= 0) or any(others):
        raise InputError(f"{place}: cannot tell what {cells} says; {_ACCEPTED}")
    return Entry(word, translation, confidence)
