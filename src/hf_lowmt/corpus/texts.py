"""The text of one language, for commands that are told no code: a text file, or `TABLE#COLUMN`."""

from collections.abc import Iterator, Sequence
from os.path import lexists
from pathlib import Path

from hf_lowmt.corpus.columns import Column
from hf_lowmt.corpus.lines import DEFAULT_ENCODING, file_lines, side_by_side
from hf_lowmt.corpus.packing import files_in, only_file
from hf_lowmt.corpus.rows import Heading, Row
from hf_lowmt.corpus.tables import TABLE_SUFFIXES, table_rows
from hf_lowmt.text.languages import CODE


def text_lines(
    path: Path, encoding: str = DEFAULT_ENCODING, strip: str | None = None
) -> Iterator[str]:
    """A missing file is found at the call, before any other is read."""
    table, named = table_and_column(path)
    file = only_file(files_in(table))
    if named is None and file.suffix not in TABLE_SUFFIXES:
        return file_lines(file, encoding, strip)
    column = Column(named) if named and CODE.fullmatch(named) else Column("", named)
    rows = (row for _, row in table_rows(file, [column], encoding) if not isinstance(row, Heading))
    return (" ".join(cell.splitlines()) for (cell,) in rows)


def aligned_lines(
    paths: Sequence[Path], encoding: str = DEFAULT_ENCODING, strip: str | None = None
) -> Iterator[Row]:
    return side_by_side([(path, text_lines(path, encoding, strip)) for path in paths])


def table_and_column(path: Path) -> tuple[Path, str | None]:
    table, mark, column = str(path).rpartition("#")
    return (Path(table), column) if mark and table and not lexists(path) else (path, None)
