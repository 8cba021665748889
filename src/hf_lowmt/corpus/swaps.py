"""Cells that stand in each other's column: in single rows, or in a whole table."""

import heapq
import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hf_lowmt.text.languages import script_of, written_in
from hf_lowmt.text.words import WORD, fold

Array = NDArray[Any]

_SAMPLE_ROWS, _MIN_ROWS, _CHUNK_ROWS = 10_000, 40, 2_000
_CELL_CHARACTERS = 150
_HASH_BITS = 18
_LENGTH_SLACK = 20  # Draws the score of a short row towards 0.
_MIN_SEPARATION = 1.6  # Two columns of one language come to about 1.1.
_MIN_SHARE_OF_USUAL, _MIN_DEVIATIONS = 0.3, 4.0

# Model-written. Words that close relatives share are mostly left out.
_FUNCTION_WORDS = {
    "eng": "the of and to in is that it for you was with are this have not he they on be",
    "spa": "el la los las y del una con es su al lo pero muy yo sus más hay fue cuando",
    "fra": "le les des et est une du dans pour pas je il qui au ce sur vous avec sont nous",
    "por": "os do da não em um uma com é ao dos das foi você eu mais seu são ele muito",
    "deu": "der die das und ist nicht ein eine ich zu den mit von sie auf für sich dem im auch",
    "ind": "yang dan ini itu dengan untuk tidak dari dalam akan pada saya adalah ke juga mereka",
    "swh swa": "na ya wa kwa ni za katika kuwa cha kama hiyo hii vya lakini huo kwamba sana",
    "rus": "и в не что он с как это я по но из к она был его вы мы для от",
    "hin": "है हैं में की और से को का नहीं था यह पर ने कि लिए थे मैं वह",
    "arb ara": "في من على إلى أن عن التي الذي هذا هذه مع كان لا ما لم هو قد ذلك",
}
_MIN_WORD_SHARE, _MIN_TIMES_MORE = 0.08, 3


def find_swapped(rows: Callable[[], Iterable[tuple[str, str]]]) -> list[int]:
    """Positions of rows in which each cell is spelled like most of the other column."""
    generator = random.Random(0)
    heads = (
        (position, (first[:_CELL_CHARACTERS], second[:_CELL_CHARACTERS]))
        for position, (first, second) in enumerate(rows())
        if first != second
    )
    sample = heapq.nsmallest(_SAMPLE_ROWS, heads, key=lambda _: generator.random())
    if len(sample) < _MIN_ROWS:
        return []
    # Each half of the rows is judged by what the other teaches, so that none vouches for itself.
    weights = np.array(
        [_learn([row for position, row in sample if _half(position) != half]) for half in (0, 1)]
    )
    positions, pairs = zip(*sample, strict=True)
    margins = np.abs(_leanings(pairs, np.array(positions), weights).sum(axis=0))
    # By length, or a word list among the sentences would pass for doubt about the languages.
    sizes = [len(first) + len(second) for first, second in pairs]
    usual = _weighted_median(margins, sizes)
    deviation = 1.48 * _weighted_median(np.abs(margins - usual), sizes)
    if usual < _MIN_SEPARATION * deviation:
        return []
    # The closer the languages, the more of the correct rows come near or below 0.
    limit = min(-_MIN_SHARE_OF_USUAL * usual, usual - _MIN_DEVIATIONS * deviation)
    swapped: list[int] = []
    remaining, start = iter(rows()), 0
    while chunk := list(islice(remaining, _CHUNK_ROWS)):
        numbers = np.arange(start, start + len(chunk))
        leanings = _leanings(chunk, numbers, weights)
        swapped += numbers[(leanings.sum(axis=0) < limit) & (leanings.max(axis=0) < 0)].tolist()
        start += len(chunk)
    return swapped


def columns_look_swapped(rows: Iterable[Sequence[str]], codes: Sequence[str]) -> bool:
    """Whether, in the first rows, a language's script or function words fill the other column."""
    samples = list(zip(*islice(rows, _CHUNK_ROWS), strict=True)) or [()] * len(codes)
    as_named, turned = (
        sum(sum(map(written_in(code), cells)) for code, cells in zip(order, samples, strict=True))
        for order in (codes, codes[::-1])
    )
    if turned > 2 * as_named:
        return True
    counts = [Counter(WORD.findall(fold(" ".join(cells)))) for cells in samples]
    for (code, own), (other_code, other) in permutations(zip(codes, counts, strict=True), 2):
        words = _function_words(code)
        # A few frequent matches may be words of another language that are spelled the same.
        is_varied = 2 * sum(word in other for word in words) > len(words)
        if is_varied and own and script_of(code) == script_of(other_code):
            own_share, share = (
                sum(counted[w] for w in words) / counted.total() for counted in (own, other)
            )
            if share > max(_MIN_WORD_SHARE, _MIN_TIMES_MORE * own_share):
                return True
    return False


def _function_words(code: str) -> list[str]:
    return next(
        (words.split() for names, words in _FUNCTION_WORDS.items() if code[:3] in names), []
    )


def _weighted_median(values: Array, weights: Sequence[int]) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _half(positions: Array | int) -> Array:
    """Not even and odd, which a pattern in the file might follow."""
    return np.asarray(np.bitwise_count(positions) % 2, int)


def _trigrams(cells: Iterable[str]) -> tuple[Array, Array]:
    """The hashed character trigrams of all cells in a run, and how many each cell has."""
    heads = [f" {cell[:_CELL_CHARACTERS].lower()} " for cell in cells]
    points = np.frombuffer("".join([*heads, "  "]).encode("utf-32-le", "replace"), np.uint32)
    mixed = ((points[:-2] * 65_599 + points[1:-1]) * 65_599 + points[2:]) * 2_654_435_761
    hashes, sizes = mixed >> (32 - _HASH_BITS), np.array([len(head) for head in heads], int)
    ends = sizes.cumsum()
    hashes[ends - 1] = hashes[ends - 2] = 0  # These reach into the next cell.
    return hashes, sizes


def _learn(rows: Sequence[tuple[str, str]]) -> Array:
    """The log odds of each trigram for the first column."""
    first, second = (
        np.bincount(_trigrams(row[side] for row in rows)[0], minlength=1 << _HASH_BITS)
        for side in (0, 1)
    )
    ratio = (first.sum() + 1) / (second.sum() + 1)
    # Smoothed in proportion to each column's size, so that an unseen trigram weighs nothing.
    weights = np.log((first / ratio**0.5 + 1) / (second * ratio**0.5 + 1))
    weights[0] = 0
    return np.asarray(weights, np.float32)


def _leanings(rows: Sequence[tuple[str, str]], positions: Array, weights: Array) -> Array:
    """For each side and row, how much more the cell is like its own column than the other."""
    leanings = []
    for side, sign in enumerate((1, -1)):
        hashes, sizes = _trigrams(row[side] for row in rows)
        odds = weights.take(hashes + np.repeat(_half(positions) << _HASH_BITS, sizes))
        totals = np.add.reduceat(odds, sizes.cumsum() - sizes)
        leanings.append(sign * totals / (sizes + _LENGTH_SLACK))
    return np.array(leanings)
