"""A language's habits of writing, which say where its words end and which of them are names."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hf_lowmt.lexicon.spelling.tokens import (
    APOSTROPHES,
    ELISION,
    MARKERS,
    NAME,
    WHOLE_WORD,
    Case,
    Token,
    is_shouted,
    sentences_of,
    word_key,
)
from hf_lowmt.text.characters import main_script, script_name

SAMPLE_LINES = 10_000
# German capitalises about 30% of the words inside a sentence, and Spanish under 10%.
_CAPITALS_OF_NOUNS = 0.2
_WORDS_AFTER_ELISION = 0.25
_DOTLESS_SHARE = 0.1


class Writing(NamedTuple):
    script: str
    capitals_mark_names: bool
    elides: bool
    """An apostrophe parts two words, as in Catalan, and is no letter, as in Quechua."""
    dotless_i: bool
    """I is the capital of ı, as in Turkish."""

    @classmethod
    def of(cls, lines: Sequence[str]) -> "Writing":
        sample = lines[:SAMPLE_LINES]
        text = "\n".join(sample)
        words = Counter(map(word_key, WHOLE_WORD.findall(text)))
        after_apostrophe = [
            ending
            for word in words.elements()
            if ELISION in word and len(ending := word.rpartition(ELISION)[2]) > 1
        ]
        standing_alone = sum(ending in words for ending in after_apostrophe)
        elides = standing_alone > _WORDS_AFTER_ELISION * len(after_apostrophe)
        cases = Counter(
            token.case
            for line in sample
            for tokens in sentences_of(line, elides, dotless_i=False)
            for token in tokens
            if token.key not in MARKERS
        )
        inner = cases[Case.INNER]
        return cls(
            script=main_script(Counter(text)) or "",
            capitals_mark_names=inner <= _CAPITALS_OF_NOUNS * (inner + cases[Case.PLAIN]),
            elides=elides,
            dotless_i=text.count("ı") > _DOTLESS_SHARE * text.count("i"),
        )

    def sentences(self, line: str) -> Iterator[list[Token]]:
        """With NAME in place of each word that is certain to be a name or foreign."""
        for tokens in sentences_of(line, self.elides, self.dotless_i):
            yield [token._replace(key=NAME) if self.is_name(token) else token for token in tokens]

    def words(self, line: str) -> list[str]:
        return [
            token.key
            for tokens in self.sentences(line)
            for token in tokens
            if token.key not in MARKERS
        ]

    def is_name(self, token: Token) -> bool:
        return self.is_foreign(token.key) or (token.case is Case.INNER and self.capitals_mark_names)

    def is_foreign(self, key: str) -> bool:
        return script_name(key[0]) not in (self.script, None)

    def spliced(self, line: str, changes: Iterable[tuple[int, int, str]]) -> str:
        """Write each word between its start and end."""
        pieces, done, all_capitals = [], 0, is_shouted(line)
        for start, end, word in changes:
            pieces += [line[done:start], self.in_place_of(line[start:end], word, all_capitals)]
            done = end + (word[-1] == ELISION and line.startswith(" ", end))
        return "".join([*pieces, line[done:]])

    def in_place_of(self, old: str, word: str, all_capitals: bool) -> str:
        """The word in the case of the text that it replaces, with a space for a lost apostrophe."""
        dotted = word.replace("i", "İ") if self.dotless_i else word
        if all_capitals:
            word = dotted.upper()
        elif old[0] != old[0].lower():
            word = dotted[0].title() + word[1:]
        before = " " if old[0] in APOSTROPHES and word[0] != ELISION else ""
        after = " " if old[-1] in APOSTROPHES and word[-1] != ELISION else ""
        return before + word + after
