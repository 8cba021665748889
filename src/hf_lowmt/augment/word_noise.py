"""Noise for the synthetic side of back-translated pairs (Edunov and others, 2018), and its tag."""

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np

from hf_lowmt.augment.draws import ONE, Integers
from hf_lowmt.augment.token_batch import TokenBatch, preceding
from hf_lowmt.augment.transform import Transform, checked_texts, remembered
from hf_lowmt.augment.vocabulary import NOTHING, Vocabulary
from hf_lowmt.errors import InputError, checked_share
from hf_lowmt.text.characters import all_protected_spans
from hf_lowmt.text.words import SPLIT_WORD, has_letters

MASK, TAG = "<mask>", "<BT>"
DEFAULT_RATE, DEFAULT_SWAP = 0.1, 3


class WordNoise(Transform):
    """Deletes words, masks words, and moves each by at most `swap` places.

    Numbers, addresses, tags and lone punctuation stay as and where they are, and one word is
    always left.
    """

    version = 2

    def __init__(
        self,
        column: str,
        *,
        delete: float = DEFAULT_RATE,
        mask: float = DEFAULT_RATE,
        swap: int = DEFAULT_SWAP,
        mask_token: str = MASK,
        output_column: str | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(column=column, output_column=output_column, seed=seed)
        self.delete, self.mask = checked_share("delete", delete), checked_share("mask", mask)
        if self.delete + self.mask > 1:
            raise InputError("delete and mask are shares of the words, so at most 1 together")
        if not (isinstance(swap, Integral) and swap >= 0):
            raise InputError(f"swap is {swap!r}; accepted: how many places a word may move, or 0")
        if not (isinstance(mask_token, str) and SPLIT_WORD.fullmatch(mask_token)):
            raise InputError(f"mask_token is {mask_token!r}; accepted: text without spaces")
        self.swap: int = int(swap)
        self.mask_token: str = mask_token

    def rewrite(self, texts: Sequence[str]) -> list[str]:
        texts = checked_texts(texts)
        batch = TokenBatch(self._words, texts)
        free = batch.facts[0].nonzero()[0]
        shifts, chances = batch.draws(self.keys_of(texts), free)
        words = batch.tokens[free[self._shuffled(batch, free, shifts)]]

        # The word with a text's highest draw is always left.
        rows, highest = batch.rows[free], np.zeros(len(texts), np.int64)
        np.maximum.at(highest, rows, chances)
        chances[chances == highest[rows]] = ONE
        mask = self._words.number_of((self.mask_token, ""))
        words[chances < (self.delete + self.mask) * ONE] = mask
        words[chances < self.delete * ONE] = NOTHING
        batch.pieces[batch.places[free]] = words
        _close_gaps(batch)
        return batch.texts()

    def _shuffled(self, batch: TokenBatch, free: Integers, shifts: Integers) -> Integers:
        """Their order within each text, once each is moved on by up to `swap + 1` places."""
        reach, rows = self.swap + 1.0, batch.rows[free]
        moved = free - batch.firsts[rows] + shifts / ONE * reach
        shares = moved / (batch.sizes[rows] + reach)
        return (rows * ONE + (shares * ONE).astype(np.int64)).argsort(kind="stable")

    @remembered
    def _words(self) -> Vocabulary:
        return _Words()


def _close_gaps(batch: TokenBatch) -> None:
    """A deleted word takes the space before it along, and the first one left loses its own."""
    is_left = batch.pieces[batch.places] != NOTHING
    left_before = is_left.cumsum() - is_left
    is_first = left_before == left_before[batch.firsts[batch.rows]]
    batch.erase_before((preceding(batch.has_next) & (is_first | ~is_left)).nonzero()[0])


class _Words(Vocabulary):
    """The one fact is whether a word may be changed or moved."""

    FACTS = 1

    def key_of_word(self, word: str) -> str:
        return word

    def tokens_in(self, word: str) -> Iterable[tuple[int, int, str]]:
        return [(*it.span(), it[0]) for it in SPLIT_WORD.finditer(word)]

    def facts_of(self, text: str, key: str) -> tuple[bool]:
        return (text.isalpha() or (has_letters(text) and not all_protected_spans(text)),)


class AddTag(Transform):
    """Tells the model that a source is synthetic (Caswell, Chelba and Grangier, 2019)."""

    version = 1

    def rewrite(self, texts: Sequence[str]) -> list[str]:
        return [f"{TAG} {text}" for text in texts]
