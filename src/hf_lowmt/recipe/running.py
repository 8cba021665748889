"""`run_recipe`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from hf_lowmt.experiment.run import Run
from hf_lowmt.experiment.runner import run_plan
from hf_lowmt.files import user_path
from hf_lowmt.models.hardware import using_device
from hf_lowmt.recipe.inheritance import Overrides
from hf_lowmt.recipe.loading import Recipe, load_plan
from hf_lowmt.training.processes import on_first_process


def run_recipe(
    recipe: Recipe,
    out: str | PathLike[str] | None = None,
    overrides: Overrides = (),
    only: Sequence[str] = (),
    *,
    publish: bool = False,
    jobs: int = 1,
    device: str | None = None,
) -> Run:
    """Train and score a recipe's systems. A second call resumes, and redoes only what changed.

    Args:
        recipe: A YAML file, or the same as a dict.
        out: The run folder. For `recipes/a/b.yaml` the default is `runs/a-b`.
        overrides: As `--set`: `["key.path=value"]`, or `{"key.path": value}`.
        only: Train only these systems, and those that they need.
        publish: At the end, push what the recipe's `publish` lists.
        jobs: How many systems to train at once, each on its own GPU or cores.
        device: Such as `cpu`, `cuda` or `cuda:1`. By default a GPU, if there is one.
    """
    with using_device(device):
        plan = on_first_process(lambda: load_plan(recipe, overrides, only))
        return run_plan(plan, run_folder_of(recipe, out), publish=publish, jobs=jobs)


def run_folder_of(recipe: Recipe, out: str | PathLike[str] | None) -> Path:
    if out is not None:
        return user_path(out)
    if isinstance(recipe, Mapping):
        return Path("runs", "recipe")
    return Path("runs", f"{Path(recipe).resolve().parent.name}-{Path(recipe).stem}")
