"""Keeping validation and test sentences out of training data."""

from collections.abc import Iterable

from datasets import Dataset

from hf_lowmt.corpus.rows import RowCounts, Rules, build_corpus, languages_of, rows_of
from hf_lowmt.text.words import comparison_key


def remove_overlap(
    corpus: Dataset, held_out: Dataset | Iterable[Dataset], *, counts: RowCounts | None = None
) -> Dataset:
    """Drop, as `overlap`, each row of which any side is a sentence of a held-out corpus.

    Case, spacing and punctuation are ignored, and so is the language: a Spanish training
    sentence that is spelt like a Galician test sentence gives the answer away too.
    """
    rules = overlap_rules([held_out] if isinstance(held_out, Dataset) else held_out)
    return build_corpus(rows_of(corpus), languages_of(corpus), rules, counts)


def overlap_rules(held_out: Iterable[Dataset]) -> Rules:
    keys = {comparison_key(cell) for corpus in held_out for row in rows_of(corpus) for cell in row}
    return {"overlap": lambda row: not keys.isdisjoint(map(comparison_key, row))}
