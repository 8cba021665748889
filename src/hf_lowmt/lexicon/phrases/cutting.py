"""Cutting scored phrase pairs out of the text that they stand in."""

from collections.abc import Iterable, Iterator

import numpy as np
import regex
from numpy.typing import NDArray

from hf_lowmt.corpus.rows import Row
from hf_lowmt.lexicon.phrases.pairs import PhrasePair
from hf_lowmt.lexicon.phrases.spans import Alignment
from hf_lowmt.text.words import SPLIT_WORD

_STOP = regex.compile(r"(?r)\p{Terminal_Punctuation}+\Z")
_ABBREVIATION = regex.compile(r"(?r)\p{L}\p{M}*\.\p{L}[\p{L}\p{M}]*\.\Z")


def cut_pairs(
    scored: NDArray[np.void], alignment: Alignment, rows: Iterable[Row]
) -> Iterator[PhrasePair]:
    scored = scored[np.argsort(scored["source"], kind="stable")]
    lines = alignment.source.line_of[scored["source"]]
    scored["source"] -= alignment.source.starts[lines]
    scored["target"] -= alignment.target.starts[lines]
    bounds = np.searchsorted(lines, np.arange(len(alignment.source) + 1)).tolist()
    for (source, target), start, end in zip(rows, bounds[:-1], bounds[1:], strict=True):
        if start == end:
            continue
        in_source, in_target = _word_spans(source), _word_spans(target)
        for i, source_length, j, target_length, *scores in scored[start:end].tolist():
            phrases = _ending_alike(
                source[in_source[i][0] : in_source[i + source_length - 1][1]],
                target[in_target[j][0] : in_target[j + target_length - 1][1]],
            )
            yield PhrasePair(*phrases, *scores)


def _word_spans(line: str) -> list[tuple[int, int]]:
    return [word.span() for word in SPLIT_WORD.finditer(line)]


def _ending_alike(source: str, target: str) -> tuple[str, str]:
    """A stop or a comma that only one side happens to stand before is no part of the phrase."""
    if source[-1].isalpha() and target[-1].isalpha():
        return source, target
    in_source, in_target = _STOP.match(source), _STOP.match(target)
    if in_source and in_target:
        return source, target
    return _without(in_source, source), _without(in_target, target)


def _without(stop: regex.Match[str] | None, phrase: str) -> str:
    rest = phrase[: stop.start()] if stop else phrase
    # One that stands apart is a word, and those of "U.S." and "¿Qué?" belong to the phrase.
    is_own = not rest[-1:].strip() or _ABBREVIATION.search(phrase) or {"¿", "¡"} & set(rest)
    return phrase if is_own else rest
