"""Choosing validation and test rows, so that no sentence is in two parts."""

from collections.abc import Iterable, Mapping
from heapq import nsmallest

import xxhash

from hf_lowmt.corpus.rows import Row
from hf_lowmt.text.words import comparison_key, has_letters

# Of this many candidates for each place, enough remain once repeated sentences are passed over.
_CANDIDATES = 20


def held_out_rows(rows: Iterable[Row], sizes: Mapping[str, int]) -> dict[int, str]:
    """The part of each chosen row, by its number. The choice depends on the text alone.

    Chosen rows share no sentence, whatever its case and punctuation. Other rows that repeat one
    are the overlap that training drops.
    """
    keyed = ((tuple(map(comparison_key, row)), at, row) for at, row in enumerate(rows))
    usable = (
        (xxhash.xxh3_64_intdigest("\0".join(keys).encode()), at, keys)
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
