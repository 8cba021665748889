"""Making a big language read like its small neighbours."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random

from hf_lowmt.augment.transform import Transform, one_or_several
from hf_lowmt.errors import checked_lines, checked_share
from hf_lowmt.lexicon.spelling.model import SpellingModel


class Imitate(Transform):
    """Rewrites words as the small language would write them, by its word pairs and rules.

    `strength` is the chance that each word is rewritten, and `untouched` the share of rows left
    as they are. With several models, each row is rewritten by one of them, drawn evenly.
    """

    version = 2

    def __init__(
        self,
        spelling: SpellingModel | Iterable[SpellingModel] | Mapping[str, SpellingModel],
        *,
        column: str,
        strength: float = 1.0,
        untouched: float = 0.0,
        output_column: str | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(column=column, output_column=output_column, seed=seed)
        refusal = "spelling is not a SpellingModel or several; learn one, or use SpellingModel.load"
        models = one_or_several(SpellingModel, spelling, refusal)
        self.strength = checked_share("strength", strength)
        self.untouched = checked_share("untouched", untouched)
        self._languages = [model.imitation for model in models]

    def rewrite(self, texts: Sequence[str]) -> list[str]:
        return [self._imitated(text) for text in checked_lines("texts", texts)]

    def _imitated(self, text: str) -> str:
        generator = Random(self.key_of(text))
        if generator.random() < self.untouched:
            return text
        return generator.choice(self._languages).rewrite(text, self.strength, generator)
