"""Rewriting the small language as the big one."""

from collections import defaultdict
from collections.abc import Sequence

from hf_lowmt.lexicon.spelling.candidates import Candidates, Knowledge, PairCounts
from hf_lowmt.lexicon.spelling.channel import Channel, Pair
from hf_lowmt.lexicon.spelling.contents import Contents
from hf_lowmt.lexicon.spelling.context import ContextModel
from hf_lowmt.lexicon.spelling.lattice import best_path, weigh
from hf_lowmt.lexicon.spelling.learning import cognates_among
from hf_lowmt.lexicon.spelling.letters import LetterModel
from hf_lowmt.lexicon.spelling.nearest import NearestWords
from hf_lowmt.lexicon.spelling.rules import learn_rules
from hf_lowmt.lexicon.spelling.small_text import SmallText
from hf_lowmt.lexicon.spelling.tokens import MARKERS, UNKNOWN

# A word that the big text lacks is respelt only by rules that hold for this share of the pairs.
_SURE_RULE = 0.7
# "5 km" must not become "5 cm", though "5 e 6" may become "5 y 6".
_LONGEST_UNIT, _COMMON = 3, 25


class ToHigh:
    """All of it follows from the file's contents, so that an edit there takes effect."""

    def __init__(self, contents: Contents) -> None:
        counts = contents.pair_counts()
        cognates = cognates_among(list(counts))
        channel, reverse = Channel.learn(cognates), [(low, high) for high, low in cognates]
        self._restore = learn_rules(Channel.learn(reverse).align(reverse), _SURE_RULE).apply
        highs = [word for high in contents.words for word in high.split(" ")]
        context = ContextModel(contents.bigrams, highs)
        listed = {low for _, low in counts}
        counts |= {(UNKNOWN, low): n for low, n in contents.unmatched.items() if low not in listed}
        self._pairs_of: dict[str, list[Pair]] = defaultdict(list)
        for pair in counts:
            self._pairs_of[pair[1]].append(pair)
        self._contents = contents
        self._table = PairCounts(counts)
        self._nearest = NearestWords(context, channel, contents.spelling_rules())
        letters, size = LetterModel(self._pairs_of), sum(counts.values()) + 1
        self._known = Knowledge(
            context, contents.names, letters, size, channel, self._nearest.respelt
        )

    def rewrite(self, lines: Sequence[str]) -> list[str]:
        text = SmallText(lines, self._contents.small_writing, self._pairs_of)
        if not text.units:
            return list(lines)
        listed = [pair for unit in text.units for pair in self._pairs_of.get(unit, ())]
        candidates = Candidates(text.units, listed + self._nearest.pairs(text.spelt), self._known)
        readings = candidates.readings(self._table)
        changes = defaultdict(list)
        for arcs, places in text.chunks:
            states = weigh(arcs, readings, self._known.context)
            for state in best_path(arcs, states).tolist():
                high, low = candidates.pairs[states.reading[state]]
                line, start, end = places[states.arc[state]]
                high = self._restore(low) if high == UNKNOWN else high
                may_be_unit = (
                    len(low) <= _LONGEST_UNIT and lines[line][start - 2 : start - 1].isdigit()
                )
                is_sure = not may_be_unit or self._table.counts.get((high, low), 0) >= _COMMON
                if high != low and high not in MARKERS and is_sure:
                    changes[line].append((start, end, high))
        punctuation, writing = self._contents.punctuation, self._contents.big_writing
        return [
            punctuation.applied(writing.spliced(line, changes[number]))
            for number, line in enumerate(lines)
        ]
