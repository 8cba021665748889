"""`hf-lowmt run --dry-run`."""

from pathlib import Path

from hf_lowmt.corpus.rows import RowCounts
from hf_lowmt.experiment import publishing
from hf_lowmt.experiment.executor import Executor
from hf_lowmt.experiment.plan import Plan
from hf_lowmt.experiment.run_folder import RunFolder
from hf_lowmt.experiment.steps.models import Prepare
from hf_lowmt.experiment.steps.step import Step
from hf_lowmt.experiment.store import Store
from hf_lowmt.experiment.workflow import Workflow

_TRAINED = "already trained"


def describe_plan(plan: Plan, out: Path, *, publish: bool = False) -> str:
    """Read the local files, and say what a run in `out` would do. Nothing is written."""
    config, folder, lines = plan.config, RunFolder(out), []
    for entry, source in plan.sources_needed().items():
        found: object = f"{source.hub}, from the Hub"
        if not source.hub:
            found = counts = RowCounts()
            with plan.origins.at(*entry):
                if not sum(1 for _ in source.rows("", counts)):
                    raise source.empty(counts)
        lines.append(f"{'.'.join(entry)}: {found}")
    for name in {name for system in plan.systems for name in config.used_by(system, "lexicons")}:
        with plan.origins.at("lexicons", name):
            config.lexicons[name].settings()  # reads the files that it names
    executor = Executor(Store(folder.store))
    workflow = Workflow(plan, executor.agree_on)
    statuses = {name: _status(name, workflow, executor, out) for name in plan.systems}
    for name, status in statuses.items():
        lines.append(
            f"systems.{name}: {status}; tests: {', '.join(config.tests_of(name)) or 'none'}"
        )
    if publish:
        publishing.require_entries(plan)
        said = None
        if set(statuses.values()) == {_TRAINED}:
            said = executor.find(publishing.publish(workflow, folder, dry_run=True))
        not_yet = [f"publish: {entry.to}; its files are not made yet" for entry in config.publish]
        lines += said if isinstance(said, list) else not_yet
    return "\n".join(lines)


def _status(name: str, workflow: Workflow, executor: Executor, out: Path) -> str:
    if not executor.store.root.is_dir():
        return "to train"
    if not isinstance(missing := executor.find(workflow.weights(name)), Step):
        return _TRAINED
    # Text that is read or cleaned anew may come out the same.
    is_certain = missing.runs_a_model or isinstance(missing, Prepare)
    if is_certain or not (out / "systems" / name).exists():
        return "to train"
    return "trained before; to train again if its text or settings turn out changed"
