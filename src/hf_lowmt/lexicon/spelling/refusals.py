"""Refusing text from which a spelling model would learn only junk."""

from collections import Counter
from collections.abc import Sequence

from hf_lowmt.errors import InputError
from hf_lowmt.lexicon.spelling.big_text import BigText
from hf_lowmt.lexicon.spelling.candidates import similarities
from hf_lowmt.lexicon.spelling.channel import Pair
from hf_lowmt.lexicon.spelling.tokens import UNKNOWN
from hf_lowmt.lexicon.spelling.writing import Writing

FEWEST_WORDS = 700
_LONG_WORD, _CLOSE = 4, 0.7
# English against Spanish has 2% and 28%, Kashmiri against Hindi 18% and 43%.
_LEAST_SAME_SHARE, _LEAST_CLOSE_SHARE = 0.09, 0.35


def require_enough_in_one_script(big: BigText, lines: Sequence[str], writing: Writing) -> None:
    if big.writing.script and writing.script and big.writing.script != writing.script:
        raise InputError(
            f"the big language is mostly in {big.writing.script} script and the small one in "
            f"{writing.script}; a spelling model needs both in one script (see convert_script)"
        )
    sizes = {
        "high": sum(sum(after.values()) for word, after in big.followers.items() if word[0] != "<"),
        "low": sum(len(writing.words(line)) for line in lines),
    }
    for name, size in sizes.items():
        if size < FEWEST_WORDS:
            raise InputError(
                f"{name} {f'has only {size} words' if size else 'is empty'}, without names and "
                f"repeated lines; a spelling model needs at least {FEWEST_WORDS} words of each "
                "language, and is best learned from a thousand sentences or more"
            )


def require_related(counts: Counter[Pair]) -> None:
    """Between unrelated languages, even the likeliest readings are wrong."""
    long = [pair for pair in counts if len(pair[1]) >= _LONG_WORD]
    alike = zip(long, similarities(long), strict=True)
    close = sum(
        counts[pair] for pair, similarity in alike if similarity >= _CLOSE and pair[0] != UNKNOWN
    )
    close_share = close / max(sum(counts[pair] for pair in long), 1)
    same_share = sum(n for (high, low), n in counts.items() if high == low) / max(counts.total(), 1)
    if close_share < _LEAST_CLOSE_SHARE and same_share < _LEAST_SAME_SHARE:
        raise InputError(
            f"the two languages do not look closely related: {same_share:.0%} of the small one's "
            f"words are the big one's too, and {close_share:.0%} of its longer words are spelt "
            f"nearly so, where a spelling model needs {_LEAST_SAME_SHARE:.0%} or "
            f"{_LEAST_CLOSE_SHARE:.0%}; `hf-lowmt similarity` helps to choose a neighbour"
        )
