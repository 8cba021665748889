"""Tokenising each word once. A preset's tokens never span a space, and most words recur."""

from collections.abc import Callable
from itertools import chain

from hf_lowmt.models.families.preset import PresetProcessor
from hf_lowmt.models.families.processor import Processor, Rows
from hf_lowmt.text.languages import Direction, Side

_MOST_WORDS = 300_000
# The tokenizer's own sign for a space, which at the start of a text it would take for one.
_SPACE_SIGN = "▁"


def pair_encoder(
    processor: Processor,
) -> Callable[[list[str], list[str], Direction], tuple[Rows, Rows]]:
    """`processor.encode_pairs`, or something faster with the same results."""
    return (
        _WordCache(processor) if isinstance(processor, PresetProcessor) else processor
    ).encode_pairs


class _WordCache:
    def __init__(self, processor: Processor) -> None:
        self._processor = processor
        self._known: dict[Side, dict[str, tuple[int, ...]]] = {"source": {}, "target": {}}

    def encode_pairs(
        self, sources: list[str], targets: list[str], direction: Direction
    ) -> tuple[Rows, Rows]:
        [source], [target] = self._processor.encode_pairs([""], [""], direction)
        return self._encoded(sources, "source", source), self._encoded(targets, "target", target)

    def _encoded(self, texts: list[str], side: Side, empty: list[int]) -> Rows:
        *tags, end = empty
        known = self._known[side]
        if len(known) > _MOST_WORDS:
            known.clear()
        new = list(set(chain.from_iterable(map(_words, texts))).difference(known))
        rows = self._processor.vocabularies[side].encode(new, ended=False)
        known.update(zip(new, map(tuple, rows), strict=True))
        return [[*tags, *chain(*map(known.__getitem__, _words(text))), end] for text in texts]


def _words(text: str) -> list[str]:
    return [text] if _SPACE_SIGN in text else text.split(" ")
