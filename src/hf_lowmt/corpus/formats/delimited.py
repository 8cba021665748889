"""CSV and TSV: which separator a file has, and whether its quotes are a program's or a typist's."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from hf_lowmt.corpus.formats import NumberedCells, without_empty
from hf_lowmt.corpus.formats.quoting import Split, Splitter
from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.corpus.packing import File
from hf_lowmt.errors import InputError
from hf_lowmt.text.words import has_letters

_SEPARATORS = "\t;,|"
_LINES_TRIED = 200
# Typed quotes hardly ever look like needed ones, and misreading those breaks rows apart.
_WEIGHT_OF_NEEDED = 10
_EXCEL_HINT = re.compile(r'"?sep=(.)"?')


def delimited_rows(
    file: File, encoding: str, header_width: Callable[[list[NumberedCells]], int], fewest: int
) -> Iterator[NumberedCells]:
    """The separator is one that gives a header, or else the most rows of one width.

    `fewest` is the number of columns that are asked for.
    """
    head = list(islice(_lines(file, encoding), _LINES_TRIED))
    hint = _EXCEL_HINT.fullmatch(head[0].strip()) if head else None
    tried = {
        separator: _rows_in(head[bool(hint) :], separator)
        for separator in (hint[1] if hint else _SEPARATORS)
    }

    def fitness(separator: str) -> tuple[bool, bool, int]:
        rows = tried[separator]
        is_stated = separator == "\t" and file.suffix == ".tsv"
        return bool(header_width(rows)), is_stated, _commonest_width(rows, 2)[0]

    separator = max(tried, key=fitness)
    width = header_width(tried[separator]) or _commonest_width(tried[separator], fewest)[1]
    is_csv = separator != "\t" or (width == 1 and file.suffix != ".tsv")
    separator = "\t" if width == 1 else separator
    spaced = sum(1 if _is_spaced(line, separator) else -1 for line in head if separator in line)
    splitter = Splitter(separator, width, space_marks_prose=separator in ",;" and spaced <= 0)
    if is_csv or _has_quoting(splitter.split(_lines(file, encoding)), width):
        is_typed = width == 1 and any(map(_is_typed, splitter.split(_lines(file, encoding))))
        rows = _without_doubt(splitter.split(_lines(file, encoding)), file, is_typed)
    else:
        rows = enumerate((line.split("\t") for line in _lines(file, encoding)), 1)
    return without_empty(islice(rows, bool(hint), None))


def _lines(file: File, encoding: str) -> Iterator[str]:
    """Excel for Mac ended rows with CR, but lines in a cell with LF."""
    head = list(islice(file_lines(file, encoding, "\r"), _LINES_TRIED))
    lines = file_lines(file, encoding, "\r")
    if sum(line.count("\r") for line in head) < max(len(head), 1):
        return lines
    return (part for line in lines for part in line.split("\r"))


def _without_doubt(rows: Iterable[Split], file: File, is_typed: bool) -> Iterator[NumberedCells]:
    """In a table of one column any line is a whole row, so only a program's quotes are trusted."""
    for number, cells, _, doubtful in rows:
        if more := doubtful or (is_typed and cells[0].count("\n")):
            raise InputError(
                f"{file}, lines {number} to {number + more}: these can be rows with stray quotes, "
                "or one cell with line breaks. Take out the quotes or the line breaks, or save "
                "the table as xlsx"
            )
        yield number, cells


def _has_quoting(rows: Iterable[Split], width: int) -> bool:
    """Spreadsheets quote the cells of a TSV that need it. Scripts leave quotes as typed."""
    seen, has_bare_comma = Counter[str](), False
    for _, cells, quoted, doubtful in rows:
        bare = "".join([cell for cell in cells if cell not in quoted] if quoted else cells)
        has_bare_comma = has_bare_comma or "," in bare
        if not quoted:
            seen["bare quote" if '"' in bare else "plain"] += bool(bare)
        elif doubtful or len(cells) < width:
            seen["broken"] += 1
        elif any(mark in cell for cell in quoted for mark in '"\t\n'):
            seen["needed"] += 1
        else:
            seen["for commas" if all("," in cell for cell in quoted) else "needless"] += 1
            seen["throughout"] += not has_letters(bare.replace("NA", ""))
    # R and pandas can quote every cell of text.
    if seen["throughout"] > max(1, 3 * (seen["plain"] + seen["bare quote"] + seen["broken"] - 1)):
        return True
    # Excel quotes a cell for a comma too, but then every such cell, and any with a quote.
    for_commas = seen["for commas"] * (-1 if has_bare_comma or seen["bare quote"] else 1)
    return _WEIGHT_OF_NEEDED * seen["needed"] + for_commas > seen["needless"] + seen["broken"]


def _is_typed(row: Split) -> bool:
    return not row.quoted and any(mark in row.cells[0] for mark in '",')


def _is_spaced(line: str, separator: str) -> bool:
    return '"' not in line[:1] and line.count(f"{separator} ") == line.count(separator)


def _rows_in(head: list[str], separator: str) -> list[NumberedCells]:
    """Line by line, which is enough to tell the separator."""
    split = Splitter(separator).split
    return list(without_empty((0, row.cells) for line in head for row in split(iter([line]))))


def _commonest_width(rows: list[NumberedCells], fewest: int) -> tuple[int, int]:
    """How many rows have it, and the width."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) >= fewest)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))
