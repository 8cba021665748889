"""Cutting text that is too long for a model."""

from collections.abc import Callable

import regex

# From the best place to cut to the worst: sentence, clause, word, grapheme.
_BOUNDARIES = [
    regex.compile(r"\p{Sentence_Terminal}[\p{Pe}\p{Pf}\"']*\s+|[。！？]"),
    regex.compile(r"\p{Terminal_Punctuation}\s+"),
    regex.compile(r"\s+"),
    regex.compile(r"\X"),
]


def split_to_fit(text: str, fits: Callable[[str], bool]) -> list[str]:
    """Halve the text at its best boundaries until each piece fits. No text is left out."""
    if fits(text):
        return [text]
    for boundary in _BOUNDARIES:
        cuts = [match.end() for match in boundary.finditer(text) if match.end() < len(text)]
        if cuts:
            cut = min(cuts, key=lambda at: abs(2 * at - len(text)))
            return split_to_fit(text[:cut].strip(), fits) + split_to_fit(text[cut:].strip(), fits)
    return [text]
