"""Phrase tables in the text format of Moses."""

import gzip
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.errors import InputError
from hf_lowmt.files import write_bytes
from hf_lowmt.lexicon.phrases.pairs import PhrasePair

_ESCAPES = {"&": "&amp;", "|": "&#124;", "<": "&lt;", ">": "&gt;", "[": "&#91;", "]": "&#93;"}
_ESCAPING = str.maketrans(_ESCAPES)
_UNESCAPED = {new: old for old, new in _ESCAPES.items()} | {"&apos;": "'", "&quot;": '"'}
_ESCAPE = re.compile("|".join(_UNESCAPED))
_ROUNDED_ONE = 1.001
_ACCEPTED = (
    "accepted: SOURCE ||| TARGET ||| four scores between 0 and 1, and optionally "
    "||| ALIGNMENT ||| three counts"
)


def write_moses(file: Path, pairs: Iterable[PhrasePair]) -> None:
    """In byte order, which Moses needs to make a binary table."""
    content = b"".join(sorted(_line_of(pair).encode() for pair in pairs))
    write_bytes(file, gzip.compress(content, mtime=0) if file.suffix.lower() == ".gz" else content)


def read_moses(file: Path, encoding: str) -> Iterator[PhrasePair]:
    for number, line in enumerate(file_lines(file, encoding), 1):
        try:
            if line:
                yield _pair_of(line)
        except (ValueError, OverflowError):
            raise InputError(f"{file}, line {number}: no phrase pair; {_ACCEPTED}") from None


def _line_of(pair: PhrasePair) -> str:
    phrases = [" ".join(side.split()).translate(_ESCAPING) for side in (pair.source, pair.target)]
    inverse, direct = pair.inverse_probability, pair.probability
    scores = [inverse, pair.inverse_lexical_weight, direct, pair.lexical_weight]
    fields = [*phrases, " ".join(map(repr, scores))]
    if pair.seen:
        totals = [round(pair.seen / (share or 1)) for share in (inverse, direct, 1)]
        fields += ["", " ".join(map(str, totals))]
    return " ||| ".join(fields) + "\n"


def _score(text: str) -> float:
    if not 0 <= (score := float(text)) <= _ROUNDED_ONE:
        raise ValueError
    return min(score, 1.0)


def _pair_of(line: str) -> PhrasePair:
    source, target, scores, _links, counts, *_ = *map(str.strip, line.split("|||")), "", ""
    # Older tables have a fifth score, the constant phrase penalty.
    inverse, inverse_lexical, direct, lexical = map(_score, scores.split()[:4])
    seen = max(round(float(counts.split()[2])), 1) if len(counts.split()) > 2 else None
    source, target = (
        _ESCAPE.sub(lambda match: _UNESCAPED[match[0]], text) for text in (source, target)
    )
    return PhrasePair(source, target, direct, inverse, lexical, inverse_lexical, seen)
