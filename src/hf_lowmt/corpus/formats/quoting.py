"""Splitting lines into cells that may be in quotes.

The `csv` module lets a quote that is never closed swallow the rows after it. Here a quote opens a
cell only if another closes it, directly before a separator or the end of a line.
"""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

MAX_LINES_IN_A_CELL = 1_000
_LINES_OF_A_VERSE = 4
_INSIDE = r'((?:[^"]++|"")*+)'
_UNCLOSED = re.compile(rf' *"{_INSIDE}\Z')
_WITHOUT_CLOSING = re.compile(_INSIDE)


class Split(NamedTuple):
    number: int
    cells: list[str]
    quoted: list[str]
    doubtful_lines: int = 0
    """So many further lines are in its quotes, but read like rows of their own."""


class Splitter:
    def __init__(self, separator: str, width: int = 0, *, space_marks_prose: bool = False) -> None:
        self._separator, self._width = separator, width
        mark = re.escape(separator)
        self._quoted = re.compile(rf' *"{_INSIDE}" *(?={mark}|\Z)')
        in_prose = r" |$|(?<=\d.)\d{3}\b" if space_marks_prose else "(?!)"
        self._between_cells = re.compile(rf"{mark}(?!{in_prose})", re.MULTILINE)

    def split(self, lines: Iterator[str]) -> Iterator[Split]:
        ahead, number = deque[str](), 0
        while (line := ahead.popleft() if ahead else next(lines, None)) is not None:
            number += 1
            if '"' not in line:
                yield Split(number, line.split(self._separator), [])
                continue
            cells, quoted, taken = self._cells(line, ahead, lines)
            if taken and any(cells[self._width :]):
                cells, quoted, taken = self._cells(line, deque(), iter(()))
            if taken and self._reads_like_rows(quoted, ahead[taken - 1]):
                yield Split(number, cells, quoted, taken)
                continue
            yield Split(number, cells, quoted)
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
            if not match and _UNCLOSED.match(line, at):
                more = _up_to_a_quote(ahead, lines, taken)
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

    def _reads_like_rows(self, quoted: list[str], last_line: str) -> bool:
        for first, *others in (cell.split("\n") for cell in quoted if "\n" in cell):
            if any(map(self._between_cells.search, others)):
                return True
            if self._between_cells.search(first) and self._is_whole(last_line):
                return True
            if len(others) >= _LINES_OF_A_VERSE and all(map(self._is_whole, others[:-1])):
                return self._width > 1
        return False

    def _is_whole(self, line: str) -> bool:
        return line.rstrip(self._separator).count(self._separator) >= self._width - 1


def _up_to_a_quote(ahead: deque[str], lines: Iterator[str], start: int) -> list[str]:
    more: list[str] = []
    for at in range(start, start + MAX_LINES_IN_A_CELL):
        ahead.extend(islice(lines, at == len(ahead)))
        if at == len(ahead):
            break
        more.append(ahead[at])
        if not _WITHOUT_CLOSING.fullmatch(more[-1]):
            break
    return more
