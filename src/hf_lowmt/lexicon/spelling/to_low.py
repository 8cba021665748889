"""Rewriting the big language as the small one."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from random import Random
from typing import Self

from hf_lowmt.lexicon.spelling.contents import Contents
from hf_lowmt.lexicon.spelling.rules import Rule, Rules
from hf_lowmt.lexicon.spelling.tokens import ELISION, MARKERS, Case, Token, joined
from hf_lowmt.lexicon.spelling.writing import Writing
from hf_lowmt.text.words import without_accents

# Sharpens the choice among a word's forms: the rarer ones are more often mistakes.
_COUNT_POWER = 2
ATTESTED = 5
_REMEMBERED_WORDS = 200_000


class ToLow:
    """The part of a spelling model that imitation needs, light enough to hash and to copy."""

    def __init__(self, packed: str) -> None:
        self._packed = packed
        self._words, rules, writings, self._elides_before, ordinary = json.loads(packed)
        self._respelt = lru_cache(_REMEMBERED_WORDS)(Rules(Rule(*rule) for rule in rules).apply)
        self._big, self._small = (Writing(*fields) for fields in writings)
        self._ordinary = set(ordinary)

    @classmethod
    def of(cls, contents: Contents) -> Self:
        rules = contents.spelling_rules().rules
        writings = [contents.big_writing, contents.small_writing]
        ordinary = sorted(contents.bigrams.keys() - contents.names.keys() | contents.words.keys())
        return cls(
            json.dumps(
                [_well_attested(contents), rules, writings, contents.elides_before, ordinary]
            )
        )

    def rewrite(self, line: str, strength: float, generator: Random) -> str:
        changes: list[tuple[int, int, str]] = []
        for tokens in self._big.sentences(line):
            written, written_start = "", 0
            # From the right, since a word's form may depend on that of the next.
            sentence = []
            for key, start, end in reversed(list(self._stretches(line, tokens))):
                is_next = end + 1 == written_start and line[end] == " "
                may_elide = is_next and written[0] in self._elides_before
                written, written_start = key, start
                if generator.random() < strength:
                    written = self._form(key, may_elide, generator)
                if written != key:
                    sentence.append((start, end, written))
            changes += reversed(sentence)
        return self._small.spliced(line, changes)

    def _stretches(self, line: str, tokens: list[Token]) -> Iterator[tuple[str, int, int]]:
        """The words and listed pairs of words that may change."""
        taken = 0
        for at, token in enumerate(tokens):
            may_be_name = token.case is Case.OPENING and token.key not in self._ordinary
            if at < taken or token.key in MARKERS or may_be_name:
                continue
            if (both := joined(line, token, tokens[at + 1])) and both in self._words:
                taken = at + 2
                yield both, token.start, tokens[at + 1].end
            else:
                yield token.key, token.start, token.end

    def _form(self, key: str, may_elide: bool, generator: Random) -> str:
        forms: dict[str, int] = self._words.get(key, {})
        elided = [form for form in forms if may_elide and form[-1] == ELISION]
        usable = elided or [form for form in forms if form == form.strip(ELISION)]
        if len(usable) > 1:
            return generator.choices(usable, [forms[form] ** _COUNT_POWER for form in usable])[0]
        return usable[0] if usable else key if forms else self._respelt(key)

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self._packed,)


def _well_attested(contents: Contents) -> dict[str, dict[str, int]]:
    """A word that is frequent in the big text's domain alone attracts a rare look-alike, which
    would then replace it everywhere. Such a pair needs the support of the rules."""
    respell = contents.spelling_rules().apply
    totals = Counter({word: sum(after.values()) for word, after in contents.bigrams.items()})
    small_size = sum(
        sum(forms.values()) for forms in (*contents.words.values(), contents.unmatched)
    )
    scale, attested = small_size / totals.total(), {}
    for high, forms in contents.words.items():
        regular = {without_accents(high), without_accents(respell(high))}
        least = min(ATTESTED, scale * totals[high])
        if kept := {
            it: n for it, n in forms.items() if n >= least or without_accents(it) in regular
        }:
            attested[high] = kept
    return attested
