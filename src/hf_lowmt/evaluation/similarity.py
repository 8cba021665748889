"""How alike languages are spelt, by the longest common subsequence ratio (Melamed, 1995)."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice
from pathlib import Path
from statistics import fmean

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist

from hf_lowmt.corpus.texts import aligned_lines, table_and_column, text_lines
from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.names import split_name
from hf_lowmt.text.languages import code_in
from hf_lowmt.text.scripts import convert_any_script
from hf_lowmt.text.words import WORD, fold

MOST_LINES = 20_000
# Equally many of each language: a longer list would have a closer match for any word.
_MOST_WORDS, _FEWEST_WORDS = 2_000, 50
_LONGEST_WORD, _LONGEST_SENTENCE = 64, 2_000

Similarities = dict[str, dict[str, float]]


def compare_files(
    files: Sequence[str], *, aligned: bool, script: str | None, encoding: str
) -> Similarities:
    """Each file is `FILE` or `NAME=FILE`. A language code in its name serves as its name."""
    paths = dict(map(_named, files))
    if len(paths) < max(len(files), 2):
        raise InputError("give two or more files, each with a name of its own, as in NAME=FILE")
    if aligned:
        rows = aligned_lines(list(paths.values()), encoding)
        return sentence_similarities(
            list(paths), ([_in(script, cell) for cell in row] for row in rows)
        )
    return word_similarities(
        {
            name: (_in(script, line) for line in text_lines(path, encoding))
            for name, path in paths.items()
        }
    )


def word_similarities(texts: Mapping[str, Iterable[str]]) -> Similarities:
    """From any text: each frequent word's ratio with the other language's closest, averaged."""
    counts = {name: _word_counts(name, lines) for name, lines in texts.items()}
    size = min(_MOST_WORDS, *map(len, counts.values()))
    words = {name: [word for word, _ in tally.most_common(size)] for name, tally in counts.items()}
    found = {}
    for one, other in combinations(words, 2):
        ratios = cdist(words[one], words[other], scorer=LCSseq.normalized_similarity)
        found[one, other] = fmean(float(np.mean(ratios.max(axis))) for axis in (0, 1))
    return _table(list(words), found)


def sentence_similarities(names: Sequence[str], rows: Iterator[Sequence[str]]) -> Similarities:
    """From sentences and their translations: the ratio of each two, averaged."""
    folded = [[fold(cell[:_LONGEST_SENTENCE]) for cell in row] for row in islice(rows, MOST_LINES)]
    deque(rows, 0)  # Files of unequal length show only at the end.
    found = {}
    for (i, one), (j, other) in combinations(enumerate(names), 2):
        ratios = [
            LCSseq.normalized_similarity(text[i], text[j]) for text in folded if text[i] and text[j]
        ]
        if not ratios:
            raise InputError(f"{one} and {other} have no line with text on both sides")
        found[one, other] = fmean(ratios)
    return _table(names, found)


def _named(argument: str) -> tuple[str, Path]:
    name, file = split_name(argument)
    return name or table_and_column(file)[1] or code_in(file.name) or argument, file


def _in(script: str | None, line: str) -> str:
    return convert_any_script(line, script) if script else line


def _word_counts(name: str, lines: Iterable[str]) -> Counter[str]:
    counts = Counter(
        word[:_LONGEST_WORD]
        for line in islice(filter(None, lines), MOST_LINES)
        for word in WORD.findall(fold(line))
    )
    if len(counts) < _FEWEST_WORDS:
        raise InputError(
            f"{name} has {len(counts)} different words; comparing needs at least {_FEWEST_WORDS}, "
            "and is best done on some hundred sentences or more"
        )
    return counts


def _table(names: Sequence[str], found: Mapping[tuple[str, str], float]) -> Similarities:
    both_ways = {**found, **{(other, one): value for (one, other), value in found.items()}}
    return {
        one: {other: 100 * both_ways.get((one, other), 1.0) for other in names} for one in names
    }
