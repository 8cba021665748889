"""The small language's text, cut into the units that are each read as big-language words."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from hf_lowmt.lexicon.spelling.big_text import numbering
from hf_lowmt.lexicon.spelling.lattice import Arcs
from hf_lowmt.lexicon.spelling.tokens import MARKERS, NAME, Case, Token, joined
from hf_lowmt.lexicon.spelling.writing import Writing

_CHUNK_TOKENS = 10_000


class Chunk(NamedTuple):
    arcs: Arcs
    places: list[tuple[int, int, int]]
    """For each arc: its line, and where in the line it starts and ends."""


class SmallText:
    """A unit is a marker, a word, two words with a hyphen, two words that are among `phrases`,
    or NAME and a word whose capital may be that of the sentence or its own."""

    def __init__(self, lines: Iterable[str], writing: Writing, phrases: Container[str]) -> None:
        ids = numbering()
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
