"""Keeping validation and test sentences out of training data."""

from collections.abc import Iterable

from datasets import Dataset

from hf_lowmt.corpus.rows import Row, RowCounts, build_corpus, languages_of, rows_of
from hf_lowmt.text.words import comparison_key


def remove_overlap(
    corpus: Dataset, held_out: Dataset | Iterable[Dataset], *, counts: RowCounts | None = None
) -> Dataset:
    """Drop, as `overlap`, each row of which any side is a sentence of a held-out corpus.

    Case, spacing and punctuation are ignored, and so is the language: a Spanish training
    sentence that is spelt like a Galician test sentence gives the answer away too.
    """
    corpora = [held_out] if isinstance(held_out, Dataset) else held_out
    rules = {"overlap": Overlap(row for other in corpora for row in rows_of(other))}
    return build_corpus(rows_of(corpus), languages_of(corpus), rules, counts)


class Overlap:
    """The rule that a row shares a sentence with held-out text. It remembers what it has met."""

    def __init__(self, held_out: Iterable[Row]) -> None:
        self._keys = {comparison_key(cell) for row in held_out for cell in row}
        self._met: set[str] = set()

    def __call__(self, row: Row) -> bool:
        shared = self._keys.intersection(map(comparison_key, row))
        self._met |= shared
        return bool(shared)

    def rows_met(self, rows: Iterable[Row]) -> int:
        """How many rows of a held-out corpus have a sentence that was met."""
        return sum(not self._met.isdisjoint(map(comparison_key, row)) for row in rows)
