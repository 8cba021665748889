"""Refusing text from which only junk would be induced."""

from hf_lowmt.errors import InputError
from hf_lowmt.lexicon.induction.word_text import WordText

FEWEST_WORDS, FEWEST_DISTINCT_WORDS, FEWEST_SEEDS = 1_000, 50, 20


def require_enough(name: str, text: WordText, min_count: int) -> None:
    advice = "and gets good with hundreds of thousands; add untranslated text"
    if text.size < FEWEST_WORDS:
        raise InputError(
            f"{name} is too little text: {text.size:,} words, without repeated lines. A dictionary "
            f"needs at least {FEWEST_WORDS:,} words of each language, {advice}"
        )
    if len(text.words) < FEWEST_DISTINCT_WORDS:
        raise InputError(
            f"{name} has only {len(text.words)} different words that occur {min_count} times or "
            f"more. A dictionary needs at least {FEWEST_DISTINCT_WORDS}; add text, with spaces "
            "between its words, or lower min_count"
        )


def require_seeds(count: int, advice: str = "Add text of each language") -> None:
    if count < FEWEST_SEEDS:
        raise InputError(
            f"the two languages have {count or 'no'} shared words to start from, and a dictionary "
            f"needs at least {FEWEST_SEEDS}. {advice}. If their scripts differ, convert one first"
        )
