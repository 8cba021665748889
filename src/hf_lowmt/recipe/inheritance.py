"""What a recipe resolves before it is checked: `extends`, `--set`, `like`, null and `${...}`."""

import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.experiment.config.entries import SECTIONS
from hf_lowmt.experiment.plan import Origins
from hf_lowmt.recipe.document import Document, parse_document, plain, read_document
from hf_lowmt.settings import Place, SettingError
from hf_lowmt.training.config import ORIGINS

_SECTIONS = (*SECTIONS, "tests")

Overrides = Sequence[str] | Mapping[str, Any]
"""Each as `key.path=value` with the value in YAML, or a mapping from such paths to values."""


def with_parents(document: Document, children: tuple[Path, ...] = ()) -> Document:
    path = document.path
    document.data = _with_variables(document.data, {"recipe_dir": str(path.parent)})
    try:
        if (extends := document.data.pop("extends", None)) is None:
            return document
        parent_name, only = _parse_extends(extends)
        parent_path, lineage = path.parent / parent_name, (*children, path)
        if parent_path.resolve() in map(Path.resolve, lineage):
            cycle = " -> ".join(map(str, [*lineage, parent_path]))
            raise SettingError(("extends",), f"a cycle: {cycle}; one of them must extend nothing")
        parent = with_parents(read_document(parent_path), lineage)
        if only is not None:
            _keep_only(parent.data, only)
    except SettingError as fault:
        raise Origins(document.origins).explain(fault) from None
    return Document(path, _merged(parent.data, document.data), parent.origins | document.origins)


def apply_overrides(document: Document, overrides: Overrides) -> None:
    """A number in a key's path is a list index."""
    if isinstance(overrides, Mapping):
        for dotted, value in overrides.items():
            _set(document, dotted, plain(value), f"overrides[{dotted!r}]")
        return
    for override in [overrides] if isinstance(overrides, str) else overrides:
        origin = f"--set {override}"
        dotted, equals, text = override.partition("=")
        if not (dotted and equals):
            raise InputError(f"{origin}: accepted: key.path=value")
        _set(document, dotted, parse_document(text, Path(origin)).data, origin)


def _set(document: Document, dotted: str, value: Any, origin: str) -> None:
    keys = dotted.split(".")
    node, place = document.data, list[str | int]()
    for key in keys:
        is_last = len(place) == len(keys) - 1
        if isinstance(node, list):
            if key not in (indices := [str(index) for index in range(len(node))]):
                raise InputError(f"{origin}: {unknown('list index', key, indices)}")
        elif not isinstance(node, dict):
            raise InputError(f"{origin}: {place[-1]} is a single value, with no key {key!r}")
        elif node.get(key) is None:
            is_entry = len(place) == 1 and place[0] in _SECTIONS
            if is_entry and not (is_last and isinstance(value, dict)):
                raise InputError(f"{origin}: {unknown(f'name in {place[0]}', key, node)}")
            if key.isdigit() and len(place) > 1:
                raise InputError(
                    f"{origin}: {place[-1]} is inherited or absent; set the whole list"
                )
            node[key] = {}
            document.origins[*place, key] = origin
        place.append(int(key) if isinstance(node, list) else key)
        if is_last:
            node[place[-1]] = value
        node = node[place[-1]]
    replaced = tuple(place)
    document.origins = {
        at: where for at, where in document.origins.items() if at[: len(replaced)] != replaced
    } | {replaced: origin}


def resolve(document: Document) -> dict[str, Any]:
    """The recipe with nothing left to inherit or to fill in."""
    data = document.data
    if isinstance(data.get("systems"), dict):
        data = data | {"systems": _with_likes(data["systems"])}
    variables = {"recipe_dir": str(document.path.parent)}
    if data.get("data") is not None:
        variables["data"] = _with_variables(str(data["data"]), variables)
    resolved: dict[str, Any] = _with_variables(_without_nulls(data), variables, must_know=True)
    return resolved


def _parse_extends(extends: Any) -> tuple[str, list[str] | None]:
    match extends:
        case str(recipe):
            return recipe, None
        case {"recipe": str(recipe), "only": list(only), **others} if not others:
            return recipe, only
    raise SettingError(
        ("extends",), "accepted: a file name, or {recipe: FILE, only: [systems.NAME, ...]}"
    )


def _keep_only(data: dict[str, Any], only: Sequence[str]) -> None:
    entries = {
        f"{section}.{name}": (section, name)
        for section in _SECTIONS
        if isinstance(data.get(section), dict)
        for name in data[section]
    }
    for number, wanted in enumerate(only):
        if str(wanted) not in entries:
            raise SettingError(("extends", "only", number), unknown("entry", wanted, entries))
    for entry, (section, name) in entries.items():
        if entry not in only:
            del data[section][name]
    # They name entries that may be gone.
    for key in ("baseline", "publish"):
        data.pop(key, None)


def _with_likes(systems: dict[str, Any]) -> dict[str, Any]:
    resolved = {name: system for name, system in systems.items() if system is not None}
    parents = {}
    for name, system in resolved.items():
        if isinstance(system, dict) and (like := system.get("like")) is not None:
            if str(like) not in resolved:
                raise SettingError(("systems", name, "like"), unknown("system", like, resolved))
            parents[name] = str(like)
    try:
        order = list(TopologicalSorter({name: [to] for name, to in parents.items()}).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        others = ", ".join(name for name in resolved if name not in cycle) or "none is defined"
        raise SettingError(
            ("systems", cycle[0], "like"),
            f"a cycle: {' -> '.join(cycle)}; accepted: no `like`, or a system outside it: {others}",
        ) from None
    for name in filter(parents.__contains__, order):
        resolved[name] = _merged(resolved[parents[name]], resolved[name] | {"like": None})
    return resolved


def _merged(parent: Any, child: Any) -> Any:
    """Mappings merge key by key; any other value, a list too, replaces the inherited one."""
    if not (isinstance(parent, dict) and isinstance(child, dict)):
        return child
    merged = parent | {key: _merged(parent.get(key), value) for key, value in child.items()}
    # Settings such as a preset's vocab_size mean nothing for a model of another origin.
    if _origins(child) - _origins(parent):
        merged["init"] = child["init"]
        # A pretrained model keeps its own vocabulary.
        if "preset" not in _origins(child) and "vocabulary" not in child:
            merged.pop("vocabulary", None)
    return merged


def _origins(system: dict[str, Any]) -> set[str]:
    init = system.get("init")
    keys = {key for key in ORIGINS if isinstance(init, dict) and init.get(key) is not None}
    return {"graft" if key in ("encoder", "decoder") else key for key in keys}


def _without_nulls(value: Any) -> Any:
    """Null takes back an inherited key. Nothing in a list is inherited, so lists stay."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return value


def _with_variables(
    value: Any, variables: dict[str, str], place: Place = (), *, must_know: bool = False
) -> Any:
    def filled(step: str | int, item: Any) -> Any:
        return _with_variables(item, variables, (*place, step), must_know=must_know)

    def value_of(mention: re.Match[str]) -> str:
        if mention[0] == "$${":
            return "${" if must_know else mention[0]
        if must_know and mention[1] not in variables:
            raise SettingError(place, unknown("variable", mention[1], variables))
        return variables.get(mention[1], mention[0])

    if isinstance(value, dict):
        return {key: filled(key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(number, item) for number, item in enumerate(value)]
    return re.sub(r"\$\$\{|\$\{([^{}]*)\}", value_of, value) if isinstance(value, str) else value
