"""CSV and TSV.

The `csv` module lets a quote that is never closed swallow the rows after it. Here a quote opens a
cell only if another closes it, directly before a separator or the end of a line.
"""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from hf_lowmt.corpus.formats import NumberedCells
from hf_lowmt.errors import InputError
from hf_lowmt.text.words import has_letters

MAX_LINES_IN_A_CELL = 1_000
_SEPARATORS = "\t;,|"
_LINES_TRIED = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?')
_NEARLY_ALL = 0.9

Lines = Callable[[], Iterator[str]]


def delimited_rows(
    lines: Lines, name: object, header_width: Callable[[list[NumberedCells]], int]
) -> Iterator[NumberedCells]:
    """The separator is the one that gives a header, or else the most rows of one width."""
    head = list(islice(lines(), _LINES_TRIED))
    hint = _EXCEL_HINT.fullmatch(head[0].strip()) if head else None
    tried = {it: _rows_in(head[bool(hint) :], it) for it in (hint[1] if hint else _SEPARATORS)}
    separator = max(tried, key=lambda it: (header_width(tried[it]), _usual_width(tried[it])[0]))
    width = header_width(tried[separator]) or _usual_width(tried[separator])[1]
    if width == 1:
        separator = "\t"
    is_spaced = all(f"{separator} " in line for line in head if separator in line)
    splitter = _Splitter(separator, width, separator in ",;" and not is_spaced)
    if separator != "\t" or splitter.finds_quoting(lines()):
        rows = splitter.rows(lines(), name)
    else:
        rows = ((number, line.split("\t")) for number, line in enumerate(lines(), 1))
    return without_empty(islice(rows, bool(hint), None))


def without_empty(rows: Iterable[NumberedCells]) -> Iterator[NumberedCells]:
    trimmed = ((number, list(map(str.strip, cells))) for number, cells in rows)
    return (row for row in trimmed if any(row[1]))


class _Splitter:
    def __init__(self, separator: str, width: int = 0, space_marks_prose: bool = False) -> None:
        self._separator, self._width = separator, width
        mark = re.escape(separator)
        inside = r'((?:[^"]++|"")*+)'
        self._quoted = re.compile(rf' *"{inside}" *(?={mark}|\Z)')
        self._unclosed = re.compile(rf' *"{inside}\Z')
        self._without_closing = re.compile(inside)
        self._not_prose = re.compile(rf"{mark}(?! |$)" if space_marks_prose else mark, re.M)

    def rows(self, lines: Iterator[str], name: object) -> Iterator[NumberedCells]:
        for number, cells, _ in self._parsed(lines):
            if isinstance(cells, int):
                raise InputError(
                    f"{name}, lines {number} to {number + cells}: these can be rows with stray "
                    "quotes, or one cell with line breaks. Take out the quotes or the line breaks, "
                    "or save the table as xlsx"
                )
            yield number, cells

    def finds_quoting(self, lines: Iterator[str]) -> bool:
        """Spreadsheets quote the cells of a TSV that need it. Scripts leave quotes as typed."""
        rows = all_quoted = needed = for_commas = typed = 0
        has_bare_comma = False
        for _, cells, quoted in self._parsed(lines):
            rows += 1
            if isinstance(cells, int) or (quoted and len(cells) < self._width):
                typed += 1
                continue
            bare = "".join([cell for cell in cells if cell not in quoted] if quoted else cells)
            has_bare_comma = has_bare_comma or "," in bare
            all_quoted += bool(quoted) and not has_letters(bare)
            if '"' in bare:
                typed += 1
            elif any(mark in cell for cell in quoted for mark in '"\t\n'):
                needed += 1
            elif quoted and all("," in cell for cell in quoted):
                for_commas += 1
            elif quoted:
                typed += 1
        # Excel quotes a cell for a comma too, but then every such cell.
        for_commas *= -1 if has_bare_comma else 1
        return all_quoted > _NEARLY_ALL * (rows - 1) > 0 or needed + for_commas > typed

    def _parsed(self, lines: Iterator[str]) -> Iterator[tuple[int, list[str] | int, list[str]]]:
        """Each row's number, its cells (or a count of doubtful lines) and its quoted cells."""
        ahead, number = deque[str](), 0
        while (line := ahead.popleft() if ahead else next(lines, None)) is not None:
            number += 1
            if '"' not in line:
                if line:
                    yield number, line.split(self._separator), []
                continue
            cells, quoted, taken = self._cells(line, ahead, lines)
            spanned = [line, *islice(ahead, taken)]
            if taken and self._look_like_rows(spanned, quoted):
                yield number, taken, []
                continue
            yield number, cells, quoted
            for _ in range(taken):
                ahead.popleft()
            number += taken

    def _cells(
        self, line: str, ahead: deque[str], lines: Iterator[str]
    ) -> tuple[list[str], list[str], int]:
        """The row that starts with `line`, its quoted cells, and how many more lines it takes."""
        cells, quoted, at, taken = [], [], 0, 0
        while at <= len(line):
            match = self._quoted.match(line, at)
            if not match and self._unclosed.match(line, at):
                more = self._up_to_a_quote(ahead, lines, taken)
                if match := self._quoted.match(longer := "\n".join([line[at:], *more])):
                    line, taken = longer, taken + len(more)
            if match:
                quoted.append(match[1].replace('""', '"'))
                cells.append(quoted[-1])
                at = match.end() + 1
            else:
                end = line.find(self._separator, at) % (len(line) + 1)
                cells.append(line[at:end])
                at = end + 1
        return cells, quoted, taken

    def _up_to_a_quote(self, ahead: deque[str], lines: Iterator[str], start: int) -> list[str]:
        more: list[str] = []
        for at in range(start, start + MAX_LINES_IN_A_CELL):
            ahead.extend(islice(lines, at == len(ahead)))
            if at == len(ahead):
                break
            more.append(ahead[at])
            if not self._without_closing.fullmatch(more[-1]):
                break
        return more

    def _look_like_rows(self, spanned: list[str], quoted: list[str]) -> bool:
        whole = [line.count(self._separator) >= self._width - 1 for line in spanned if line]
        are_whole = (whole[0] and whole[-1]) or (len(whole) > 2 and 2 * sum(whole) > len(whole))
        broken = "\n".join(cell for cell in quoted if "\n" in cell)
        return are_whole and (self._width == 1 or bool(self._not_prose.search(broken)))


def _rows_in(head: list[str], separator: str) -> list[NumberedCells]:
    """Line by line, which is enough to tell the separator."""
    splitter = _Splitter(separator)
    rows = (row for line in head for row in splitter.rows(iter([line]), ""))
    return list(without_empty(rows))


def _usual_width(rows: list[NumberedCells]) -> tuple[int, int]:
    """How many rows have the commonest number of cells above one, and that number."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))
