"""How likely a word of the big language is to be spelt as a given word of the small one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Self

import numpy as np

from hf_lowmt.lexicon.spelling.big_text import Integers, numbering
from hf_lowmt.lexicon.spelling.context import Floats
from hf_lowmt.text.words import without_accents

START, END = "^", "$"
Pair = tuple[str, str]
Alignment = list[tuple[str, str]]
"""Each letter of a word and then END, with the letters that it becomes."""
_Context = tuple[str, str, str]

_LONGEST_OUTPUT = 2
_ALIGNMENT_ROUNDS = 3
_OUTPUTS_A_LETTER = 40
_SMOOTHING = 2.0
# Or a pair would vouch for itself: each is judged by a channel that was learned from it too.
_DISCOUNT = 0.9
_OTHER_LETTER = 0.03
_PAIRS_AT_A_TIME = 20_000


class Channel:
    """Each letter becomes up to two letters, depending on one before it and two after it."""

    def __init__(self, alignments: Iterable[Alignment] = ()) -> None:
        self._counts: dict[_Context, Counter[str]] = defaultdict(Counter)
        for alignment in alignments:
            word = "".join(letter for letter, _ in alignment[:-1])
            for (left, letter, right), (_, output) in zip(_contexts(word), alignment, strict=True):
                near = [(before, after) for before in ("", left) for after in ("", right[:1])]
                for before, after in dict.fromkeys([*near, (left, right)]):
                    self._counts[before, letter, after][output] += 1
        # Slot 0 stands for all outputs that have no slot of their own.
        self._slots = {
            letter: {
                output: slot
                for slot, (output, _) in enumerate(counts.most_common(_OUTPUTS_A_LETTER), 1)
            }
            for (left, letter, right), counts in self._counts.items()
            if not left and not right
        }
        self._row = cache(self._build_row)

    @classmethod
    def learn(cls, pairs: Sequence[Pair]) -> Self:
        """From pairs of related words, each counted once however frequent it is."""
        channel = cls()
        for _ in range(_ALIGNMENT_ROUNDS):
            channel = cls(channel.align(pairs))
        return channel

    def probability(self, pairs: Sequence[Pair]) -> Floats:
        found = np.zeros(len(pairs))
        for numbers, steps in self._steps(pairs):
            found[numbers] = _table(steps, np.add)[-1][-1]
        return found

    def align(self, pairs: Sequence[Pair]) -> list[Alignment]:
        """The likeliest alignment of each pair that has one."""
        alignments = {}
        for numbers, steps in self._steps(pairs):
            table, columns = _table(steps, np.maximum), np.arange(len(numbers))
            ends = [np.full(len(numbers), table.shape[1] - 1)]
            for letter in reversed(range(len(steps))):
                options = [
                    np.where(at >= 0, table[letter, at, columns] * step[letter, at, columns], 0)
                    for size, step in enumerate(steps.swapaxes(0, 1))
                    for at in [np.maximum(ends[-1] - size, -1)]
                ]
                ends.append(ends[-1] - np.argmax(options, 0))
            cuts_by_pair = np.array(ends[::-1]).T.tolist()
            for number, cuts, best in zip(
                numbers.tolist(), cuts_by_pair, table[-1, -1], strict=True
            ):
                high, low = pairs[number]
                if best:
                    alignments[number] = [
                        (letter, low[cuts[at] : cuts[at + 1]])
                        for at, letter in enumerate(high + END)
                    ]
        return [alignments[number] for number in sorted(alignments)]

    def _steps(self, pairs: Sequence[Pair]) -> Iterator[tuple[Integers, Floats]]:
        """For groups of pairs of equal lengths: by letter, output size, output start and pair,
        the probability that the letter becomes that part of the small language's word."""
        if not pairs:
            return
        highs, lows, contexts, letters, outputs = (numbering() for _ in range(5))
        high_ids, low_ids = np.array([(highs[high], lows[low]) for high, low in pairs]).T
        context_ids = _padded(
            [[contexts[context] for context in _contexts(word)] for word in highs]
        )
        output_ids = [
            _padded(
                [[outputs[word[at : at + size]] for at in range(len(word) + 1)] for word in lows]
            )
            for size in range(_LONGEST_OUTPUT + 1)
        ]
        letter_ids = np.array([letters[letter] for _, letter, _ in contexts])
        rows = np.array([self._row(*context) for context in contexts])
        unslotted, rows[:, 0] = rows[:, 0].copy(), 0
        priors = _priors(list(letters), list(outputs))
        slots = np.zeros(priors.shape, np.int64)
        for letter, letter_id in letters.items():
            for output, slot in self._slots.get(letter, {}).items():
                if output in outputs:
                    slots[letter_id, outputs[output]] = slot

        lengths = np.array(list(map(len, highs)))[high_ids] << 16
        lengths |= np.array(list(map(len, lows)))[low_ids]
        order = np.argsort(lengths, kind="stable")
        cuts = {*np.flatnonzero(np.diff(lengths[order])) + 1}
        cuts |= {*range(_PAIRS_AT_A_TIME, len(order), _PAIRS_AT_A_TIME)}
        for numbers in np.split(order, sorted(cuts)):
            high_length, low_length = divmod(lengths[numbers[0]], 1 << 16)
            context = context_ids[high_ids[numbers], : high_length + 1].T[:, None, None]
            written = np.array([ids[low_ids[numbers], : low_length + 1].T for ids in output_ids])
            cells = letter_ids[context] * len(outputs) + written
            seen = rows.take(context * rows.shape[1] + slots.take(cells))
            yield numbers, seen + unslotted[context] * priors.take(cells)

    def _build_row(self, left: str, letter: str, right: str) -> Floats:
        """By slot, the probability that counts give. Slot 0 has what is left for the prior."""
        if len(right) > 1:
            row = self._row(left, letter, right[0])
        elif left and right:
            row = (self._row(left, letter, "") + self._row("", letter, right)) / 2
        elif left or right:
            row = self._row("", letter, "")
        else:
            row = np.eye(1, _OUTPUTS_A_LETTER + 1)[0]
        if counts := self._counts.get((left, letter, right)):
            row = row * ((_SMOOTHING + _DISCOUNT) * len(counts))
            for output, times in counts.items():
                row[self._slots[letter].get(output, 0)] += times - _DISCOUNT
            row /= counts.total() + _SMOOTHING * len(counts)
        return row


def _contexts(word: str) -> Iterator[_Context]:
    padded = START + word + END
    return ((padded[at - 1], padded[at], padded[at + 1 : at + 3]) for at in range(1, len(padded)))


def _table(steps: Floats, combine: np.ufunc) -> Floats:
    """By letters read, letters written and pair: the probability of getting there."""
    letters, _, starts, pairs = steps.shape
    table = np.zeros((letters + 1, starts, pairs))
    table[0, 0] = 1
    for letter in range(letters):
        for size, step in enumerate(steps[letter, :starts]):
            reached = table[letter + 1, size:]
            combine(reached, (table[letter] * step)[: starts - size], out=reached)
    return table


def _priors(letters: list[str], outputs: list[str]) -> Floats:
    """Before any counting, a letter most likely stays, perhaps with another accent."""
    written = numbering()
    first, last = np.array([(written[output[:1]], written[output[-1:]]) for output in outputs]).T
    plain = [
        np.array([without_accents(text) or text for text in side]) for side in (letters, written)
    ]
    stays = np.where(plain[0][:, None] == plain[1], 0.1, 0.0)
    stays[np.array(letters)[:, None] == np.array(list(written))] = 1.0
    by_size = [
        np.where(np.array(letters) == END, 0.9, 0.05)[:, None],
        0.75 * stays[:, first] + 0.1 * _OTHER_LETTER,
        _OTHER_LETTER * (0.04 * (stays[:, first] + stays[:, last]) + 0.02 * _OTHER_LETTER),
    ]
    priors: Floats = np.choose(list(map(len, outputs)), by_size)
    return priors


def _padded(rows: list[list[int]]) -> Integers:
    width = max(map(len, rows))
    return np.array([row + [0] * (width - len(row)) for row in rows])
