"""Cutting lines to a model's limit, and putting the pieces into batches."""

from collections.abc import Callable, Iterator
from itertools import chain

from hf_lowmt.models.families.base import Rows
from hf_lowmt.text.sentences import split_to_fit
from hf_lowmt.text.words import has_letters

# A tokenizer needs far more memory for its result than the text does.
_MEASURED_AT_ONCE = 1_000


class Pieces:
    """What the model must translate of some lines: each piece once, and none without letters."""

    def __init__(self, lines: list[str], encode: Callable[[list[str]], Rows], limit: int) -> None:
        self._encode = encode
        self._lengths: dict[str, int] = {}
        for start in range(0, len(lines), _MEASURED_AT_ONCE):
            some = lines[start : start + _MEASURED_AT_ONCE]
            self._lengths.update(zip(some, map(len, encode(some)), strict=True))
        self.by_line = {
            line: split_to_fit(line, lambda it: self._length(it) <= limit) for line in lines
        }
        needed = filter(has_letters, dict.fromkeys(chain.from_iterable(self.by_line.values())))
        self._longest_first = sorted(needed, key=self._length, reverse=True)

    def __len__(self) -> int:
        return len(self._longest_first)

    def batches(self, size_for: Callable[[int], int]) -> Iterator[list[str]]:
        """`size_for` is given the number of tokens of a batch's longest piece."""
        start = 0
        while start < len(self):
            end = start + size_for(self._length(self._longest_first[start]))
            yield self._longest_first[start:end]
            start = end

    def _length(self, text: str) -> int:
        if text not in self._lengths:
            self._lengths[text] = len(self._encode([text])[0])
        return self._lengths[text]
