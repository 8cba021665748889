"""`SpellingModel`: learning, applying, saving and showing it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, islice, pairwise
from os import PathLike
from typing import Any, Self

from hf_lowmt.errors import InputError, checked_lines
from hf_lowmt.lexicon.spelling.big_text import BigText, count_big_text
from hf_lowmt.lexicon.spelling.contents import Contents, RuleEntry, entry_key
from hf_lowmt.lexicon.spelling.learning import Learner
from hf_lowmt.lexicon.spelling.pruning import pruned
from hf_lowmt.lexicon.spelling.refusals import require_enough_in_one_script, require_related
from hf_lowmt.lexicon.spelling.rules import learn_rules
from hf_lowmt.lexicon.spelling.seeds import Pairs, checked_pairs, linked_words
from hf_lowmt.lexicon.spelling.to_high import ToHigh
from hf_lowmt.lexicon.spelling.to_low import ATTESTED, ToLow
from hf_lowmt.lexicon.spelling.tokens import ELISION, UNKNOWN
from hf_lowmt.lexicon.spelling.writing import Writing
from hf_lowmt.lexicon.storage import Lexicon, load_lexicon, save_lexicon
from hf_lowmt.text.characters import with_base

_FORMAT, _FORMAT_VERSION = "spelling_model", 1
_LINES_AT_A_TIME = 5_000
_ELIDED_SHARE = 0.03
_RULES_SHOWN, _PAIRS_SHOWN = 20, 60


class SpellingModel(Lexicon):
    """How a small language differs from a big neighbour: word pairs, and rules for other words."""

    file_name = f"{_FORMAT}.json"

    def __init__(self, contents: dict[str, Any]) -> None:
        """From the entries of a saved file. Use `learn` or `load`."""
        self._contents = Contents.checked(contents)

    @classmethod
    def learn(
        cls,
        high: Iterable[str] | BigText,
        low: Iterable[str],
        *,
        word_pairs: Pairs = None,
        sentence_pairs: Pairs = None,
    ) -> Self:
        """Learn from untranslated text of each language. Pairs, each `(high, low)`, seed it."""
        given = [(entry_key(a), entry_key(b)) for a, b in checked_pairs("word_pairs", word_pairs)]
        translated = checked_pairs("sentence_pairs", sentence_pairs)
        lines = list(
            dict.fromkeys(chain(checked_lines("low", low), (small for _, small in translated)))
        )
        if not isinstance(high, BigText):
            high = count_big_text(
                chain(checked_lines("high", high), (big for big, _ in translated))
            )
        writing = Writing.of(lines)
        require_enough_in_one_script(high, lines, writing)
        seeds = linked_words(translated, high.writing, writing)
        seeds.update(given)
        learner = Learner(high, lines, writing, seeds)
        counts = Counter(learner.learn())
        require_related(counts)
        counts |= Counter({pair: max(times, ATTESTED) for pair, times in seeds.items()})
        words: dict[str, dict[str, int]] = {}
        for (big, small), times in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
            words.setdefault(big, {})[small] = times
        return cls(
            {
                "rules": [rule._asdict() for rule in learn_rules(learner.alignments).rules],
                "unmatched": words.pop(UNKNOWN, {}),
                "words": words,
                "big_writing": high.writing,
                "small_writing": writing,
                "punctuation": high.punctuation,
                "elides_before": _elides_before(lines, writing),
                "names": high.names,
                "bigrams": high.followers,
            }
        )

    @property
    def words(self) -> dict[str, dict[str, int]]:
        """For each word of the big language, how often the small one had each form of it."""
        return {high: dict(lows) for high, lows in self._contents.words.items()}

    @property
    def rules(self) -> list[dict[str, Any]]:
        """In the order in which they are tried."""
        return [rule.model_dump() for rule in self._contents.rules]

    def to_high(self, lines: Iterable[str]) -> list[str]:
        """Make the small language read like the big one. Each line is rewritten on its own."""
        remaining, rewritten = checked_lines("lines", lines), []
        while chunk := list(islice(remaining, _LINES_AT_A_TIME)):
            rewritten += self._to_high.rewrite(chunk)
        return rewritten

    @cached_property
    def imitation(self) -> ToLow:
        """What `Imitate` uses."""
        return ToLow.of(self._contents)

    @cached_property
    def _to_high(self) -> ToHigh:
        return ToHigh(self._contents)

    def without_rare_text(self) -> Self:
        """A copy to publish, without the names, words and bigrams that were seen once or twice."""
        return type(self)(pruned(self._contents))

    def as_dict(self) -> dict[str, Any]:
        """The entries of its file. `SpellingModel(entries)` makes a model of an edited copy."""
        return self._contents.model_dump()

    def save(self, path: str | PathLike[str]) -> None:
        save_lexicon(path, _FORMAT, _FORMAT_VERSION, self.as_dict(), dense=True)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Load a saved file, or `spelling_model.json` from a folder or a Hub repository."""
        document = load_lexicon(path, _FORMAT, _FORMAT_VERSION)
        try:
            return cls(document)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SpellingModel) and self._contents == other._contents

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, Any]]]:
        return type(self), (self.as_dict(),)

    def __repr__(self) -> str:
        contents = self._contents
        rules = sorted(
            (rule for rule in contents.rules if rule.old != rule.new), key=lambda rule: -rule.words
        )
        pairs = Counter(contents.pair_counts())
        differing = [(pair, n) for pair, n in pairs.most_common() if pair[0] != pair[1]]
        return "\n".join(
            [
                f"SpellingModel of {len(contents.rules):,} rules and {len(pairs):,} word pairs",
                "The best attested rules (^ and $ are the edges of a word):",
                *(
                    f"  {_shown(rule)}  ({rule.words} words: {rule.example})"
                    for rule in rules[:_RULES_SHOWN]
                ),
                "The most frequent pairs that differ:",
                *(f"  {high} -> {low}  ({n})" for (high, low), n in differing[:_PAIRS_SHOWN]),
                "The most frequent words with no match:",
                f"  {', '.join(islice(contents.unmatched, _RULES_SHOWN))}",
            ]
        )


def _shown(rule: RuleEntry) -> str:
    before, old, new, after = map(with_base, (rule.before, rule.old, rule.new, rule.after))
    return f"{before}[{old} -> {new}]{after}"


def _elides_before(lines: Sequence[str], writing: Writing) -> str:
    initials, elided = Counter[str](), Counter[str]()
    for line in lines:
        for first, second in pairwise(writing.words(line)):
            initials[second[0]] += 1
            elided[second[0]] += first[-1] == ELISION
    return "".join(
        sorted(letter for letter, n in elided.items() if n > 1 + _ELIDED_SHARE * initials[letter])
    )
