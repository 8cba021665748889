"""From a recipe to a plan that is checked whole, before any work."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.experiment.config.checks import completed
from hf_lowmt.experiment.config.entries import Entry
from hf_lowmt.experiment.config.experiment import Experiment
from hf_lowmt.experiment.plan import Origins, Plan
from hf_lowmt.files import user_path
from hf_lowmt.models.folder import files_of, is_hub_id
from hf_lowmt.recipe.document import Document, plain, read_document
from hf_lowmt.recipe.expansion import Expansion
from hf_lowmt.recipe.inheritance import Overrides, apply_overrides, resolve, with_parents
from hf_lowmt.settings import SettingError, faults_of

Recipe = str | PathLike[str] | Mapping[str, Any]


def load_plan(recipe: Recipe, overrides: Overrides = (), only: Sequence[str] = ()) -> Plan:
    """The arguments are those of `run_recipe`."""
    if isinstance(recipe, Mapping):
        document = Document(Path("recipe"), plain(recipe))
    else:
        document = read_document(user_path(recipe))
    apply_overrides(document := with_parents(document), overrides)
    return plan_of(document, [only] if isinstance(only, str) else only)


def plan_of(document: Document, only: Sequence[str] = ()) -> Plan:
    origins = Origins(document.origins)
    try:
        expansion = Expansion(resolve(document))
        origins = Origins(document.origins, expansion.written_as)
        config = completed(Experiment.model_validate(expansion.data))
    except SettingError as fault:
        raise origins.explain(fault) from None
    except ValidationError as error:
        faults = faults_of(error)
        # Rather where the value is written than where it is only inherited.
        written = [fault for fault in faults if origins.as_written(fault.place) in document.origins]
        raise origins.explain((written or faults)[0]) from None
    names = {}
    for name in config.systems:
        forward = config.reverse_of(name) or name
        names[name] = {name, forward, origins.name_of("systems", forward)}
    for name in set(only).difference(*names.values()):
        raise InputError(f"--only: {unknown('system', name, config.systems)}")
    systems = [name for name in config.systems if names[name] & set(only) or not only]
    path = document.path.resolve()
    title = f"{path.parent.name}/{path.name}"
    plan = Plan(config, config.with_needed_systems(systems), title, origins, expansion.data)
    rows = dict.fromkeys(map(plan.row_of, filter(config.tests_of, config.systems)))
    if config.baseline and rows and config.baseline not in rows:
        with origins.at("baseline"):
            raise InputError(unknown("system with tests", config.baseline, rows))
    _check_files_exist(plan, document.path)
    return plan


def _check_files_exist(plan: Plan, recipe: Path) -> None:
    config, readme = plan.config, recipe.with_name("README.md")
    advice = ""
    if recipe.is_file() and readme.is_file():
        advice = f". {readme} says where to get the corpora and how to lay them out"
    advice += "; if they are elsewhere, pass --set data=FOLDER" if config.data else ""
    for entry, source in plan.sources_needed().items():
        with plan.origins.at(*entry):
            try:
                source.local_files()
            except InputError as error:
                raise InputError(f"{error}{advice}") from None
    for entry in config.in_order(Entry("systems", name) for name in plan.systems):
        for place, part in config.parts(entry):
            checkpoint = getattr(part, "checkpoint", None)
            if checkpoint and not is_hub_id(checkpoint):
                with plan.origins.at(*place, "checkpoint"):
                    files_of(checkpoint)
