"""Lines as the spelling model sees them: sentences of words, names, numbers and pauses."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import regex

from hf_lowmt.text.characters import protected_spans
from hf_lowmt.text.words import fold

STATEMENT, QUESTION, PAUSE, NUMBER, NAME, UNKNOWN = MARKERS = (
    "<.>",
    "<?>",
    "<,>",
    "<0>",
    "<name>",
    "<unknown>",
)
ELISION = "'"
LONGEST_WORD = 40
_LONGEST_SENTENCE = 200

_QUESTION_MARKS = "?؟፧？"
# An apostrophe parts two words. It goes with the first, as in l'aigua, unless the second is one
# letter, as in que'l. A middle dot does not, as in col·legi.
_TOKEN = regex.compile(
    r"""
      (?P<word> (?: (?<=[\p{L}\p{M}]) ['’] )? \p{L} (?: [\p{L}\p{M}\u200c\u200d] | ·(?=\p{L}) )*
                (?: ['’] (?=\p{L}\p{M}*\p{L}) )? )
    | (?P<number> \p{N} (?: [\p{N}\p{L}\p{M}] | [.,:](?=\p{N}) )* )
    | (?P<end> \p{Sentence_Terminal}+ )
    | (?P<pause> [\p{Terminal_Punctuation}()] )
    | (?P<opening> [\p{Quotation_Mark}¿¡—] )
    """,
    regex.VERBOSE,
)


class Case(Enum):
    PLAIN = auto()
    OPENING = auto()
    """A capital where any word would have one."""
    INNER = auto()
    """A capital that is the word's own."""


class Token(NamedTuple):
    key: str
    """A folded word or a marker."""
    start: int
    end: int
    case: Case = Case.PLAIN


def sentences_of(line: str) -> Iterator[list[Token]]:
    """Each sentence, between two copies of the marker that says whether it is a question."""
    tokens: list[Token] = []
    is_opening, is_shouted = True, line.isupper()
    for match in _TOKEN.finditer(_with_protected_as_digits(line)):
        kind, text = match.lastgroup, match[0]
        if kind == "word":
            case = Case.PLAIN
            if not (is_shouted or text == text.lower()):
                case = Case.OPENING if is_opening and text.istitle() else Case.INNER
            key = word_key(text) if len(text) <= LONGEST_WORD else NAME
            tokens.append(Token(key, *match.span(), case))
        elif kind in ("number", "pause"):
            tokens.append(Token(NUMBER if kind == "number" else PAUSE, *match.span()))
        is_opening = kind in ("end", "opening") or text == ":"
        if tokens and (kind == "end" or len(tokens) == _LONGEST_SENTENCE):
            yield _between_markers(tokens, QUESTION if text[0] in _QUESTION_MARKS else STATEMENT)
            tokens = []
    if tokens:
        yield _between_markers(tokens, STATEMENT)


@lru_cache(100_000)
def word_key(word: str) -> str:
    return fold(word).replace("’", ELISION)


def is_word(key: str) -> bool:
    """Whether this is one word, as `sentences_of` would give it."""
    match = _TOKEN.fullmatch(key.strip(ELISION))
    return bool(match and match.lastgroup == "word" and len(key) <= LONGEST_WORD)


def spliced(line: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """Put each word between its start and end, in the case of the text that it replaces."""
    pieces, done, is_shouted = [""], 0, line.isupper()
    for start, end, word in changes:
        old = line[start:end]
        if is_shouted:
            word = word.upper()
        elif old[0] != old[0].lower():
            word = word[0].title() + word[1:]
        pieces.append(line[done:start])
        if old[0] in "'’" and word[0] != ELISION:
            word = f" {word}"
        if old[-1] in "'’" and word[-1] != ELISION:
            word += " "
        pieces.append(word)
        done = end + (word[-1] == ELISION and line.startswith(" ", end))
    return "".join([*pieces, line[done:]])


def _with_protected_as_digits(line: str) -> str:
    pieces, done = [], 0
    for start, end in protected_spans(line):
        pieces += [line[done:start], "0" * (end - start)]
        done = end
    return "".join([*pieces, line[done:]])


def _between_markers(tokens: list[Token], marker: str) -> list[Token]:
    start, end = tokens[0].start, tokens[-1].end
    return [Token(marker, start, start), *tokens, Token(marker, end, end)]
