"""Choosing validation and test rows, so that no sentence is in two parts."""

from collections.abc import Iterable, Mapping
from heapq import nsmallest

import xxhash
from datasets import Dataset, DatasetDict

from hf_lowmt.corpus.overlap import Overlap
from hf_lowmt.corpus.rows import (
    Row,
    RowCounts,
    build_corpus,
    build_placed,
    languages_of,
    numbered,
    rows_of,
)
from hf_lowmt.errors import InputError, checked_seed, checked_share
from hf_lowmt.text.words import comparison_key, has_letters

# Of this many candidates for each place, enough remain once repeated sentences are passed over.
_CANDIDATES = 20


def split_corpus(
    corpus: Dataset,
    *,
    valid: float = 0.05,
    test: float = 0.1,
    seed: int = 0,
    counts: RowCounts | None = None,
) -> DatasetDict:
    """`train`, `valid` and `test`. No two share a sentence, ignoring case and punctuation.

    A size is a number of rows, or below 1 a share. Rows that repeat a held-out sentence are
    dropped as `overlap`.
    """
    languages = languages_of(corpus)
    sizes = {
        part: int(size) if size >= 1 else max(1, round(checked_share(part, size) * len(corpus)))
        for part, size in {"valid": valid, "test": test}.items()
        if size
    }
    wanted = sum(sizes.values())
    chosen = held_out_rows(rows_of(corpus), sizes, seed) if wanted < len(corpus) else {}
    if len(chosen) < wanted:
        raise InputError(
            f"{wanted:,} rows that share no sentence cannot be held out of {len(corpus):,}; lower "
            "`valid` and `test`"
        )
    held = [(chosen[at], row) for at, row in enumerate(rows_of(corpus)) if at in chosen]
    others = (it for at, it in enumerate(numbered(rows_of(corpus))) if at not in chosen)
    rules = {"overlap": Overlap(row for _, row in held)}
    parts = {"train": build_placed(others, languages, rules, counts)}
    if counts is not None:
        counts.kept += len(held)
    for part in sizes:
        parts[part] = build_corpus((row for it, row in held if it == part), languages, {}, None)
    return DatasetDict(parts)


def held_out_rows(rows: Iterable[Row], sizes: Mapping[str, int], seed: int = 0) -> dict[int, str]:
    """The part of each chosen row, by its number. The choice depends on text and seed alone.

    Chosen rows share no sentence, whatever its case and punctuation. Other rows that repeat one
    are the overlap that training drops.
    """
    checked_seed(seed)
    keyed = ((tuple(map(comparison_key, row)), at, row) for at, row in enumerate(rows))
    usable = (
        (xxhash.xxh3_64_intdigest("\0".join(keys).encode(), seed), at, keys)
        for keys, at, row in keyed
        if all(map(has_letters, row)) and len(set(keys)) == len(keys)
    )
    # In turns, so that all parts get rows if there are too few for their sizes.
    places = sorted((n / size, part) for part, size in sizes.items() for n in range(size))
    chosen: dict[int, str] = {}
    taken: set[str] = set()
    for _, at, keys in nsmallest(_CANDIDATES * len(places), usable):
        if len(chosen) < len(places) and taken.isdisjoint(keys):
            chosen[at] = places[len(chosen)][1]
            taken.update(keys)
    return chosen
