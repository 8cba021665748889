"""Rules that drop rows unfit for training."""

import regex
import xxhash
from datasets import Dataset

from hf_lowmt.corpus.rows import Row, RowCounts, Rules, build_corpus, languages_of, rows_of
from hf_lowmt.errors import InputError

MAX_CHARACTERS = 2_000
MAX_RATIO = 9.0
# Added to both lengths, so that "Sí" beside "Yes, that is the case" is no outlier.
_RATIO_SLACK = 5

_VISIBLE = regex.compile(r"[^\s\p{Cf}\p{Cc}]")


def has_blank(row: Row) -> bool:
    return not all(map(_VISIBLE.search, row))


BLANK: Rules = {"blank": has_blank}


def clean_corpus(
    corpus: Dataset,
    *,
    max_characters: int = MAX_CHARACTERS,
    max_ratio: float = MAX_RATIO,
    drop_identical: bool = True,
    drop_duplicates: bool = True,
    counts: RowCounts | None = None,
) -> Dataset:
    """Drop rows as `blank`, `too_long`, `length_ratio`, `identical` or `duplicate`."""
    rules = cleaning_rules(max_characters, max_ratio, drop_identical, drop_duplicates)
    return build_corpus(rows_of(corpus), languages_of(corpus), rules, counts)


def cleaning_rules(
    max_characters: int, max_ratio: float, drop_identical: bool, drop_duplicates: bool
) -> Rules:
    if max_characters < 1 or max_ratio < 1:
        raise InputError("max_characters and max_ratio must be 1 or more")
    rules = dict(BLANK)
    rules["too_long"] = lambda row: max(map(len, row)) > max_characters
    rules["length_ratio"] = lambda row: length_ratio(row) > max_ratio
    if drop_identical:
        rules["identical"] = lambda row: len(row) > 1 and len(set(row)) == 1
    if drop_duplicates:
        rules["duplicate"] = _SeenBefore()
    return rules


def length_ratio(row: Row) -> float:
    return (max(map(len, row)) + _RATIO_SLACK) / (min(map(len, row)) + _RATIO_SLACK)


class _SeenBefore:
    def __init__(self) -> None:
        self._digests: set[int] = set()

    def __call__(self, row: Row) -> bool:
        digest = xxhash.xxh3_64_intdigest("\0".join(row).encode())
        seen = digest in self._digests
        self._digests.add(digest)
        return seen
