"""A dictionary as a table that a speaker can edit in a spreadsheet."""

import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.corpus.rows import RowCounts
from hf_lowmt.errors import InputError
from hf_lowmt.files import write_text
from hf_lowmt.text.languages import names_a_language

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
_FIRST_LINE = re.compile(r"\W*hf-lowmt dictionary version (\d+)\W*")
_COLUMNS = ("word", "translation", "confidence")
_HEADINGS = {*_COLUMNS, "source", "target", "src", "tgt", "term", "headword", "meaning", "gloss"}
_SEPARATORS = ("\t", ";", ",", " ")
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".parquet", ".zip")
# A spreadsheet would run such a cell as a formula. An apostrophe before it keeps it text.
_FORMULA = re.compile(r"'*[=+\-@]")
_ACCEPTED = (
    "accepted: a word, its translation and optionally a confidence on each line, separated by "
    "tabs, semicolons or commas; give each further translation a line of its own"
)


class Entry(NamedTuple):
    word: str
    translation: str
    confidence: float = 1.0


def write_entries(file: Path, entries: Iterable[Entry]) -> None:
    text = io.StringIO()
    rows = csv.writer(text, delimiter="\t", lineterminator="\n")
    rows.writerows([[f"# hf-lowmt dictionary version {FORMAT_VERSION}"], _COLUMNS])
    for *cells, confidence in entries:
        rows.writerow([*(f"'{it}" if _FORMULA.match(str(it)) else it for it in cells), confidence])
    write_text(file, text.getvalue())


def read_entries(file: Path, encoding: str, counts: RowCounts | None) -> list[Entry]:
    """Drops lines as `heading`, `blank`, `untranslated` or `duplicate`; logs the last two."""
    if file.suffix.lower() in _NOT_TEXT:
        raise InputError(f"{file}: save it as TSV or CSV; {_ACCEPTED}")
    tally = RowCounts() if counts is None else counts
    lines = list(file_lines(file, encoding, strip=" \r\n"))
    is_ours = _has_known_version(file, lines)
    separator = _separator_of(lines[is_ours:])
    entries: dict[Entry, None] = {}
    is_above_entries = True
    for number, cells in enumerate(_split(lines, separator), 1):
        filled = [cell for cell in cells if cell]
        if not filled:
            reason = "blank"
        elif is_above_entries and (len(filled) == 1 or _is_heading(filled)):
            reason, is_above_entries = "heading", len(filled) == 1
        elif (len(cells) > 1 and not all(cells[:2]) and len(filled) < 3) or _is_one_word(cells):
            reason = "untranslated"
        else:
            is_above_entries = False
            entry = _entry(
                [_unescaped(it) if is_ours else it for it in cells], f"{file}, line {number}"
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


def _has_known_version(file: Path, lines: list[str]) -> bool:
    stated = _FIRST_LINE.fullmatch(lines[0]) if lines else None
    if stated and int(stated[1]) != FORMAT_VERSION:
        raise InputError(
            f"{file}: dictionary format version {stated[1]}, but this hf-lowmt reads version "
            f"{FORMAT_VERSION}; upgrade hf-lowmt"
        )
    return bool(stated)


def _separator_of(lines: list[str]) -> str:
    """The first that is in at least half of the lines. MUSE's files have only spaces."""
    filled = [line for line in lines if line.strip()]
    shares = {it: sum(it in line for line in filled) for it in _SEPARATORS}
    return next((it for it in _SEPARATORS if 2 * shares[it] >= len(filled)), "\t")


def _split(lines: list[str], separator: str) -> Iterator[list[str]]:
    """Line by line, so that a stray quote cannot swallow the lines after it."""
    for line in lines:
        try:
            cells = next(
                csv.reader([line], delimiter=separator, strict=True, skipinitialspace=True)
            )
        except csv.Error:
            cells = line.split(separator)
        yield [" ".join(cell.split()) for cell in cells]


def _is_heading(cells: list[str]) -> bool:
    return all(cell.lower() in _HEADINGS or names_a_language(cell) for cell in cells[:2])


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


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
