"""Placing and applying character edits: one algorithm, for one text and vectorised for many.

Draw 0 of a text's key fixes its number of edits, and draw N the place and the outcome of an edit.
Places are drawn among `letters - edits + 1`, sorted, and the Nth is moved on by N, which makes
them distinct without retries. Edits apply from left to right, each seeing the result of the last.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hf_lowmt.augment.draws import ONE, draw, draw_many
from hf_lowmt.text.characters import (
    FIRST_EDITABLE,
    Kind,
    decode_points,
    encode_points,
    kind_table,
    protect,
)

Integers = NDArray[np.int64]

_NOTHING = 0
_IS_EDITABLE = bytes(kind >= FIRST_EDITABLE for kind in range(256))
_KINDS = len(Kind)


@dataclass(frozen=True)
class Menu:
    """What may take the place of one character: no, one or two characters."""

    outcomes: list[str]
    limits: list[int]
    """A fraction below `limits[n]`, and not below an earlier one, selects `outcomes[n]`."""
    table: Integers
    """The same for NumPy: rows of limit, first code point, second code point."""

    @classmethod
    def of(cls, operations: list[dict[str, float]]) -> Self:
        """Give each operation an equal chance, shared among its outcomes by weight."""
        outcomes = [outcome for weights in operations for outcome in weights]
        chances = np.concatenate(
            [np.array(list(weights.values())) / sum(weights.values()) for weights in operations]
        )
        limits = np.rint(chances.cumsum() / len(operations) * ONE).astype(np.int64).tolist()
        points = [[*map(ord, outcome), _NOTHING, _NOTHING][:2] for outcome in outcomes]
        return cls(outcomes, limits, np.column_stack([limits, points]))


MenuAt = Callable[[int, str, int], Menu]
"""The menu for a character between two kinds of characters."""


def edit_text(text: str, key: int, rate: tuple[float, float], menu_at: MenuAt) -> str:
    table = kind_table()
    framed = f"\n{text}\n"
    kinds = bytearray(framed.translate(table), "ascii")
    protect(kinds, [text])
    letters = list(compress(range(len(kinds)), kinds.translate(_IS_EDITABLE)))

    share, rounding = draw(key, 0)
    count = int(len(letters) * (rate[0] + (rate[1] - rate[0]) * (share / ONE)) + rounding / ONE)
    draws = [draw(key, number) for number in range(1, count + 1)]
    room = len(letters) - count + 1
    places = sorted([place * room // ONE for place, _ in draws])

    pieces = []
    copied = 1
    for number, place in enumerate(places):
        at = letters[place + number]
        menu = menu_at(kinds[at - 1], framed[at], kinds[at + 1])
        outcome = menu.outcomes[bisect_right(menu.limits, draws[number][1])]
        kinds[at] = table[ord(outcome[-1])] if outcome else kinds[at - 1]
        pieces += [framed[copied:at], outcome]
        copied = at + 1
    return "".join(pieces) + framed[copied:-1]


def edit_batch(
    texts: Sequence[str], keys: Sequence[int], rate: tuple[float, float], menu_at: MenuAt
) -> list[str]:
    table = np.frombuffer(kind_table(), np.uint8)
    points = encode_points("\n".join(["", *texts, ""])).copy()
    frames = np.cumsum([0, *(len(text) + 1 for text in texts)])
    kind_bytes = bytearray(table.take(points).data)
    protect(kind_bytes, texts)
    kinds = np.frombuffer(kind_bytes, np.uint8)

    at, fractions = _place_edits(kinds, frames, np.array(keys, np.uint64), rate)
    first, second = np.zeros_like(at), np.zeros_like(at)
    # An edit must see the result of one directly before it, so runs of edits go in waves.
    touches_next = np.diff(at, append=-1) == 1
    wave = np.flatnonzero(np.diff(at, prepend=-1) != 1)
    while wave.size:
        here = at[wave]
        first[wave], second[wave] = _choose(
            kinds[here - 1], points[here], kinds[here + 1], fractions[wave], menu_at
        )
        last = np.where(second[wave] != _NOTHING, second[wave], first[wave])
        kinds[here] = np.where(last != _NOTHING, table[last], kinds[here - 1])
        wave = wave[touches_next[wave]] + 1

    points[at] = first
    deleted, grown = at[first == _NOTHING], at[second != _NOTHING]
    points = np.insert(
        np.delete(points, deleted),
        grown + 1 - deleted.searchsorted(grown),
        second[second != _NOTHING],
    )
    edges = (frames + grown.searchsorted(frames) - deleted.searchsorted(frames)).tolist()
    edited = decode_points(points)
    return [edited[start + 1 : end] for start, end in pairwise(edges)]


def _place_edits(
    kinds: NDArray[np.uint8], frames: Integers, keys: NDArray[np.uint64], rate: tuple[float, float]
) -> tuple[Integers, Integers]:
    """The position of every edit, ascending, and the fraction that selects its outcome."""
    letters = np.flatnonzero(kinds >= FIRST_EDITABLE)
    first_letter = letters.searchsorted(frames)
    sizes = np.diff(first_letter)

    share, rounding = draw_many(keys, np.zeros_like(sizes))
    exact = sizes * (rate[0] + (rate[1] - rate[0]) * (share / ONE)) + rounding / ONE
    counts = exact.astype(np.int64)
    row = np.repeat(np.arange(len(keys)), counts)
    number = np.arange(len(row)) - (counts.cumsum() - counts)[row]
    place, fractions = draw_many(keys[row], number + 1)
    places = np.sort(first_letter[row] + place * (sizes - counts + 1)[row] // ONE)
    return letters[places + number], fractions


def _choose(
    before: NDArray[np.uint8],
    points: NDArray[np.uint32],
    after: NDArray[np.uint8],
    fractions: Integers,
    menu_at: MenuAt,
) -> tuple[Integers, Integers]:
    """The two code points of each edit's outcome, by one search in all menus laid end to end."""
    contexts, menu_of = np.unique((points * _KINDS + before) * _KINDS + after, return_inverse=True)
    tables = [
        menu_at(context // _KINDS % _KINDS, chr(context // _KINDS**2), context % _KINDS).table
        for context in contexts.tolist()
    ]
    limits, first, second = np.concatenate(tables).T
    limits = limits + np.repeat(np.arange(len(tables)) * ONE, [len(table) for table in tables])
    chosen = limits.searchsorted(menu_of * ONE + fractions, side="right")
    return first[chosen], second[chosen]
