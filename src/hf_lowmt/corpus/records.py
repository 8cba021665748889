"""From records that name their own cells to rows of sentences."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from hf_lowmt.corpus.columns import Column, candidates, listing, undecided
from hf_lowmt.corpus.formats import Records
from hf_lowmt.corpus.rows import Placed
from hf_lowmt.errors import InputError

_RECORDS_LOOKED_AT = 200


def record_rows(
    records: Records, columns: Sequence[Column], file: object, unit: str
) -> Iterator[Placed]:
    """Each record by its own keys: a memory may tag one unit `en` and the next `en-GB`."""
    head = list(islice(records, _RECORDS_LOOKED_AT))
    all_keys = tuple(dict.fromkeys(key for _, record in head for key in record))
    is_met = [False] * len(columns)

    def samples(keys: Sequence[str]) -> list[list[str]]:
        return [[record.get(key) or "" for key in keys] for _, record in head]

    def by_header(column: Column) -> Column:
        is_number = (
            column.number and column.number <= len(all_keys) and column.header not in all_keys
        )
        return Column(column.code, all_keys[int(column.header or 0) - 1]) if is_number else column

    @lru_cache(1_000)
    def chosen(keys: tuple[str, ...]) -> list[str | None]:
        found = [candidates(by_header(column), keys, samples(keys)) for column in columns]
        places = [at for own in found for at in own]
        if len(set(places)) < len(places) or any(len(own) > 1 for own in found):
            found = [own or [len(keys) + side] for side, own in enumerate(found)]
            raise undecided(
                f"{file}, {unit} {number}", columns, found, listing(keys, samples(keys))
            )
        is_met[:] = [bool(met or own) for met, own in zip(is_met, found, strict=True)]
        return [keys[own[0]] if own else None for own in found]

    for number, record in chain(head, records):
        cells = [record[key] if key is not None else "" for key in chosen(tuple(record))]
        if None in cells:
            raise InputError(f"{file}, {unit} {number}: a list, where one sentence is accepted")
        yield (unit, number), tuple(cells)  # type: ignore[arg-type]
    if head and not all(is_met):
        found = [[side] * met for side, met in enumerate(is_met)]
        raise undecided(file, columns, found, listing(all_keys, samples(all_keys)))
