"""The building blocks of the recipe schema."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.models.folder import lasting_location
from hf_lowmt.recipe.entries.document import FaultError, Place
from hf_lowmt.text.languages import check_code


class Reference(NamedTuple):
    key: str
    section: str
    name: str


class Spec(BaseModel):
    """A part of a recipe. Validators raise `FaultError` with a place relative to it."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    refers_to: ClassVar[Mapping[str, str]] = {}
    """The keys that name other entries, and the section that those are in."""
    resolved_keys: ClassVar[tuple[str, ...]] = ()
    """Keys that are accepted here but are gone by the time of checking."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, given: Any) -> Any:
        accepted = [*cls.resolved_keys, *cls._field_names()]
        check_keys(given, accepted)
        for key, field in cls.model_fields.items():
            if field.is_required() and key not in given:
                raise InputError(f"the key {key!r} is missing; accepted: {', '.join(accepted)}")
        return given

    @classmethod
    def _field_names(cls) -> dict[str, str]:
        """By key, which differs where that is a word of Python."""
        return {field.alias or name: name for name, field in cls.model_fields.items()}

    def references(self) -> Iterator[Reference]:
        for key, section in self.refers_to.items():
            named = getattr(self, self._field_names()[key]) or []
            for name in [named] if isinstance(named, str) else named:
                yield Reference(key, section, name)


def check_keys(given: Any, accepted: Collection[str]) -> None:
    if not isinstance(given, dict):
        raise InputError(f"expected a mapping, not {given!r}; accepted keys: {', '.join(accepted)}")
    for key in given:
        if key not in accepted:
            raise FaultError((key,), unknown("key", key, accepted))


def one_of(kinds: Mapping[str, type[Spec]], what: str) -> BeforeValidator:
    """Validate an entry as the class that `kinds` gives for it."""

    def choose(given: Any) -> Spec:
        kind, settings = chosen(given, kinds, what)
        return validated(kinds[kind], settings, (kind,))

    return BeforeValidator(choose)


def chosen(given: Any, kinds: Collection[str], what: str) -> tuple[str, Any]:
    """From `{KIND: settings}`, or a bare `KIND`."""
    given = {given: None} if isinstance(given, str) else given
    if not isinstance(given, dict) or len(given) != 1:
        raise InputError(f"expected one {what}, as KIND: {{...}}; accepted: {', '.join(kinds)}")
    [(kind, settings)] = given.items()
    if kind not in kinds:
        raise FaultError((kind,), unknown(what, kind, kinds))
    return kind, {} if settings is None else settings


def validated(kind: type[Spec], given: Any, within: Place = ()) -> Spec:
    try:
        return kind.model_validate(given)
    except ValueError as error:
        raise faults_of(error, within)[0] from None


def faults_of(error: Any, within: Place = ()) -> list[FaultError]:
    """The faults in a pydantic error."""
    faults = []
    for detail in error.errors():
        place = (*within, *(step for step in detail["loc"] if step != "[key]"))
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, FaultError):
            faults.append(FaultError((*place, *cause.place), cause.cause))
        elif isinstance(cause, InputError):
            faults.append(FaultError(place, str(cause)))
        else:
            faults.append(FaultError(place, f"{detail['msg']}, not {detail['input']!r}"))
    return faults


def among(choices: Collection[str], what: str) -> AfterValidator:
    def check(given: str) -> str:
        if given not in choices:
            raise InputError(unknown(what, given, choices))
        return given

    return AfterValidator(check)


def switched(given: Any) -> Any:
    """`true` takes the default settings, and `false` is none."""
    return ({} if given else None) if isinstance(given, bool) else given


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.=+-]{0,59}", name):
        raise InputError(
            f"{name!r} cannot name a file; accepted: up to 60 letters, digits and _ . = + -"
        )
    return name


def _as_directions(given: Any) -> Any:
    is_one = not (isinstance(given, list) and given and all(isinstance(it, list) for it in given))
    directions = [_check_direction(it) for it in ([given] if is_one else given)]
    if len({str(it) for it in directions}) < len(directions):
        raise InputError("a direction is given twice; keep one")
    return [tuple(map(check_code, direction)) for direction in directions]


def _check_direction(given: Any) -> Any:
    if not (isinstance(given, list) and len(given) == 2 and given[0] != given[1]):
        raise InputError(f"expected two languages as [source, target], not {given!r}")
    return given


Share = Annotated[float, Field(ge=0, le=1)]
AS_LIST = BeforeValidator(lambda given: given if isinstance(given, list) else [given])
Names = Annotated[list[str], AS_LIST, Field(min_length=1)]
Name = Annotated[str, AfterValidator(_check_name)]
Checkpoint = Annotated[str, Field(min_length=1), AfterValidator(lasting_location)]
Language = Annotated[str, AfterValidator(check_code)]
Direction = Annotated[tuple[Language, Language], BeforeValidator(_check_direction)]
Directions = Annotated[list[tuple[str, str]], BeforeValidator(_as_directions)]
