"""Transforms that recipes name by their `kind`. Their constructors' arguments are the settings."""

import inspect
import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, get_type_hints

from pydantic import create_model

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
    types = get_type_hints(transform.__init__)
    fields: dict[str, Any] = {
        name: (types.get(name, Any), ... if it.default is it.empty else it.default)
        for name, it in inspect.signature(transform).parameters.items()
        if name not in _SET_BY_THE_RUN and it.kind is not it.VAR_KEYWORD
    }
    spec = create_model(transform.__name__, __base__=Spec, **fields)
    values = validated(spec, given, (transform.kind,)).model_dump(mode="json")
    try:
        transform(column="", **values)
    except InputError as error:
        raise FaultError((transform.kind,), str(error)) from None
    return values


@cache
def _import_all() -> None:
    for module in pkgutil.iter_modules(augment.__path__):
        import_module(f"{augment.__name__}.{module.name}")


def _descendants(parent: Any) -> Iterator[Any]:
    for child in parent.__subclasses__():
        yield child
        yield from _descendants(child)
