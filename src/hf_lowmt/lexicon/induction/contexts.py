"""How alike the words around two words are, once those of the source have been translated."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

from hf_lowmt.lexicon.induction.vectors import Matrix, to_length_one
from hf_lowmt.lexicon.induction.word_text import PAUSE, WordText
from hf_lowmt.lexicon.spelling.big_text import Integers

Table: TypeAlias = sparse.csr_array
Window = Sequence[Sequence[int]]
"""Groups of distances from a word. Neighbours are counted apart for each group."""

GRAMMAR: Window = [[-2], [-1], [1], [2]]
TOPIC: Window = [[-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]]

_TOKENS_AT_A_TIME, _MOST_CHUNKS = 500_000, 40
_PAIRS_AT_A_TIME = 2_000
_FLATTENING = 0.75
_COMPRESSED_SIZE = 128


def neighbour_counts(text: WordText, window: Window) -> list[Table]:
    """For each group: by word, how often each word is its neighbour, and last, a pause is."""
    size = len(text.words)
    starts = range(0, len(text.tokens), _TOKENS_AT_A_TIME)
    tables = [Table((size, size + 1), dtype=np.float32) for _ in window]
    for start in starts[:: -(-len(starts) // _MOST_CHUNKS)]:
        tokens = text.tokens[start : start + _TOKENS_AT_A_TIME]
        neighbours = np.where(tokens == PAUSE, size, tokens)
        for group, distances in enumerate(window):
            for distance in distances:
                earlier, later = slice(-abs(distance)), slice(abs(distance), None)
                words = tokens[earlier if distance > 0 else later]
                near = neighbours[later if distance > 0 else earlier]
                known = (words >= 0) & (near >= 0)
                ones = np.ones(known.sum(), np.float32)
                tables[group] += Table((ones, (words[known], near[known])), (size, size + 1))
    return tables


def profiles(counts: Sequence[Table], onto: Table) -> Table:
    """Rows of length 1 that hold positive mutual information with the neighbours, mapped `onto`."""
    parts = []
    for table in counts:
        cells = (table @ onto).tocoo()
        expected = cells.sum(0) ** _FLATTENING
        expected = cells.sum(1)[cells.row] * (expected / max(expected.sum(), 1))[cells.col]
        # One meeting may be chance, however surprising it is.
        cells.data = np.maximum(np.log(cells.data / expected), 0) * cells.data / (cells.data + 1)
        parts.append(cells)
    joined = sparse.hstack(parts, format="csr", dtype=np.float32)
    joined.eliminate_zeros()
    return unit_rows(joined)


def unit_rows(table: Table) -> Table:
    return sparse.diags_array(1 / np.sqrt(table.power(2).sum(1) + 1e-9)) @ table


def cosines(tables: Sequence[Table], ones: Integers, others: Integers) -> Matrix:
    (sources, targets), found = tables, np.empty(len(ones), np.float32)
    for start in range(0, len(ones), _PAIRS_AT_A_TIME):
        part = slice(start, start + _PAIRS_AT_A_TIME)
        found[part] = (sources[ones[part]] * targets[others[part]]).sum(1)
    return found


def compressed(
    sources: Table, targets: Table, generator: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """Dense vectors with much the same cosines, by a randomised SVD, to search all pairs with."""
    basis = generator.standard_normal((targets.shape[1], _COMPRESSED_SIZE), np.float32)
    for table in (sources, targets):
        basis = np.linalg.qr(table.T @ (table @ basis))[0]
    return to_length_one(sources @ basis), to_length_one(targets @ basis)
