"""The forms that the big language's words take in the small one."""

import json
from collections import Counter
from typing import Self

from hf_lowmt.lexicon.spelling.contents import Contents
from hf_lowmt.lexicon.spelling.rules import Rule, Rules
from hf_lowmt.lexicon.spelling.tokens import ELISION, ways_to_part
from hf_lowmt.lexicon.spelling.writing import Writing
from hf_lowmt.text.words import without_accents

# Sharpens the choice among a word's forms: the rarer ones are more often mistakes.
_COUNT_POWER = 2
ATTESTED = 5


class ToLow:
    """The part of a spelling model that imitation needs, light enough to hash and to copy."""

    def __init__(self, packed: str) -> None:
        self._packed = packed
        words, rules, writings, elides_before, ordinary = json.loads(packed)
        self._words: dict[str, dict[str, int]] = words
        self._rules = Rules(Rule(*rule) for rule in rules)
        self.big, self.small = (Writing(*fields) for fields in writings)
        self.ordinary: set[str] = set(ordinary)
        """Words that are no names, even with a capital."""
        self.elides_before: str = elides_before
        self.eliding = {
            word for word, forms in words.items() if any(form[-1] == ELISION for form in forms)
        }
        pairs = [pair for word in words for pair in ways_to_part(word)]
        self.first_of_pairs = {first for first, _ in pairs}
        self.second_of_pairs = {second for _, second in pairs}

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

    def lists(self, key: str) -> bool:
        return key in self._words

    def forms(self, key: str, may_elide: bool) -> dict[str, int]:
        """What a word or a listed pair of words may become, with weights."""
        if not (forms := self._words.get(key)):
            return {self._rules.apply(key): 1}
        elided = [form for form in forms if may_elide and form[-1] == ELISION]
        usable = elided or [form for form in forms if form == form.strip(ELISION)]
        return {form: forms[form] ** _COUNT_POWER for form in usable} or {key: 1}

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
            form: n for form, n in forms.items() if n >= least or without_accents(form) in regular
        }:
            attested[high] = kept
    return attested
