"""Stretches of a corpus where the two sides have slipped out of line.

Each first cell is compared with the second cells around it, by length, digits, punctuation and
capitals. A Viterbi path then picks a lag for every row, or none.
"""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MAX_OFFSET = 20
_OFFSETS = np.array(sorted(range(-MAX_OFFSET, MAX_OFFSET + 1), key=abs))
_NO_PARTNER = len(_OFFSETS)  # The state after those of the offsets.
_CHUNK_ROWS, _WINDOW_ROWS, _MAX_WINDOWS = 2_000, 48, 400
_LENGTH_SLACK = 15  # Short cells differ more in proportion.
_CLEAR_FIT = 0.65  # Of the misfit of unrelated rows.
_MIN_CLEAR_SHARE = 0.02
_LOOSE_PAIRS = 0.03  # Keeps one free translation from counting for much.
# Natural logarithms of odds.
_SWITCH_COST, _MIN_EVIDENCE, _ROW_COST, _NO_PARTNER_COST = 7.0, 7.0, 0.03, 0.1
_PUNCTUATION = ("QUESTION", "EXCLAMATION", "COLON", "PARENTHESIS", "PERCENT", "COMMA")
_DIGITS, _SIGNS, _CAPITALS = 0x3FF, 0xFC00, 0xFFFF0000
FEWEST_ROWS = _WINDOW_ROWS


class Slip(NamedTuple):
    """Rows `first` to `last` inclusive, whose translations are mostly `offset` rows further on."""

    first: int
    last: int
    offset: int | None


def find_slips(rows: Callable[[], Iterable[tuple[str, str]]]) -> list[Slip]:
    """Finds nothing unless lengths clearly match, at some offset, somewhere in the corpus."""
    lengths, marks = _measure(iter(rows()))
    if lengths.shape[1] < FEWEST_ROWS:
        return []
    typical = np.median(lengths, axis=1, keepdims=True) + 1
    sizes = np.log(lengths * (typical.max() / typical) + _LENGTH_SLACK)
    matched, partners = _clear_pairs(sizes)
    if not len(matched):
        return []
    model = _PairModel(sizes, marks, matched, partners)
    states, gains = _best_path(model.evidence(), sizes.shape[1])
    slips = []
    for start, end in np.flatnonzero(np.diff(states > 0, prepend=0, append=0)).reshape(-1, 2):
        path = states[start:end]
        commonest = np.bincount(path).argmax()
        is_clear = commonest != _NO_PARTNER and np.mean(path == commonest) > 0.5
        is_certain = gains[start:end].sum() > _MIN_EVIDENCE + np.log(len(states))
        if is_certain and model.confirms(start, end, is_clear):
            offset = int(_OFFSETS[commonest]) if is_clear else None
            slips.append(Slip(int(start), int(end) - 1, offset))
    return slips


def _measure(rows: Iterator[tuple[str, str]]) -> tuple[Array, Array]:
    """The length and the marks of each cell, as arrays of side by row."""
    lengths, marks = [np.empty((2, 0), np.float32)], [np.empty((2, 0), np.uint32)]
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        sides = list(zip(*chunk, strict=True))
        lengths.append(np.array([list(map(len, cells)) for cells in sides], np.float32))
        marks.append(np.array([_marks_of(cells) for cells in sides]))
    return np.hstack(lengths), np.hstack(marks)


def _marks_of(cells: Sequence[str]) -> Array:
    # Any sentence may begin with a capital; further on, it is the initial of a name.
    heads = [f" {cell[:1].lower()[:1]}{cell[1:1000]}" for cell in cells]
    points = np.frombuffer("".join(heads).encode("utf-32-le", "replace"), np.uint32)
    starts = np.cumsum([0, *map(len, heads[:-1])])
    return np.bitwise_or.reduceat(_mark_bits().take(points, mode="clip"), starts)


@cache
def _mark_bits() -> Array:
    bits = np.zeros(0x10000, np.uint32)
    for point, character in enumerate(map(chr, range(len(bits)))):
        if character.isdecimal():
            bits[point] = 1 << int(character)
        elif character.isupper():
            bits[point] = 1 << 16 + point % 16
        elif unicodedata.category(character).startswith("P"):
            name = unicodedata.name(character, "")
            bits[point] = sum(1 << bit for bit, sign in enumerate(_PUNCTUATION, 10) if sign in name)
    return bits


def _around(side: Array, rows: Array) -> Array:
    return np.asarray(side.take(np.add.outer(_OFFSETS, rows), mode="wrap"))


def _misfits(sizes: Array, rows: Array) -> Array:
    """At each offset, how much the length ratio varies along the last axis of `rows`."""
    gaps = _around(sizes[1], rows) - sizes[0, rows]
    return np.asarray(np.abs(gaps - np.median(gaps, axis=-1, keepdims=True)).mean(axis=-1))


def _clear_pairs(sizes: Array) -> tuple[Array, Array]:
    """Rows and their partners to learn from. Most of the corpus may be out of line."""
    count = sizes.shape[1]
    windows = min(_MAX_WINDOWS, 2 * count // _WINDOW_ROWS)
    rows = np.linspace(0, count - _WINDOW_ROWS, windows, dtype=int)[:, None] + range(_WINDOW_ROWS)
    misfits = _misfits(sizes, rows)
    best = misfits.argmin(axis=0)
    clear = misfits.min(axis=0) < _CLEAR_FIT * np.median(misfits, axis=0)
    # One window can fit by luck. Windows overlap by half, so the next but one is independent.
    clear &= (best == np.roll(best, 2)) | (best == np.roll(best, -2))
    clear &= clear.mean() > _MIN_CLEAR_SHARE
    partners = rows + _OFFSETS[best, None]
    return rows[clear].ravel(), partners[clear].ravel() % count


def _agreement(first: Array, second: Array, kind: int) -> Array:
    """One of 16 levels, from how many marks of a kind are shared and how many are not."""
    shared, unshared = (
        np.bitwise_count(marks & kind) for marks in (first & second, first ^ second)
    )
    return np.asarray(4 * np.minimum(shared, 3) + np.minimum(unshared, 3))


class _PairModel:
    def __init__(self, sizes: Array, marks: Array, rows: Array, partners: Array) -> None:
        self.sizes, self.marks = sizes, marks
        gaps = sizes[1, partners] - sizes[0, rows]
        self.centre = np.median(gaps)
        self.spread = max(np.abs(gaps - self.centre).mean(), 0.03)
        self.mark_odds = {}
        for kind in (_DIGITS, _SIGNS, _CAPITALS):
            true, chance = (
                np.bincount(_agreement(marks[0, rows], others, kind).ravel(), minlength=16)
                / others.size
                for others in (marks[1, partners], _around(marks[1], rows))
            )
            self.mark_odds[kind] = (true + 3 / len(rows)) / (chance + 3 / len(rows))

    def evidence(self) -> Iterator[Array]:
        """For each row, the log odds of each state against a partner picked at random nearby."""
        for start in range(0, self.sizes.shape[1], _CHUNK_ROWS):
            rows = np.arange(start, min(start + _CHUNK_ROWS, self.sizes.shape[1]))
            gaps = _around(self.sizes[1], rows) - self.sizes[0, rows] - self.centre
            fit = (1 + (gaps / self.spread) ** 2 / 4) ** -2.5  # Student's t, for its heavy tails.
            others = _around(self.marks[1], rows)
            for kind, odds in self.mark_odds.items():
                fit *= odds.take(_agreement(self.marks[0, rows], others, kind))
            scores = np.log((1 - _LOOSE_PAIRS) * fit / fit.mean(axis=0) + _LOOSE_PAIRS)
            scores[1:] -= _ROW_COST
            yield from np.column_stack([scores.T, np.full(len(rows), -_NO_PARTNER_COST)])

    def confirms(self, start: int, end: int, has_offset: bool) -> bool:
        """Word lists, sorted lists and text with another length ratio fit badly without a slip."""
        rows = np.arange(start, end, 1 + (end - start) // _CHUNK_ROWS)
        variation = np.abs(self.sizes[:, rows] - self.sizes[:, rows - 1]).mean(axis=1).min()
        misfits = _misfits(self.sizes, rows)
        is_like_chance = misfits[0] > max(0.8 * np.median(misfits), 1.5 * self.spread)
        are_words = np.median(self.sizes[:, rows]) < np.log(2 * _LENGTH_SLACK)
        is_telling = variation > 1.7 * self.spread
        return bool(is_telling and (has_offset or (is_like_chance and not are_words)))


def _best_path(evidence: Iterable[Array], count: int) -> tuple[Array, Array]:
    """The state of each row, and what the row adds to the best path's lead over offset 0."""
    scores = np.full(_NO_PARTNER + 1, -_SWITCH_COST)
    scores[0], entered = 0, np.zeros(len(scores), int)
    states, starts, gains = (np.empty(count, dtype) for dtype in (np.int8, np.int32, np.float32))
    best = 0.0
    for row, odds in enumerate(evidence):
        entered[scores < best - _SWITCH_COST] = row
        scores = np.maximum(scores, best - _SWITCH_COST) + odds
        state = scores.argmax()
        states[row], starts[row], gains[row] = state, entered[state], scores[state] - best - odds[0]
        best = scores[state]
    while count:
        states[starts[count - 1] : count], count = states[count - 1], starts[count - 1]
    return states, gains
