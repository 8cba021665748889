"""Reading a user's files as a corpus."""

import re
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

from datasets import Dataset

from hf_lowmt.corpus.cleaning import READING
from hf_lowmt.corpus.columns import Column, Languages, columns_of
from hf_lowmt.corpus.lines import DEFAULT_ENCODING, file_lines, side_by_side
from hf_lowmt.corpus.packing import File, files_in, only_file
from hf_lowmt.corpus.rows import Placed, RowCounts, build_placed, numbered
from hf_lowmt.corpus.tables import TABLE_SUFFIXES, is_table, table_rows
from hf_lowmt.errors import InputError
from hf_lowmt.text.languages import is_name_for

FilePath = str | PathLike[str]


def read_corpus(
    files: FilePath | Sequence[FilePath],
    languages: Languages,
    *,
    encoding: str = DEFAULT_ENCODING,
    sheet: str | None = None,
    counts: RowCounts | None = None,
) -> Dataset:
    """Read tables, or text files that each hold a language, as a dataset with a column a language.

    `languages` lists codes, or maps each to the header or the number of its column. The text is
    trimmed and otherwise exact. Only headings and rows with a blank side are dropped.
    """
    columns = columns_of(languages)
    paths = [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]
    rows = file_rows(paths, columns, encoding, sheet)
    corpus = build_placed(rows, [it.code for it in columns], READING, counts)
    require_rows(corpus, ", ".join(map(str, paths)))
    return corpus


def file_rows(
    paths: Sequence[Path], columns: Sequence[Column], encoding: str, sheet: str | None = None
) -> Iterator[Placed]:
    codes = [it.code for it in columns]
    files = [file for path in paths for file in _files_of(path, codes, is_alone=len(paths) == 1)]
    tables = [file for file in files if is_table(file, encoding)]
    is_named = sheet is not None or any(it.header is not None for it in columns)
    if files and (tables == files or (len(files) == 1 and (is_named or len(codes) > 1))):
        return _one_after_another(files, columns, encoding, sheet)
    if tables:
        raise InputError(f"{tables[0]} is a table; give only tables, or a text file a language")
    if is_named:
        raise InputError("text files have no headers or sheets; give the languages as codes alone")
    require_order(files, codes)
    return numbered(side_by_side([(file, file_lines(file, encoding)) for file in files]), "line")


def require_order(files: Sequence[Path | File], languages: Sequence[str]) -> None:
    if len(files) != len(languages):
        raise InputError(
            f"{len(files)} file(s) for {len(languages)} language(s); give a table, or one file for "
            f"each of {', '.join(languages)}, in that order"
        )
    for file, language in zip(files, languages, strict=True):
        named = _languages_in_name(file.name, languages)
        if named and language not in named:
            raise InputError(
                f"{file} is given as {language}, but its name says {named[0]}; list files and "
                "languages in the same order"
            )


def require_rows(corpus: Dataset, origin: str) -> None:
    if not len(corpus):
        raise InputError(f"{origin}: the corpus is empty; it needs a row with text on every side")


def _files_of(path: Path, codes: Sequence[str], *, is_alone: bool) -> list[File]:
    """Of an archive, its one table or its one text file for each language."""
    files = files_in(path)
    named = [[it for it in files if _languages_in_name(it.name, [code])] for code in codes]
    if is_alone and all(len(it) == 1 for it in named) and len(files) > 1:
        return [file for [file] in named]
    return [only_file([it for it in files if it.suffix in TABLE_SUFFIXES] or files)]


def _one_after_another(
    files: Sequence[File], columns: Sequence[Column], encoding: str, sheet: str | None
) -> Iterator[Placed]:
    if len(files) == 1:
        return table_rows(files[0], columns, encoding, sheet)
    return (
        ((f"{file.name}, {unit}", number), row)
        for file in files
        for (unit, number), row in table_rows(file, columns, encoding, sheet)
    )


def _languages_in_name(name: str, languages: Sequence[str]) -> list[str]:
    ending = re.sub(r"(\.txt)?(\.gz)?$", "", name, flags=re.I).rpartition(".")[2]
    # "en-es" names a pair, not a regional variety.
    return [code for code in languages if "-" not in ending and is_name_for(ending, code)]
