"""Noise for the synthetic side of back-translated pairs (Edunov and others, 2018), and its tag."""

from collections.abc import Sequence
from numbers import Integral
from random import Random

from hf_lowmt.augment.transform import Transform
from hf_lowmt.errors import InputError, checked_lines, checked_share
from hf_lowmt.text.characters import protected_places
from hf_lowmt.text.words import SPLIT_WORD, has_letters

MASK, TAG = "<mask>", "<BT>"
DEFAULT_RATE, DEFAULT_SWAP = 0.1, 3


class WordNoise(Transform):
    """Deletes words, masks words, and moves each by at most `swap` places.

    Numbers, addresses, tags and lone punctuation stay as and where they are, and one word is
    always left.
    """

    version = 1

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
        return [self._noised(text) for text in checked_lines("texts", texts)]

    def _noised(self, text: str) -> str:
        found = list(SPLIT_WORD.finditer(text))
        protected = protected_places(text)
        free = [
            at
            for at, word in enumerate(found)
            if has_letters(word[0]) and protected.isdisjoint(range(*word.span()))
        ]
        if not free:
            return text
        generator, words = Random(self.key_of(text)), [word[0] for word in found]
        shuffled = sorted(free, key=lambda at: at + generator.random() * (self.swap + 1))
        draws = [generator.random() for _ in free]
        if max(draws) < self.delete + self.mask:
            draws[draws.index(max(draws))] = 1
        for place, origin, drawn in zip(free, shuffled, draws, strict=True):
            changed = "" if drawn < self.delete else self.mask_token
            words[place] = changed if drawn < self.delete + self.mask else found[origin][0]
        # A deleted word takes the space before it along.
        first, *others = (at for at, word in enumerate(words) if word)
        spaced = (text[found[at - 1].end() : found[at].start()] + words[at] for at in others)
        return text[: found[0].start()] + words[first] + "".join(spaced) + text[found[-1].end() :]


class AddTag(Transform):
    """Tells the model that a source is synthetic (Caswell, Chelba and Grangier, 2019)."""

    version = 1

    def rewrite(self, texts: Sequence[str]) -> list[str]:
        return [f"{TAG} {text}" for text in texts]
