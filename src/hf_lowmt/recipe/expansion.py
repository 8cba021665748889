"""Sweeps and seeds: one entry of a recipe that stands for several."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

from hf_lowmt.recipe.document import FaultError, Place

MAX_VARIANTS = 1_000
# In the order in which they may refer to each other.
_SECTIONS = ("corpora", "lexicons", "vocabularies", "systems")

Choices = dict[Place, tuple[str, Any]]
"""For the place of each sweep that an entry depends on: its setting's name and the value taken."""


@dataclass
class Expansion:
    data: dict[str, Any]
    written_as: dict[tuple[str, str], str] = field(default_factory=dict)
    """The name in the file of each entry that was expanded, by section and new name."""

    def written_place(self, place: Place) -> Place:
        name = self.written_as.get((str(place[0]), str(place[1]))) if len(place) > 1 else None
        return place if name is None else (place[0], name, *place[2:])


def expand(data: dict[str, Any], references: Mapping[str, str]) -> Expansion:
    """Give each value of a `{sweep: [...]}` an entry of its own, and so too all that refer to it.

    `references` gives the section that each key refers to.
    """
    expansion = Expansion(dict(data))
    sweeps: dict[Place, list[tuple[str, Any]]] = {}
    depends_on: dict[tuple[str, str], list[Place]] = {}
    for section in _SECTIONS:
        if not isinstance(data.get(section), dict):
            continue
        expansion.data[section] = entries = {}
        for name, entry in data[section].items():
            found: list[Place] = []
            for place, key, value in _values(entry, (section, name)):
                if _is_sweep(value):
                    sweeps[place] = [(key, item) for item in _swept_values(value, place)]
                    found.append(place)
                elif key in references and isinstance(value, str):
                    found += depends_on.get((references[key], value), [])
            depends_on[section, name] = axes = list(dict.fromkeys(found))
            seeds = _seeds(entry, (section, name)) if section == "systems" else 1
            if seeds * prod(len(sweeps[axis]) for axis in axes) > MAX_VARIANTS:
                raise FaultError((section, name), f"expands to over {MAX_VARIANTS:,} entries")
            for values in product(*(sweeps[axis] for axis in axes)):
                choices = dict(zip(axes, values, strict=True))

                def chosen(place: Place, key: str, value: Any, choices: Choices = choices) -> Any:
                    if place in choices:
                        return choices[place][1]
                    if key in references and isinstance(value, str):
                        return _named(value, depends_on.get((references[key], value), []), choices)
                    return value

                variant = _replaced(entry, (section, name), chosen)
                for new_name, seeded in _with_seeds(_named(name, axes, choices), variant, seeds):
                    if new_name in entries or (new_name != name and new_name in data[section]):
                        raise FaultError((section, name), f"gives the name {new_name} twice")
                    entries[new_name] = seeded
                    expansion.written_as[section, new_name] = name
    return expansion


def _is_sweep(value: Any) -> bool:
    return isinstance(value, dict) and "sweep" in value


def _swept_values(sweep: dict[str, Any], place: Place) -> list[Any]:
    values = sweep["sweep"]
    if not (
        len(sweep) == 1
        and len(place) > 2
        and isinstance(values, list)
        and values
        and all(isinstance(value, str | int | float) for value in values)
    ):
        raise FaultError(place, "accepted in place of one value: {sweep: [VALUE, VALUE, ...]}")
    return values


def _values(value: Any, place: Place, key: str = "") -> Iterator[tuple[Place, str, Any]]:
    """Each single value and each sweep, with the nearest key above it."""
    if isinstance(value, dict) and not _is_sweep(value):
        for inner, item in value.items():
            yield from _values(item, (*place, inner), inner)
    elif isinstance(value, list):
        for number, item in enumerate(value):
            yield from _values(item, (*place, number), key)
    else:
        yield place, key, value


def _replaced(entry: Any, within: Place, new_value: Callable[[Place, str, Any], Any]) -> Any:
    root = {within[-1]: deepcopy(entry)}
    for place, key, value in _values(entry, within):
        parent: Any = root
        for step in place[len(within) - 1 : -1]:
            parent = parent[step]
        parent[place[-1]] = new_value(place, key, value)
    return root[within[-1]]


def _named(name: str, axes: list[Place], choices: Choices) -> str:
    return name + "".join(".{}={}".format(*choices[axis]) for axis in axes)


def _seeds(system: Any, place: Place) -> int:
    seeds = system.get("seeds", 1) if isinstance(system, dict) else 1
    if type(seeds) is not int or seeds < 1:
        raise FaultError((*place, "seeds"), f"accepted: how many seeds to train, not {seeds!r}")
    return seeds


def _with_seeds(name: str, system: Any, seeds: int) -> Iterator[tuple[str, Any]]:
    yield name, system
    training = system.get("training", {}) if seeds > 1 else None
    # A faulty `training` is reported when the first seed is checked.
    if isinstance(training, dict) and str(first := training.get("seed", 1)).isdecimal():
        for seed in range(int(first) + 1, int(first) + seeds):
            yield f"{name}.seed{seed}", system | {"training": training | {"seed": seed}}
