"""Which spelling model, if any, rewrites a translator's input."""

import logging
from collections.abc import Mapping
from os import PathLike

from hf_lowmt.errors import InputError
from hf_lowmt.lexicon.spelling.model import SpellingModel
from hf_lowmt.models.folder import Record, to_high_file
from hf_lowmt.text.languages import check_code

logger = logging.getLogger(__name__)

Spelling = SpellingModel | str | PathLike[str]
ToHighChoice = bool | Spelling | Mapping[str, Spelling]


class Neighbours:
    """A model's own spelling models are loaded when their language is first asked for."""

    def __init__(self, location: str, record: Record, choice: ToHighChoice) -> None:
        self._location = location
        self._record = record
        self._carried = list(record.to_high) if choice is True else []
        self._given: dict[str | None, SpellingModel] = {}
        if isinstance(choice, Mapping):
            self._given = {check_code(code): _loaded(given) for code, given in choice.items()}
        elif choice and choice is not True:
            self._given = {None: _loaded(choice)}
        self._chosen: dict[str | None, SpellingModel | None] = {}

    def spelling_for(self, source: str | None) -> SpellingModel | None:
        if source not in self._chosen:
            self._chosen[source] = self._choose(source)
        return self._chosen[source]

    def big_language(self, source: str | None) -> str | None:
        """The language of rewritten input, as far as the model's record tells."""
        trained = self._record.sources
        return self._record.to_high.get(source or "") or (
            trained[0] if len(trained) == 1 else source
        )

    def _choose(self, source: str | None) -> SpellingModel | None:
        if source in self._record.sources:
            return None
        if source in self._carried:
            return SpellingModel.load(to_high_file(self._location, str(source)))
        found = self._given.get(source) or self._given.get(None)
        if not found and (known := [*self._carried, *map(str, self._given)]):
            logger.warning(
                "the input is translated as it stands; it is first rewritten with to_high, which "
                "translates a small language better, if source is one of: %s",
                ", ".join(known),
            )
        return found


def _loaded(spelling: object) -> SpellingModel:
    if isinstance(spelling, str | PathLike):
        return SpellingModel.load(spelling)
    if not isinstance(spelling, SpellingModel):
        raise InputError(
            f"to_high holds a {type(spelling).__name__}; accepted: True, False, a SpellingModel or "
            "its file, or a mapping from language codes to those"
        )
    return spelling
