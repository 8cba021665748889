"""Words and sentence comparison for any script. Marks belong to their word."""

import unicodedata

import regex

WORD = regex.compile(r"\p{L}[\p{L}\p{M}\u200c\u200d]*")
_ACCENTS = regex.compile(
    r"[\p{Mn}&&[\p{InSC=Other}\p{InSC=Nukta}\p{InSC=Bindu}\p{InSC=Tone_Mark}]]", regex.V1
)
_NOT_COMPARED = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def fold(text: str) -> str:
    """Lower case, with one spelling for each accented letter."""
    return unicodedata.normalize("NFC", text.lower())


def without_accents(text: str) -> str:
    """Without accents, tone marks, nuktas and nasal signs. Vowel signs stay."""
    return _ACCENTS.sub("", unicodedata.normalize("NFD", text))


def has_letters(text: str) -> bool:
    return WORD.search(text) is not None


def comparison_key(sentence: str) -> str:
    """Equal for sentences that differ only in case, spacing, punctuation or Unicode form."""
    return _NOT_COMPARED.sub("", unicodedata.normalize("NFKC", sentence).casefold()) or sentence
