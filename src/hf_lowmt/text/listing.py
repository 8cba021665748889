"""Characters and their counts, for a message."""

from collections import Counter

import regex

_VISIBLE_ALONE = regex.compile(r"[\p{L}\p{N}\p{P}\p{S}]")
_LISTED = 30


def listed(counts: Counter[str]) -> str:
    """As in `ï 120, U+200D 3`."""
    shown = [
        f"{character if _VISIBLE_ALONE.match(character) else f'U+{ord(character):04X}'} {count:,}"
        for character, count in counts.most_common(_LISTED)
    ]
    more = f" and {len(counts) - _LISTED} more" if len(counts) > _LISTED else ""
    return ", ".join(shown) + more
