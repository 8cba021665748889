"""The pairs of spans that are consistent with a word alignment, for a whole corpus at once."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from hf_lowmt.errors import InputError
from hf_lowmt.lexicon.numbered_text import NumberedText, Places

Spans = dict[int, tuple[Places, Places]]
"""By the length of the target span, where the source spans and the target spans start."""

_NOWHERE = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Alignment:
    source: NumberedText
    target: NumberedText
    source_places: Places
    target_places: Places
    """With `source_places`, the two ends of each link."""

    @classmethod
    def of(
        cls, source: NumberedText, target: NumberedText, links: Iterable[Iterable[tuple[int, int]]]
    ) -> Self:
        accepted = "accepted: for each row, a set of (i, j) that count its split() words from 0"
        flat, sizes = array("i"), array("i")
        try:
            for of_row in links:
                distinct = sorted({(i, j) for i, j in of_row})
                flat.extend(chain.from_iterable(distinct))
                sizes.append(len(distinct))
        except InputError:
            raise
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"links, row {len(sizes) + 1}: {error}; {accepted}") from None
        if len(sizes) != len(source):
            raise InputError(f"links has {len(sizes):,} rows, not {len(source):,}; {accepted}")
        rows = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        places = []
        for text, words in zip((source, target), np.reshape(flat, (-1, 2)).T, strict=True):
            if (is_outside := (words < 0) | (words >= text.lengths[rows])).any():
                row, word = rows[is_outside][0] + 1, words[is_outside][0]
                raise InputError(f"links, row {row}: there is no word {word}; {accepted}")
            places.append(text.starts[rows] + words)
        return cls(source, target, *places)

    def reversed(self) -> Self:
        return type(self)(self.target, self.source, self.target_places, self.source_places)


def consistent_spans(alignment: Alignment, max_length: int) -> Iterator[Spans]:
    """For source spans of 1 word, then of 2, and so on.

    Two spans are consistent if they share a link, and no link leaves either for elsewhere.
    """
    source, target, size = alignment.source, alignment.target, len(alignment.source.words)
    first_of_word, last_of_word = np.full(size, _NOWHERE, np.int32), np.full(size, -1, np.int32)
    np.minimum.at(first_of_word, alignment.source_places, alignment.target_places)
    np.maximum.at(last_of_word, alignment.source_places, alignment.target_places)
    source_links = _links_before(alignment.source_places, source)
    target_links = _links_before(alignment.target_places, target)
    free_before, free_after = _unaligned_neighbours(target, np.diff(target_links) > 0)
    first, last = first_of_word, last_of_word
    for length in range(1, min(max_length, int(source.lengths.max(initial=0))) + 1):
        count = size - length + 1
        first = np.minimum(first[:count], first_of_word[length - 1 :])
        last = np.maximum(last[:count], last_of_word[length - 1 :])
        is_in_a_line = source.line_of[:count] == source.line_of[length - 1 :]
        at = np.flatnonzero(is_in_a_line & (last >= 0) & (last - first < max_length))
        # The target span holds all links of the source span, so it has no others if it has as many.
        held = target_links[last[at] + 1] - target_links[first[at]]
        at = at[held == source_links[at + length] - source_links[at]].astype(np.int32)
        start, end = first[at], last[at]
        yield _widened(at, start, end - start + 1, free_before[start], free_after[end], max_length)


def _widened(
    sources: Places, targets: Places, lengths: Places, before: Places, after: Places, most: int
) -> Spans:
    """Each target span as it is, and with the unaligned words beside it."""
    spans = {}
    for length in range(1, most + 1):
        added = length - lengths
        least_before = np.maximum(added - after, 0)
        ways = np.maximum(np.minimum(added, before) - least_before + 1, 0)
        if len(which := np.repeat(np.arange(len(ways)), ways)):
            shift = least_before[which] + np.arange(len(which)) - (ways.cumsum() - ways)[which]
            spans[length] = sources[which], (targets[which] - shift).astype(np.int32)
    return spans


def _links_before(places: Places, text: NumberedText) -> Places:
    return np.bincount(places + 1, minlength=len(text.words) + 1).cumsum(dtype=np.int32)


def _unaligned_neighbours(text: NumberedText, is_aligned: np.ndarray) -> tuple[Places, Places]:
    """For each word, how many unaligned words of its line come just before it, and just after."""
    place = np.arange(len(is_aligned), dtype=np.int32)
    previous = np.maximum.accumulate(np.where(is_aligned, place, -1))
    following = np.minimum.accumulate(np.where(is_aligned, place, _NOWHERE)[::-1])[::-1]
    run_start = np.maximum(np.append(-1, previous)[:-1] + 1, text.starts[text.line_of])
    run_end = np.minimum(np.append(following, _NOWHERE)[1:], text.starts[text.line_of + 1])
    return (place - run_start).astype(np.int32), (run_end - place - 1).astype(np.int32)
