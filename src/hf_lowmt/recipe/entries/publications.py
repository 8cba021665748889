"""The entries of `publish`."""

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.hub.upload import check_config_name, check_repository_id
from hf_lowmt.recipe.entries.augmentations import Augmentations
from hf_lowmt.recipe.entries.document import FaultError
from hf_lowmt.recipe.entries.lexicon_spec import DICTIONARY, WANTED_BY_KEY
from hf_lowmt.recipe.entries.spec import Language, Spec

if TYPE_CHECKING:
    from hf_lowmt.recipe.entries.schema import Recipe

_SECTIONS = {"system": "systems", "lexicon": "lexicons", "corpus": "corpora"}
_BELONGS_WITH = {
    **dict.fromkeys(["adapter", "base_model"], ("system",)),
    **dict.fromkeys(["augment", "seed", "config"], ("corpus",)),
    "language": ("lexicon", "corpus"),
}


class Publication(Spec):
    """With no `system`, `lexicon` or `corpus`, it is of the recommended system."""

    to: Annotated[str, AfterValidator(check_repository_id)]
    system: str | None = None
    lexicon: str | None = None
    corpus: str | None = None
    public: bool = False
    licence: str | None = None
    adapter: bool = False
    base_model: Annotated[str, AfterValidator(check_repository_id)] | None = None
    language: Language | None = None
    augment: Augmentations = Field(default_factory=list)
    seed: int = 0
    config: Annotated[str, AfterValidator(check_config_name)] | None = None

    def check(self, recipe: "Recipe", earlier: list[Self]) -> None:
        for key, section in _SECTIONS.items():
            if (name := getattr(self, key)) and name not in (entries := getattr(recipe, section)):
                raise FaultError((key,), unknown(f"name in {section}", name, entries))
        for other in earlier:
            if (other.to, bool(other.corpus)) == (self.to, bool(self.corpus)):
                if other._place(recipe) == self._place(recipe):
                    raise FaultError(("to",), "would overwrite an earlier entry; choose another")
                if other.public != self.public:
                    raise FaultError(("to",), "entries of one repository must agree on `public`")
        if self.system and self.adapter and not recipe.systems[self.system].lora:
            raise FaultError(("adapter",), f"{self.system} has no `lora`")
        if self.corpus in recipe.validation_corpora():
            raise FaultError(("corpus",), "a validation set holds references, and is not published")
        languages: list[str] = []
        if self.lexicon:
            names = recipe.lexicons[self.lexicon].file_names(recipe.corpora)
            languages = [name.partition(".")[0] for name in names]
            is_dictionary = recipe.lexicons[self.lexicon].makes == DICTIONARY
            if len(names) > 1 and not (self.language or is_dictionary):
                raise FaultError(("lexicon",), f"choose its `language`: {', '.join(languages)}")
        elif self.corpus:
            languages = recipe.corpora[self.corpus].languages
        if self.language and self.language not in languages:
            raise FaultError(("language",), unknown("language", self.language, languages))
        for key, _, name in (it for method in self.augment for it in method.references()):
            wanted, language = WANTED_BY_KEY[key], self.language or languages[0]
            fitting = [
                known
                for known, it in recipe.lexicons.items()
                if it.makes == wanted and language in it.rewrites(recipe.corpora)
            ]
            if name not in fitting:
                raise FaultError(("augment",), unknown(f"{wanted} for {language}", name, fitting))

    def _place(self, recipe: "Recipe") -> str | None:
        """In its repository, which holds one model, one lexicon of a kind, or many configs."""
        return recipe.lexicons[self.lexicon].makes if self.lexicon else self.config or self.corpus

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        kind, *others = [key for key in _SECTIONS if getattr(self, key)] or ["system"]
        if others:
            raise InputError(f"an entry publishes one of: {', '.join(_SECTIONS)}")
        for key in sorted(self.model_fields_set & _BELONGS_WITH.keys()):
            if kind not in _BELONGS_WITH[key]:
                raise FaultError((key,), f"applies only to a {' or a '.join(_BELONGS_WITH[key])}")
        return self
