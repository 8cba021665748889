"""The reasons for which a model's translation is unfit to train on."""

import re
from collections.abc import Callable
from typing import NamedTuple

from hf_lowmt.corpus import cleaning
from hf_lowmt.errors import InputError, checked_count
from hf_lowmt.text.languages import Direction, script_of
from hf_lowmt.text.words import comparison_key, has_letters

MIN_WORDS, MAX_RATIO = 2, 3.0

_WITHOUT_SPACES = {"Hani", "Hans", "Hant", "Jpan", "Khmr", "Laoo", "Mymr", "Thai", "Tibt"}
# Three times in a row, because many languages say a word twice. A shorter unit counts in pairs.
_LOOP = re.compile(r"(.{4,200}?)\1\1")


class Translated(NamedTuple):
    original: str
    text: str
    reached_limit: bool


def drop_filters(
    direction: Direction, min_words: int = MIN_WORDS, max_ratio: float | None = None
) -> dict[str, Callable[[Translated], bool]]:
    """Words are not counted in a script without spaces, and its lengths compare loosely."""
    checked_count("min_words", min_words)
    read_is_spaced, written_is_spaced = (
        script_of(code) not in _WITHOUT_SPACES for code in direction
    )
    if max_ratio is None:
        max_ratio = MAX_RATIO if read_is_spaced == written_is_spaced else cleaning.MAX_RATIO
    if not max_ratio >= 1:
        raise InputError(f"max_ratio is {max_ratio!r}; accepted: 1 or more")

    def is_too_short(pair: Translated) -> bool:
        sides = ((pair.original, read_is_spaced), (pair.text, written_is_spaced))
        return any(is_spaced and _words(text) < min_words for text, is_spaced in sides)

    return {
        "blank": lambda pair: not (has_letters(pair.original) and has_letters(pair.text)),
        "copy": lambda pair: comparison_key(pair.text) == comparison_key(pair.original),
        "loop": lambda pair: loops(pair.text) and (pair.reached_limit or not loops(pair.original)),
        "length_limit": lambda pair: pair.reached_limit,
        "one_word": lambda pair: written_is_spaced and _words(pair.text) == 1 < min_words,
        "too_short": is_too_short,
        "length_ratio": lambda pair: cleaning.length_ratio((pair.original, pair.text)) > max_ratio,
    }


def _words(text: str) -> int:
    """Punctuation that stands apart is no word."""
    return sum(any(map(str.isalnum, word)) for word in text.split())


def loops(text: str) -> bool:
    return _LOOP.search(f"{text.lower()} ") is not None
