"""Typed, immutable settings, whose faults name their place.

A method declares its settings once, as the keyword arguments of its class or function. `@checked`
enforces their types in Python, and recipes and commands read them with `settings_of`.
"""

import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from typing import Annotated, Any, ClassVar, ParamSpec, TypeVar, get_origin, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    create_model,
    model_validator,
)

from hf_lowmt.errors import InputError, checked_count, checked_seed, checked_share, unknown

T = TypeVar("T")
P = ParamSpec("P")
S = TypeVar("S", bound="Settings")

Place = tuple[str | int, ...]
"""The keys and list indices that lead to a value."""


def _checked_by(check: Callable[[str, Any], Any]) -> WrapValidator:
    """A value that is no number, even as text, gets the message of `check` too."""

    def validate(given: Any, convert: Callable[[Any], Any], info: ValidationInfo) -> Any:
        with suppress(ValidationError):
            given = convert(given)
        return check(str(info.field_name), given)

    return WrapValidator(validate)


Share = Annotated[float, _checked_by(checked_share)]
Count = Annotated[int, _checked_by(checked_count)]
Seed = Annotated[int, AfterValidator(checked_seed)]
AS_LIST = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])


class SettingError(InputError):
    """A fault at a place in some settings."""

    def __init__(self, place: Place, cause: str) -> None:
        super().__init__(place, cause)
        self.place, self.cause = place, cause

    def __str__(self) -> str:
        dotted = ".".join(map(str, self.place))
        is_named = not dotted or self.cause.startswith(f"{dotted} is ")
        return self.cause if is_named else f"{dotted}: {self.cause}"


class Settings(BaseModel):
    """Validators raise `SettingError` with a place relative to their own class."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    resolved_keys: ClassVar[tuple[str, ...]] = ()
    """Keys that a recipe may have here, but that are gone by the time of checking."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, given: Any) -> Any:
        keys = (field.alias or name for name, field in cls.model_fields.items())
        check_keys(given, accepted := [*cls.resolved_keys, *keys])
        for key, field in cls.model_fields.items():
            if field.is_required() and key not in given:
                raise InputError(f"the key {key!r} is missing; accepted: {', '.join(accepted)}")
        return given

    def arguments_for(self, method: Callable[..., Any]) -> dict[str, Any]:
        """Those of its settings that `method` takes."""
        taken = settings_of(method)
        return {name: value for name, value in self if name in taken}


def settings_of(method: Callable[..., Any]) -> dict[str, tuple[Any, Any]]:
    """The type and the default of each named argument of a class or function; `...` if none."""
    types = get_type_hints(
        method.__init__ if isinstance(method, type) else method,  # type: ignore[misc]
        include_extras=True,
    )
    return {
        name: (types.get(name, Any), ... if given.default is given.empty else given.default)
        for name, given in inspect.signature(method).parameters.items()
        if given.kind not in (given.VAR_KEYWORD, given.VAR_POSITIONAL)
    }


def optional_settings_of(method: Callable[..., Any], *left_out: str) -> dict[str, tuple[Any, Any]]:
    return {
        name: (kind, default)
        for name, (kind, default) in settings_of(method).items()
        if default is not ... and name not in left_out
    }


def with_settings_of(method: Callable[..., Any], *left_out: str) -> Callable[[type[S]], type[S]]:
    """Give a class of settings the optional arguments of `method` that it does not declare."""

    def extended(base: type[S]) -> type[S]:
        fields: dict[str, Any] = optional_settings_of(method, *left_out, *base.model_fields)
        return create_model(base.__name__, __base__=base, __module__=base.__module__, **fields)

    return extended


def checked(method: Callable[P, T]) -> Callable[P, T]:
    """Check and convert the keyword arguments whose type is `Annotated`, such as a `Share`."""

    @cache
    def schema() -> type[Settings]:
        kinds = {name: kind for name, (kind, _) in settings_of(method).items()}
        fields: dict[str, Any] = {
            name: (kind, None) for name, kind in kinds.items() if get_origin(kind) is Annotated
        }
        return create_model(method.__name__, __base__=Settings, **fields)

    @wraps(method)
    def checking(*arguments: P.args, **options: P.kwargs) -> T:
        given = {name: options[name] for name in options.keys() & schema().model_fields}
        settings = validated(schema(), given)
        options.update({name: getattr(settings, name) for name in given})
        return method(*arguments, **options)

    return checking


def validated(kind: type[S], given: Any) -> S:
    """Settings from plain data, or else the first fault in it."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise faults_of(error)[0] from None


def faults_of(error: ValidationError) -> list[SettingError]:
    faults = []
    for detail in error.errors():
        place = tuple(step for step in detail["loc"] if step != "[key]")
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, SettingError):
            faults.append(SettingError((*place, *cause.place), cause.cause))
        elif isinstance(cause, InputError):
            faults.append(SettingError(place, str(cause)))
        else:
            faults.append(SettingError(place, f"{detail['msg']}, not {detail['input']!r}"))
    return faults


@contextmanager
def within(*place: str | int) -> Iterator[None]:
    """Put a fault at this place, before any place that it has already."""
    try:
        yield
    except SettingError as fault:
        raise SettingError((*place, *fault.place), fault.cause) from None
    except InputError as error:
        raise SettingError(place, str(error)) from None


def check_keys(given: Any, accepted: Collection[str]) -> None:
    if not isinstance(given, dict):
        raise InputError(f"expected a mapping, not {given!r}; accepted keys: {', '.join(accepted)}")
    for key in given:
        if key not in accepted:
            raise SettingError((key,), unknown("key", key, accepted))


def among(choices: Collection[str], what: str) -> BeforeValidator:
    def check(given: Any) -> Any:
        if not (isinstance(given, str) and given in choices):
            raise InputError(unknown(what, given, choices))
        return given

    return BeforeValidator(check)
