"""The small language's text, cut into the units that are each read as big-language words."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from hf_lowmt.lexicon.spelling.lattice import Arcs
from hf_lowmt.lexicon.spelling.tokens import MARKERS, NAME, Case, Token, sentences_of
from hf_lowmt.text.characters import script_name

_CHUNK_TOKENS = 10_000


class Writing(NamedTuple):
    """What tells a language's own words from names and foreign words."""

    script: str
    capitals_mark_names: bool

    def sentences(self, line: str) -> Iterator[list[Token]]:
        """With NAME in place of each word that is certain to be one."""
        for tokens in sentences_of(line):
            yield [token._replace(key=NAME) if self._is_name(token) else token for token in tokens]

    def words(self, line: str) -> list[str]:
        return [it.key for tokens in self.sentences(line) for it in tokens if it.key not in MARKERS]

    def _is_name(self, token: Token) -> bool:
        is_foreign = script_name(token.key[0]) not in (self.script, None)
        return is_foreign or (token.case is Case.INNER and self.capitals_mark_names)


class Chunk(NamedTuple):
    arcs: Arcs
    places: list[tuple[int, int, int]]
    """For each arc: its line, and where in the line it starts and ends."""


class SmallText:
    """A unit is a marker, a word, two words with a hyphen, two words that are among `phrases`,
    or NAME and a word whose capital may be that of the sentence or its own."""

    def __init__(self, lines: Iterable[str], writing: Writing, phrases: Container[str]) -> None:
        ids: dict[str, int] = defaultdict(count().__next__)
        self.chunks: list[Chunk] = []
        rows: list[tuple[int, ...]] = []
        places: list[tuple[int, int, int]] = []
        node = 0
        for number, line in enumerate(lines):
            for tokens in writing.sentences(line):
                for unit, at, size in _units(line, tokens, phrases):
                    rows.append((ids[unit], node + at, node + at + size, at))
                    places.append((number, tokens[at].start, tokens[at + size - 1].end))
                node += len(tokens) + 1
                if len(rows) > _CHUNK_TOKENS:
                    self.chunks.append(Chunk(Arcs(*np.array(rows).T), places))
                    rows, places = [], []
        if rows:
            self.chunks.append(Chunk(Arcs(*np.array(rows).T), places))
        self.units = list(ids)
        self.counts = np.zeros(len(ids))
        for arcs, _ in self.chunks:
            np.add.at(self.counts, arcs.unit, 1)
        self.spelt = [unit for unit in self.units if unit[0] != "<" and " " not in unit]
        """The units whose spelling may be like that of one big-language word."""


def joined(line: str, first: Token, second: Token) -> str | None:
    """Two words as one unit, if nothing but a space or a hyphen is between them."""
    between = line[first.end : second.start]
    if first.key in MARKERS or second.key in MARKERS:
        return None
    if between == "-":
        return f"{first.key}-{second.key}"
    return f"{first.key} {second.key}" if between in (" ", "") else None


def _units(
    line: str, tokens: list[Token], phrases: Container[str]
) -> Iterator[tuple[str, int, int]]:
    for at, token in enumerate(tokens):
        yield token.key, at, 1
        if token.key in MARKERS:
            continue
        if token.case is not Case.PLAIN:
            yield NAME + token.key, at, 1
        if (both := joined(line, token, tokens[at + 1])) and ("-" in both or both in phrases):
            yield both, at, 2
