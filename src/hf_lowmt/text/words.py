"""Words and sentence comparison for any script. Marks belong to their word."""

import re
import unicodedata

import regex

WORD = regex.compile(r"\p{L}[\p{L}\p{M}\u200c\u200d]*")
# The words of `str.split`, whose white space is that of `re`, not of `regex`.
SPLIT_WORD = re.compile(r"\S+")
# A word with its inner apostrophes and hyphens, or any other character alone.
PHRASE_TOKEN = regex.compile(
    r"[\p{L}\p{N}](?:[\p{L}\p{M}\p{N}\u200c\u200d]|['’·-](?=[\p{L}\p{N}]))*|\S"
)
_ACCENTS = regex.compile(
    r"[\p{Mn}&&[\p{InSC=Other}\p{InSC=Nukta}\p{InSC=Bindu}\p{InSC=Tone_Mark}]]", regex.V1
)
_NOT_COMPARED = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def fold(text: str) -> str:
    """Lower case, with one spelling for each accented letter."""
    return unicodedata.normalize("NFC", text.lower())


def normalize(text: str) -> str:
    """The one form in which models read text, in training and in translation: NFC, on one line."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def token_key(token: str) -> str:
    return fold(token).replace("’", "'")


def phrase_key(phrase: str) -> tuple[str, ...]:
    """Equal for phrases that differ only in case, spacing, Unicode form or kind of apostrophe."""
    return tuple(map(token_key, PHRASE_TOKEN.findall(phrase)))


def without_accents(text: str) -> str:
    """Without accents, tone marks, nuktas and nasal signs. Vowel signs stay."""
    return _ACCENTS.sub("", unicodedata.normalize("NFD", text))


def has_letters(text: str) -> bool:
    return WORD.search(text) is not None


def comparison_key(sentence: str) -> str:
    """Equal for sentences that differ only in case, spacing, punctuation or Unicode form."""
    return _NOT_COMPARED.sub("", unicodedata.normalize("NFKC", sentence).casefold()) or sentence
