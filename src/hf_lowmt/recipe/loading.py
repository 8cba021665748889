"""Loading a recipe and checking it whole, before any work."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.recipe.document import Document, FaultError
from hf_lowmt.recipe.inheritance import apply_override, read_with_parents, resolve
from hf_lowmt.recipe.schema import Recipe
from hf_lowmt.recipe.sources import Source
from hf_lowmt.recipe.spec import first_fault


@dataclass(frozen=True)
class Plan:
    """A checked recipe, and the systems to run."""

    recipe: Recipe
    systems: list[str]
    document: Document
    _content_ids: dict[tuple[str, str], str] = field(default_factory=dict)

    def content_id(self, section: str, name: str) -> str:
        """Taken once, so that a whole run agrees on it even if the text changes meanwhile."""
        if (section, name) not in self._content_ids:
            self._content_ids[section, name] = getattr(self.recipe, section)[name].content_id()
        return self._content_ids[section, name]

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Blame bad input on this place in the recipe, unless an inner step has named its own."""
        try:
            yield
        except _PlacedError:
            raise
        except InputError as error:
            raise _PlacedError(self.document.explain(FaultError(place, str(error)))) from None

    def sources_needed(self) -> dict[tuple[str, str], Source]:
        """Every held-out set counts, so that `--only` does not change what a system trains on."""
        recipe = self.recipe
        used = [name for system in self.systems for name in recipe.used_by(system, "corpora")]
        return {
            **{
                ("corpora", name): recipe.corpora[name]
                for name in used + recipe.validation_corpora()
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
        recipe = Recipe.model_validate(resolve(document))
    except ValidationError as error:
        raise document.explain(first_fault(error, written=document.origins)) from None
    except FaultError as fault:
        raise document.explain(fault) from None
    for name in only:
        if name not in recipe.systems:
            raise InputError(f"--only: {unknown('system', name, recipe.systems)}")
    plan = Plan(recipe, [name for name in recipe.systems if name in only or not only], document)
    _check_files_exist(plan)
    return plan


def _check_files_exist(plan: Plan) -> None:
    for place, source in plan.sources_needed().items():
        with plan.at(*place):
            try:
                source.local_files()
            except InputError as error:
                raise InputError(f"{error}{_where_to_get_data(plan)}") from None


def _where_to_get_data(plan: Plan) -> str:
    readme = plan.document.path.with_name("README.md")
    advice = f". {readme} says where to get the corpora and how to lay them out"
    move = "; if they are elsewhere, pass --set data=FOLDER" if plan.recipe.data else ""
    return (advice if readme.is_file() else "") + move
