"""The big language's way of marking questions, on which a model trained on it relies."""

import re
from collections import Counter
from typing import NamedTuple

from hf_lowmt.lexicon.spelling.tokens import QUESTION, sentences_of
from hf_lowmt.text.words import has_letters

_SPACED_MARK = re.compile(r"(?<=\w)[ \u00a0\u202f](?=[?!])")
_USUAL, _RARE = 0.5, 0.05


class Punctuation(NamedTuple):
    opens_questions: bool
    """A question starts with ¿."""
    closes_up_marks: bool
    """No space stands before ? and !, as one does in French."""

    def applied(self, line: str) -> str:
        if self.opens_questions and "?" in line:
            pieces, done, sentence_start = [], 0, 0
            for first, *_, last in sentences_of(line):
                sentence = line[sentence_start : last.end]
                if first.key == QUESTION and "¿" not in sentence and has_letters(sentence):
                    pieces += [line[done : first.start], "¿"]
                    done = first.start
                sentence_start = last.end
            line = "".join([*pieces, line[done:]])
        return _SPACED_MARK.sub("", line) if self.closes_up_marks else line


class PunctuationCounts:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, line: str) -> None:
        if "?" in line or "!" in line:
            self._counts.update({mark: line.count(mark) for mark in "¿?!"})
            self._counts["spaced"] += len(_SPACED_MARK.findall(line))

    def habits(self) -> Punctuation:
        counts = self._counts
        return Punctuation(
            opens_questions=counts["¿"] > _USUAL * counts["?"],
            closes_up_marks=counts["spaced"] < _RARE * (counts["?"] + counts["!"]),
        )
