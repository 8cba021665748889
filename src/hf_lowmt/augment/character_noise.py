"""Character noise: which edits are allowed at a character, and how likely each is."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cache
from numbers import Real
from typing import Annotated

from pydantic import BeforeValidator

from hf_lowmt.augment.character_edits import Edits, Operations, edit_batch, edit_text
from hf_lowmt.augment.transform import Transform, checked_texts, remembered
from hf_lowmt.errors import InputError
from hf_lowmt.text.characters import Kind, kind_of, kind_table, may_follow

DEFAULT_RATE = (0.05, 0.10)

# Below this many rows, NumPy's fixed cost outweighs its speed.
_SMALLEST_VECTORISED_BATCH = 48


def rate_range(rate: float | Sequence[float]) -> tuple[float, float]:
    bounds = list(rate) if isinstance(rate, Sequence) else [rate, rate]
    if not (
        len(bounds) == 2
        and all(isinstance(bound, Real) for bound in bounds)
        and 0 <= bounds[0] <= bounds[1] <= 1
    ):
        raise InputError(
            f"rate is {rate!r}; accepted: a share between 0 and 1, or a lowest and a highest "
            f"share such as {DEFAULT_RATE}"
        )
    return float(bounds[0]), float(bounds[1])


Rate = Annotated[tuple[float, float] | float, BeforeValidator(rate_range)]


class CharacterNoise(Transform):
    """Inserts after, deletes or replaces a share of each sentence's letters and marks.

    The three operations are equally likely among those allowed at a place. None may leave a mark
    without its base or remove a whole word. Subclasses say which characters to bring in.
    """

    def __init__(self, *, column: str, rate: Rate, output_column: str | None, seed: int) -> None:
        super().__init__(column=column, output_column=output_column, seed=seed)
        self.rate = rate_range(rate)

    @abstractmethod
    def insertions(self, character: str) -> dict[str, float]:
        """What may be inserted after `character`, with weights, the heaviest first."""

    @abstractmethod
    def substitutions(self, character: str) -> dict[str, float]:
        """What may replace `character`, with weights, the heaviest first."""

    def shortlist(self, candidates: dict[str, float]) -> dict[str, float]:
        """The weights to sample by, given the candidates that fit at a place."""
        return candidates

    def rewrite(self, texts: Sequence[str]) -> list[str]:
        texts = checked_texts(texts)
        if len(texts) < _SMALLEST_VECTORISED_BATCH:
            return [edit_text(text, self.key_of(text), self.rate, self._edits) for text in texts]
        return edit_batch(texts, self.keys_of(texts), self.rate, self._edits)

    @remembered
    def _edits(self) -> Edits:
        insertions, substitutions = cache(self.insertions), cache(self.substitutions)

        # Many places allow the same kinds, so these two are worked out far less often than menus.
        @cache
        def inserted(character: str, kinds: frozenset[int]) -> dict[str, float]:
            fitting = self._fitting(insertions(character), kinds)
            return {character + new: weight for new, weight in fitting.items()}

        @cache
        def substituted(character: str, kinds: frozenset[int]) -> dict[str, float]:
            others = {new: n for new, n in substitutions(character).items() if new != character}
            return self._fitting(others, kinds)

        def operations_at(before: int, character: str, after: int) -> Operations:
            operations = [
                inserted(character, _kinds_between(kind_of(character), after)),
                substituted(character, _kinds_between(before, after)),
            ]
            is_whole_word = before == after == Kind.FIXED
            if may_follow(before, after) and not is_whole_word:
                operations.append({"": 1.0})
            return [outcomes for outcomes in operations if outcomes] or [{character: 1.0}]

        return Edits(operations_at)

    def _fitting(self, candidates: dict[str, float], kinds: frozenset[int]) -> dict[str, float]:
        table = kind_table()
        allowed = {new: weight for new, weight in candidates.items() if table[ord(new)] in kinds}
        return self.shortlist(allowed) if allowed else {}


@cache
def _kinds_between(before: int, after: int) -> frozenset[int]:
    return frozenset(kind for kind in Kind if may_follow(before, kind) and may_follow(kind, after))
