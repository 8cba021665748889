"""Replacing words by their translations."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import Any

from hf_lowmt.augment.transform import Transform, one_or_several
from hf_lowmt.corpus.rows import Row, RowCounts, keep_rows
from hf_lowmt.errors import InputError, checked_lines, checked_share
from hf_lowmt.lexicon.dictionary import Dictionary
from hf_lowmt.lexicon.dictionary_file import Entry
from hf_lowmt.text.characters import protected_places
from hf_lowmt.text.words import PHRASE_TOKEN, has_letters, token_key


class ReplaceWords(Transform):
    """Replaces each word or phrase that has an entry, with the given `probability`.

    The longest phrase wins. One of the dictionaries that have it is drawn evenly, and one of its
    translations by their confidence. `share_column` gets the share of a row's words that changed.
    """

    version = 2

    def __init__(
        self,
        dictionaries: Dictionary | Iterable[Dictionary] | Mapping[str, Dictionary],
        *,
        column: str,
        probability: float = 1.0,
        output_column: str | None = None,
        share_column: str | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(column=column, output_column=output_column, seed=seed)
        refusal = "give a Dictionary or several, from Dictionary(...) or Dictionary.load"
        self.dictionaries = one_or_several(Dictionary, dictionaries, refusal)
        self.probability = checked_share("probability", probability)
        if share_column in (self.column, self.output_column):
            raise InputError(f"share_column {share_column!r} would overwrite the text; rename it")
        self.share_column = share_column

    def rewrite(self, texts: Sequence[str]) -> list[str]:
        return [self._replaced(text)[0] for text in checked_lines("texts", texts)]

    def in_rows(
        self, rows: Iterable[Row], side: int, min_share: float, counts: RowCounts
    ) -> Iterator[Row]:
        """With one side replaced. Those below `min_share` are dropped as `few_replaced`."""
        checked_share("min_share", min_share)
        replaced = ((row, *self._replaced(row[side])) for row in rows)
        kept = keep_rows(replaced, {"few_replaced": lambda it: it[2] < min_share}, counts)
        return ((*row[:side], text, *row[side + 1 :]) for row, text, _ in kept)

    def _outputs(self, texts: Sequence[str | None]) -> dict[str, Sequence[Any]]:
        if not self.share_column:
            return super()._outputs(texts)
        found = [(None, 0.0) if text is None else self._replaced(text) for text in texts]
        return {
            self.output_column: [text for text, _ in found],
            self.share_column: [share for _, share in found],
        }

    def _replaced(self, text: str) -> tuple[str, float]:
        """The new text, and the share of its words that changed."""
        generator = Random(self.key_of(text))
        tokens = list(PHRASE_TOKEN.finditer(text))
        protected = protected_places(text)
        keys = ["" if it.start() in protected else token_key(it[0]) for it in tokens]
        is_word = list(map(has_letters, keys))
        pieces, done, at, changed = [], 0, 0, 0
        while at < len(tokens):
            length, choices = self._longest_match(keys, at)
            first, at = at, at + length
            start, end, words = tokens[first].start(), tokens[at - 1].end(), sum(is_word[first:at])
            if choices and words and generator.random() < self.probability:
                entries = generator.choice(choices)
                [entry] = generator.choices(entries, [it.confidence for it in entries])
                if entry.translation != entry.word:
                    pieces += [text[done:start], _in_case_of(text, start, end, entry)]
                    done = end
                    changed += words * (pieces[-1] != text[start:end])
        return "".join([*pieces, text[done:]]), changed / max(sum(is_word), 1)

    def _longest_match(self, keys: list[str], at: int) -> tuple[int, list[list[Entry]]]:
        """Its length in tokens, and its entries in each dictionary that has any."""
        longest = max(it.longest_from.get(keys[at], 0) for it in self.dictionaries)
        for length in range(min(longest, len(keys) - at), 0, -1):
            found = (it.entries_of(tuple(keys[at : at + length])) for it in self.dictionaries)
            usable = ([entry for entry in entries if entry.confidence] for entries in found)
            if choices := list(filter(None, usable)):
                return length, choices
        return 1, []


def _in_case_of(text: str, start: int, end: int, entry: Entry) -> str:
    """The translation, changed in case as the text differs from the dictionary's word."""
    found, translation = text[start:end], entry.translation
    has_several_letters = sum(map(str.isalpha, found)) > 1
    if found.isupper() and (text.isupper() or (has_several_letters and not entry.word.isupper())):
        return translation.upper()
    if _is_capitalised(found):
        # Within a sentence, a capital that the entry has too is the word's own, as in "Monday".
        before = text[max(start - 8, 0) : start].rstrip()[-1:]
        is_inner = before.isalnum() or before in (",", ";") or _is_mark(before)
        if is_inner and _is_capitalised(entry.word):
            return translation
        return _with_first_letter(translation, str.title)
    if found.islower() and _is_capitalised(entry.word):
        return (
            translation.lower()
            if entry.word.isupper()
            else _with_first_letter(translation, str.lower)
        )
    return translation


def _is_mark(character: str) -> bool:
    return bool(character) and unicodedata.category(character).startswith("M")


def _is_capitalised(text: str) -> bool:
    return next(filter(str.isalpha, text), "").istitle()


def _with_first_letter(text: str, change: Callable[[str], str]) -> str:
    at = next((at for at, it in enumerate(text) if it.lower() != it.upper()), 0)
    starts_word = " " not in text[:at]
    return text[:at] + change(text[at]) + text[at + 1 :] if starts_word else text
