"""Words and sentence comparison for any script. Marks belong to their word."""

import unicodedata

import regex

WORD = regex.compile(r"\p{L}[\p{L}\p{M}\u200c\u200d]*")
_NOT_COMPARED = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def fold(text: str) -> str:
    """Lower case, with one spelling for each accented letter."""
    return unicodedata.normalize("NFC", text.lower())


def has_letters(text: str) -> bool:
    return WORD.search(text) is not None


def comparison_key(sentence: str) -> str:
    """Equal for sentences that differ only in case, spacing, punctuation or Unicode form."""
    return _NOT_COMPARED.sub("", unicodedata.normalize("NFKC", sentence).casefold()) or sentence
