"""Transforms that recipes name by their `kind`. Their constructors' arguments are the settings."""

import inspect
import pkgutil
from collections.abc import Iterator, Set
from functools import cache
from importlib import import_module
from typing import Any, get_type_hints

from pydantic import create_model
from pydantic_core import to_jsonable_python

from hf_lowmt import augment
from hf_lowmt.augment.transform import Transform
from hf_lowmt.errors import InputError
from hf_lowmt.recipe.entries.document import FaultError
from hf_lowmt.recipe.entries.spec import Spec, validated

_SET_BY_THE_RUN = {"column", "output_column", "seed"}


def plain_transforms() -> dict[str, type[Transform]]:
    """Those in `hf_lowmt.augment`, and any that the running program has defined."""
    _import_all()
    return {it.kind: it for it in _descendants(Transform) if "kind" in vars(it)}


def checked_settings(transform: type[Transform], given: Any) -> dict[str, Any]:
    """With the defaults filled in, so that a changed default changes the cache key."""
    if not hasattr(transform, "version"):
        raise FaultError((transform.kind,), f"{transform.__name__} needs a `version`, such as 1")
    types = get_type_hints(transform.__init__)
    fields: dict[str, Any] = {
        name: (types.get(name, Any), ... if it.default is it.empty else it.default)
        for name, it in inspect.signature(transform).parameters.items()
        if name not in _SET_BY_THE_RUN and it.kind is not it.VAR_KEYWORD
    }
    spec = create_model(transform.__name__, __base__=Spec, **fields)
    values = validated(spec, given, (transform.kind,)).model_dump()
    try:
        built(transform, "", 0, values)
    except InputError as error:
        raise FaultError((transform.kind,), str(error)) from None
    return values


def built(transform: type[Transform], column: str, seed: int, values: dict[str, Any]) -> Transform:
    """One that draws nothing need not take a seed."""
    parameters = inspect.signature(transform).parameters.values()
    if any(it.name == "seed" or it.kind is it.VAR_KEYWORD for it in parameters):
        values = values | {"seed": seed}
    return transform(column=column, **values)


def as_json(values: dict[str, Any]) -> dict[str, Any]:
    """The order of a set differs between processes, and must not reach a cache key."""
    return {
        key: to_jsonable_python(sorted(it) if isinstance(it, Set) else it)
        for key, it in values.items()
    }


@cache
def _import_all() -> None:
    for module in pkgutil.iter_modules(augment.__path__):
        import_module(f"{augment.__name__}.{module.name}")


def _descendants(parent: Any) -> Iterator[Any]:
    for child in parent.__subclasses__():
        yield child
        yield from _descendants(child)
