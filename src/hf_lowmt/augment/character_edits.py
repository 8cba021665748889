"""Placing and applying character edits: one algorithm, for one text and vectorised for many.

Draw 0 of a text's key fixes its number of edits, and draw N the place and the outcome of an edit.
Places are drawn among `letters - edits + 1`, sorted, and the Nth is moved on by N, which makes
them distinct without retries. Edits apply from left to right, each seeing the result of the last.
"""

import threading
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hf_lowmt.augment.draws import ONE, Integers, Keys, draw, draw_each, draw_many
from hf_lowmt.augment.menus import Menu, Menus, limits_of
from hf_lowmt.text.characters import (
    FIRST_EDITABLE,
    Kind,
    decode_points,
    doubtful_places,
    encode_points,
    kind_table,
    kinds_in,
    kinds_of,
)

_NOTHING = 0
_KINDS = len(Kind)

Operations = list[dict[str, float]]
"""For each operation, what may take a character's place, with weights: up to two characters."""


class Edits(threading.local):
    """Remembers the edits of each character between two kinds of characters, for each thread."""

    def __init__(self, operations_at: Callable[[int, str, int], Operations]) -> None:
        @cache
        def edits_at(before: int, character: str, after: int) -> tuple[list[str], list[int]]:
            operations = operations_at(before, character, after)
            limits = limits_of([weights.values() for weights in operations])
            return [outcome for weights in operations for outcome in weights], limits

        self.at = edits_at
        self._menus = Menus(width=2)

    def choose(
        self,
        before: NDArray[np.uint8],
        points: NDArray[np.uint32],
        after: NDArray[np.uint8],
        fractions: Integers,
    ) -> Integers:
        """The first and the second code point of each edit's outcome."""
        situations = (points * _KINDS + before) * _KINDS + after
        return self._menus.choose(situations.astype(np.int64), fractions, self._menu_in)

    def _menu_in(self, situation: int) -> Menu:
        point, neighbours = divmod(situation, _KINDS**2)
        outcomes, limits = self.at(neighbours // _KINDS, chr(point), neighbours % _KINDS)
        return Menu([(*map(ord, outcome), _NOTHING, _NOTHING)[:2] for outcome in outcomes], limits)


def edit_text(text: str, key: int, rate: tuple[float, float], edits: Edits) -> str:
    table, edits_at, kinds = kind_table(), edits.at, kinds_in(text)
    letters = (np.frombuffer(kinds, np.uint8) >= FIRST_EDITABLE).nonzero()[0].data

    share, rounding = draw(key, 0)
    count = int(len(letters) * (rate[0] + (rate[1] - rate[0]) * (share / ONE)) + rounding / ONE)
    draws = draw_each(key, range(1, count + 1))
    room = len(letters) - count + 1
    places = sorted([place * room // ONE for place, _ in draws])

    pieces = []
    copied = 0
    for number, place in enumerate(places):
        at = letters[place + number]
        outcomes, limits = edits_at(kinds[at - 1], text[at - 1], kinds[at + 1])
        outcome = outcomes[bisect_right(limits, draws[number][1])]
        kinds[at] = table[ord(outcome[-1])] if outcome else kinds[at - 1]
        pieces += [text[copied : at - 1], outcome]
        copied = at
    return "".join(pieces) + text[copied:]


def edit_batch(
    texts: Sequence[str], keys: Keys, rate: tuple[float, float], edits: Edits
) -> list[str]:
    points = encode_points("\n".join(["", *texts, ""])).copy()
    frames = np.cumsum(np.array([-1, *map(len, texts)]) + 1)
    kinds = kinds_of(points)
    for row in set((frames.searchsorted(doubtful_places(points, kinds)) - 1).tolist()):
        kinds[frames[row] : frames[row + 1] + 1] = kinds_in(texts[row])

    at, fractions = _place_edits(kinds, frames, keys, rate)
    first, second = np.zeros_like(at), np.zeros_like(at)
    # An edit must see the result of one directly before it, so runs of edits go in waves.
    touches_next = np.diff(at, append=-1) == 1
    wave = np.flatnonzero(np.diff(at, prepend=-1) != 1)
    while wave.size:
        here = at[wave]
        first[wave], second[wave] = edits.choose(
            kinds[here - 1], points[here], kinds[here + 1], fractions[wave]
        )
        last = np.where(second[wave] != _NOTHING, second[wave], first[wave])
        kinds[here] = np.where(last != _NOTHING, kinds_of(last), kinds[here - 1])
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
    kinds: NDArray[np.uint8], frames: Integers, keys: Keys, rate: tuple[float, float]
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
