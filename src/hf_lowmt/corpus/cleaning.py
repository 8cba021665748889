"""Rules that drop rows unfit for training."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import regex
import xxhash
from datasets import Dataset

from hf_lowmt.corpus.rows import (
    Heading,
    Placed,
    Row,
    RowCounts,
    Rules,
    build_placed,
    languages_of,
    numbered,
    rows_of,
)
from hf_lowmt.errors import InputError
from hf_lowmt.text.languages import written_in
from hf_lowmt.text.words import has_letters, normalize

MAX_CHARACTERS = 2_000
MAX_RATIO = 9.0
# Added to both lengths, so that "Sí" beside "Yes, that is the case" is no outlier.
_RATIO_SLACK = 5

_ERROR_VALUES = {"#DIV/0!", "#ERROR!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_VISIBLE = regex.compile(r"[^\s\p{Cf}\p{Cc}]")


def has_blank(row: Row) -> bool:
    return not all(cell[:1].isalnum() or _VISIBLE.search(cell) for cell in row)


BLANK: Rules = {"blank": has_blank}
HEADING: Rules = {"heading": lambda row: isinstance(row, Heading)}
READING: Rules = {**HEADING, **BLANK}


def clean_corpus(
    corpus: Dataset,
    *,
    max_characters: int = MAX_CHARACTERS,
    max_ratio: float = MAX_RATIO,
    drop_identical: bool = True,
    drop_wrong_script: bool = True,
    drop_duplicates: bool = True,
    counts: RowCounts | None = None,
) -> Dataset:
    """Bring the text to NFC with single spaces, and drop the rows that are unfit."""
    languages = languages_of(corpus)
    rules = cleaning_rules(
        languages, max_characters, max_ratio, drop_identical, drop_wrong_script, drop_duplicates
    )
    return build_placed(normalized(numbered(rows_of(corpus))), languages, rules, counts)


def normalized(rows: Iterable[Placed]) -> Iterator[Placed]:
    return ((place, tuple(map(normalize, row))) for place, row in rows)


def cleaning_rules(
    languages: Sequence[str],
    max_characters: int = MAX_CHARACTERS,
    max_ratio: float = MAX_RATIO,
    drop_identical: bool = True,
    drop_wrong_script: bool = True,
    drop_duplicates: bool = True,
) -> Rules:
    if max_characters < 1 or max_ratio < 1:
        raise InputError("max_characters and max_ratio must be 1 or more")
    scripts = list(map(written_in, languages))
    rules = dict(BLANK)
    rules["spreadsheet_error"] = lambda row: not _ERROR_VALUES.isdisjoint(row)
    rules["too_long"] = lambda row: max(map(len, row)) > max_characters
    rules["length_ratio"] = lambda row: length_ratio(row) > max_ratio
    if drop_identical:
        rules["identical"] = lambda row: len(row) > 1 and len(set(row)) == 1
    if drop_wrong_script:
        rules["wrong_script"] = lambda row: any(
            not fits(cell) and has_letters(cell) for fits, cell in zip(scripts, row, strict=True)
        )
    if drop_duplicates:
        rules["duplicate"] = SeenBefore()
    return rules


def length_ratio(row: Row) -> float:
    return (max(map(len, row)) + _RATIO_SLACK) / (min(map(len, row)) + _RATIO_SLACK)


class SeenBefore:
    """Digests laid end to end in 65,536 strings: a tenth of the memory of a set."""

    def __init__(self) -> None:
        self._digests: dict[bytes, bytearray] = defaultdict(bytearray)

    def __call__(self, row: Row) -> bool:
        digest = xxhash.xxh3_128_digest("\0".join(row).encode())
        others, own = self._digests[digest[:2]], digest[8:]
        if own in others:
            return True
        others += own
        return False
