"""Word pairs to start from: those that a user has, and those in a few translated sentences."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from hf_lowmt.errors import InputError
from hf_lowmt.lexicon.spelling.candidates import similarities
from hf_lowmt.lexicon.spelling.channel import Pair
from hf_lowmt.lexicon.spelling.writing import Writing

Pairs = Iterable[Sequence[str]] | Mapping[str, str] | None

# Related languages order their words much alike, which also keeps the search linear.
_WINDOW = 5
_DISTANCE_COST = 0.05
_SIMILAR = 0.6
_FREQUENT, _MOSTLY_TOGETHER = 3, 0.3


def checked_pairs(name: str, pairs: Pairs) -> list[Pair]:
    checked = []
    for pair in pairs.items() if isinstance(pairs, Mapping) else pairs or ():
        match pair:
            case (str(high), str(low)):
                checked.append((high, low))
            case _:
                raise InputError(
                    f"{name} holds {pair!r}; accepted: pairs of strings, the big language's first"
                )
    return checked


def linked_words(sentence_pairs: Sequence[Pair], big: Writing, small: Writing) -> Counter[Pair]:
    """Links words one to one, the likeliest first, and keeps the links that are well founded."""
    sentences = [(big.words(high), small.words(low)) for high, low in sentence_pairs]
    highs, lows = (Counter(word for pair in sentences for word in pair[side]) for side in (0, 1))
    together = Counter(
        pair
        for high, low in sentences
        for pair in {(high[i], low[j]) for i, j, _ in _near(high, low)}
    )
    similarity = dict(zip(together, similarities(list(together)), strict=True))

    def dice(pair: Pair, times: int) -> float:
        return 2 * times / (highs[pair[0]] + lows[pair[1]] + 2)

    links: Counter[Pair] = Counter()
    for high, low in sentences:
        options = [
            (similarity[pair] + dice(pair, together[pair]) - _DISTANCE_COST * distance, i, j)
            for i, j, distance in _near(high, low)
            for pair in [(high[i], low[j])]
        ]
        free_highs, free_lows = set(range(len(high))), set(range(len(low)))
        for _, i, j in sorted(options, reverse=True):
            if i in free_highs and j in free_lows:
                free_highs.remove(i)
                free_lows.remove(j)
                links[high[i], low[j]] += 1
    return Counter(
        {
            pair: times
            for pair, times in links.items()
            if dice(pair, times) >= _MOSTLY_TOGETHER
            and (times >= _FREQUENT or similarity[pair] >= _SIMILAR)
        }
    )


def _near(high: list[str], low: list[str]) -> Iterator[tuple[int, int, float]]:
    for i in range(len(high)):
        middle = (i + 0.5) * len(low) / len(high) - 0.5
        for j in range(max(round(middle) - _WINDOW, 0), min(round(middle) + _WINDOW + 1, len(low))):
            yield i, j, abs(j - middle)
