"""A system's `iterate`: the settings of iterative back-translation."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from hf_lowmt.errors import unknown
from hf_lowmt.recipe.entries.document import FaultError
from hf_lowmt.recipe.entries.made_corpora import Ratios, Synthesis
from hf_lowmt.recipe.entries.origins import Init
from hf_lowmt.recipe.entries.spec import (
    Names,
    faults_of,
)
from hf_lowmt.recipe.entries.training_settings import Training


def _check_ratios(given: Any) -> Any:
    kind = dict[str, Ratios] if isinstance(given, dict) else Ratios
    try:
        return TypeAdapter(kind).validate_python(given)
    except ValidationError as error:
        raise faults_of(error)[0] from None


class Iteration(Synthesis):
    refers_to: ClassVar = {"text": "corpora"}

    text: Names
    rounds: Annotated[int, Field(ge=1, le=100)] = 5
    ratios: Annotated[list[str] | dict[str, list[str]], PlainValidator(_check_ratios)] = Field(
        default_factory=list
    )
    training: Training = Field(default_factory=dict)
    keep_weights: bool = False
    reverse_init: Init | None = None

    def ratios_of(self, text: str) -> list[str | None]:
        """None stands for all of the text."""
        ratios = self.ratios.get(text, []) if isinstance(self.ratios, dict) else self.ratios
        return [*dict.fromkeys(ratios)] or [None]

    @model_validator(mode="after")
    def _ratios_are_of_the_text(self) -> Self:
        for name in self.ratios if isinstance(self.ratios, dict) else ():
            if name not in self.text:
                raise FaultError(("ratios", name), unknown("text", name, self.text))
        return self
