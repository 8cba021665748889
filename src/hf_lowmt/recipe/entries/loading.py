"""Loading a recipe and checking it whole, before any work."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.models.folder import content_id, files_of, is_hub_id, translator_id
from hf_lowmt.recipe.entries.document import Document, FaultError
from hf_lowmt.recipe.entries.expansion import Expansion
from hf_lowmt.recipe.entries.graph import REVERSE, Entry
from hf_lowmt.recipe.entries.inheritance import apply_override, read_with_parents, resolve
from hf_lowmt.recipe.entries.schema import REFERENCES, Recipe
from hf_lowmt.recipe.entries.sources import Source
from hf_lowmt.recipe.entries.spec import faults_of


@dataclass(frozen=True)
class Plan:
    """A checked recipe, and the systems to run, each after those that it needs."""

    recipe: Recipe
    systems: list[str]
    document: Document
    expansion: Expansion
    _content_ids: dict[tuple[str, str], str] = field(default_factory=dict)

    def content_id(self, section: str, name: str) -> str:
        """Taken once, so that a whole run agrees on it even if the text changes meanwhile."""
        if (section, name) not in self._content_ids:
            self._content_ids[section, name] = getattr(self.recipe, section)[name].content_id()
        return self._content_ids[section, name]

    def row_of(self, name: str) -> str:
        """The seeds of a system share a row of the tables, and so do the models of its groups."""
        if forward := self.recipe.reverse_of(name):
            return self.row_of(forward) + REVERSE
        system, written = self.recipe.systems[name], self.expansion.written_as["systems", name]
        ending = name.removeprefix(written).removesuffix(f".seed{system.seed}")
        return written + ending.removesuffix(f".{system.group}")

    def checkpoint_id(self, location: str, revision: str | None) -> str:
        if (key := (location, f"@{revision}")) not in self._content_ids:
            self._content_ids[key] = content_id(location, revision)
        return self._content_ids[key]

    def translator_id(self, location: str) -> str:
        if (key := (location, "translator")) not in self._content_ids:
            self._content_ids[key] = translator_id(location)
        return self._content_ids[key]

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Blame bad input on this place in the recipe, unless an inner step has named its own."""
        try:
            yield
        except _PlacedError:
            raise
        except InputError as error:
            fault = FaultError(self.expansion.written_place(place), str(error))
            raise _PlacedError(self.document.explain(fault)) from None

    def sources_needed(self) -> dict[tuple[str, str], Source]:
        """Every held-out set counts, so that `--only` does not change what a system trains on."""
        recipe = self.recipe
        used = [name for system in self.systems for name in recipe.graph.used_by(system, "corpora")]
        return {
            **{
                ("corpora", name): source
                for name in used + recipe.validation_corpora()
                if isinstance(source := recipe.corpora[name], Source)
            },
            **{("tests", name): test for name, test in recipe.tests.items()},
        }


class _PlacedError(InputError):
    pass


def load_plan(path: Path, overrides: Sequence[str] = (), only: Sequence[str] = ()) -> Plan:
    document = read_with_parents(path)
    for override in overrides:
        apply_override(document, override)
    try:
        expansion = Expansion(resolve(document), REFERENCES)
    except FaultError as fault:
        raise document.explain(fault) from None
    try:
        recipe = Recipe.model_validate(expansion.data)
    except ValidationError as error:
        faults = [
            FaultError(expansion.written_place(fault.place), fault.cause)
            for fault in faults_of(error)
        ]
        # Rather where the value is written than where it is only inherited.
        written = [fault for fault in faults if fault.place in document.origins]
        raise document.explain((written or faults)[0]) from None
    entries = {name: recipe.reverse_of(name) or name for name in recipe.systems}
    names = {name: {name, it, expansion.written_as["systems", it]} for name, it in entries.items()}
    for name in only:
        if not any(name in known for known in names.values()):
            raise InputError(f"--only: {unknown('system', name, recipe.systems)}")
    systems = [name for name in recipe.systems if names[name] & set(only) or not only]
    plan = Plan(recipe, recipe.graph.with_needed_systems(systems), document, expansion)
    rows = dict.fromkeys(map(plan.row_of, filter(recipe.tests_of, recipe.systems)))
    if recipe.baseline and rows and recipe.baseline not in rows:
        with plan.at("baseline"):
            raise InputError(unknown("system with tests", recipe.baseline, rows))
    _check_files_exist(plan)
    return plan


def _check_files_exist(plan: Plan) -> None:
    for place, source in plan.sources_needed().items():
        with plan.at(*place):
            try:
                source.local_files()
            except InputError as error:
                raise InputError(f"{error}{_where_to_get_data(plan)}") from None
    graph = plan.recipe.graph
    for entry in graph.in_order(Entry("systems", name) for name in plan.systems):
        for within, part in graph.parts(entry):
            checkpoint = getattr(part, "checkpoint", None)
            if checkpoint and not is_hub_id(checkpoint):
                with plan.at(*within, "checkpoint"):
                    files_of(checkpoint)


def _where_to_get_data(plan: Plan) -> str:
    readme = plan.document.path.with_name("README.md")
    advice = f". {readme} says where to get the corpora and how to lay them out"
    move = "; if they are elsewhere, pass --set data=FOLDER" if plan.recipe.data else ""
    return (advice if readme.is_file() else "") + move
