"""`hf-lowmt run --dry-run`."""

from collections.abc import Sequence
from pathlib import Path

from hf_lowmt.corpus.rows import RowCounts
from hf_lowmt.recipe import publishing
from hf_lowmt.recipe.entries.loading import load_plan
from hf_lowmt.recipe.run_folder import RunFolder
from hf_lowmt.recipe.steps.run_steps import Steps
from hf_lowmt.recipe.steps.store import NotBuiltError, Store

_TRAINED = "already trained"


def describe_run(
    path: Path, out: Path, overrides: Sequence[str], only: Sequence[str], *, publish: bool = False
) -> str:
    """Check a recipe and its local files, and say what a run would do. Nothing is written."""
    plan = load_plan(path, overrides, only)
    lines = []
    for place, source in plan.sources_needed().items():
        found: object = f"{source.hub}, from the Hub"
        if not source.hub:
            found = counts = RowCounts()
            with plan.at(*place):
                if not sum(1 for _ in source.rows("", counts)):
                    raise source.empty(counts)
        lines.append(f"{'.'.join(place)}: {found}")
    for name in (
        it for system in plan.systems for it in plan.recipe.graph.used_by(system, "lexicons")
    ):
        with plan.at("lexicons", name):
            plan.recipe.lexicons[name].settings()  # reads the files that it names
    finished = Steps(plan, Store(RunFolder(out).store, None))
    statuses = {name: _status(name, finished, out) for name in plan.systems}
    for name, status in statuses.items():
        tests = ", ".join(plan.recipe.tests_of(name)) or "none"
        lines.append(f"systems.{name}: {status}; tests: {tests}")
    if publish:
        publishing.require_entries(plan)
        try:
            if any(it != _TRAINED for it in statuses.values()):
                raise NotBuiltError
            lines += publishing.publish(finished, RunFolder(out), dry_run=True)
        except NotBuiltError:
            lines += [f"publish: {it.to}; its files are not made yet" for it in plan.recipe.publish]
    return "\n".join(lines)


def _status(name: str, finished: Steps, out: Path) -> str:
    try:
        _ = finished.system(name).weights
    except NotBuiltError as missing:
        # Text that is read or cleaned anew may come out the same.
        if missing.args in {("read",), ("clean",)} and (out / "systems" / name).exists():
            return "trained before; to train again if its text or settings turn out changed"
        return "to train"
    return _TRAINED
