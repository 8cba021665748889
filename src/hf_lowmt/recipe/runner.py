"""Running a recipe: first all steps that need no model, so that bad input stops it early."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hf_lowmt.corpus.rows import RowCounts, keep_rows
from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.metrics import Scoring
from hf_lowmt.evaluation.results import Result
from hf_lowmt.finished import FinishedRun
from hf_lowmt.hub.upload import require_token
from hf_lowmt.recipe import publishing
from hf_lowmt.recipe.loading import Plan, load_plan
from hf_lowmt.recipe.processes import Processes
from hf_lowmt.recipe.run_folder import RunFolder, row_counts
from hf_lowmt.recipe.steps import Steps
from hf_lowmt.recipe.store import NotBuiltError, Store
from hf_lowmt.recipe.system_steps import SystemSteps
from hf_lowmt.report.page import summary, write_report

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    plan: Plan
    folder: RunFolder
    summary: str
    """The tables, the verdict, and what was published."""


def run_recipe(
    path: Path,
    out: Path,
    overrides: Sequence[str] = (),
    only: Sequence[str] = (),
    *,
    publish: bool = False,
) -> Run | None:
    """Do what is not yet in `out`. Of several processes, only the first returns the run."""
    processes, folder = Processes(), RunFolder(out)
    plan = processes.quickly(lambda: load_plan(path, overrides, only))
    if publish:
        processes.quickly(lambda: _require_publications(plan))
        processes.quickly(require_token)
    processes.quickly(folder.create)
    with processes.holding(out):
        steps, logged = Steps(plan, Store(folder.store, processes)), set[str]()
        processes.patiently(lambda: _load_metrics(plan))
        for place in plan.sources_needed():
            steps.read(*place)
        _log_findings(ready := steps.prepare_early(plan.systems), logged)
        scoreboard = _Scoreboard(plan, folder)
        processes.patiently(folder.withdraw_text)
        processes.patiently(scoreboard.add_finished)
        for name in plan.systems:
            if (system := steps.system(name)) not in ready:
                system.prepare()
                _log_findings([system], logged)
            with plan.at("systems", name):
                for test in plan.recipe.tests_of(name):
                    system.translation(test)
                _ = system.model, system.adapter
            processes.patiently(scoreboard.add_finished)
        said = [processes.patiently(lambda: _report(out))]
        if publish:
            publishing.prepare(steps)
            finished = Steps(plan, Store(folder.store, None))
            said += processes.patiently(lambda: publishing.publish(finished, folder, dry_run=False))
    return Run(plan, folder, "\n\n".join(said)) if processes.is_first else None


def _load_metrics(plan: Plan) -> None:
    """A metric's checkpoint that cannot be had should stop the run before it trains."""
    with plan.at("metrics"):
        for metric in plan.recipe.metrics if plan.recipe.tests else ():
            Scoring(metric, ["a"])


def _report(out: Path) -> str:
    write_report(run := FinishedRun(out))
    return summary(run)


def _require_publications(plan: Plan) -> None:
    if not plan.recipe.publish:
        raise InputError(f"--publish: {plan.document.path} has no `publish` entry")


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
                if not sum(1 for _ in keep_rows(source.rows(""), source.reading_rules(), counts)):
                    raise source.empty(counts)
        lines.append(f"{'.'.join(place)}: {found}")
    for name in (
        it for system in plan.systems for it in plan.recipe.graph.used_by(system, "lexicons")
    ):
        with plan.at("lexicons", name):
            plan.recipe.lexicons[name].settings()  # reads the files that it names
    finished = Steps(plan, Store(RunFolder(out).store, None))
    for name in plan.systems:
        status = "to train"
        with suppress(NotBuiltError):
            _ = finished.system(name).weights
            status = "already trained"
        tests = ", ".join(plan.recipe.tests_of(name)) or "none"
        lines.append(f"systems.{name}: {status}; tests: {tests}")
    if publish:
        _require_publications(plan)
        try:
            if any("to train" in line for line in lines if line.startswith("systems.")):
                raise NotBuiltError
            lines += publishing.publish(finished, RunFolder(out), dry_run=True)
        except NotBuiltError:
            lines += [f"publish: {it.to}; its files are not made yet" for it in plan.recipe.publish]
    return "\n".join(lines)


class _Scoreboard:
    """Keeps `results.json` at the systems that are finished under the recipe as it is now."""

    def __init__(self, plan: Plan, folder: RunFolder) -> None:
        self._plan = plan
        self._folder = folder
        self._finished = Steps(plan, Store(folder.store, None))
        self._by_system: dict[str, list[Result]] = {}

    def add_finished(self) -> None:
        for name in self._plan.recipe.systems:
            if name in self._by_system:
                continue
            try:
                self._by_system[name] = self._folder.show(name, self._finished)
            except NotBuiltError:
                self._folder.withdraw(name)
            except InputError as error:
                if name in self._plan.systems:
                    raise
                logger.debug("%s is left out by --only and cannot be looked up: %s", name, error)
        names = filter(self._by_system.__contains__, self._plan.recipe.systems)
        self._folder.write_results({it: self._by_system[it] for it in names}, self._finished)


def _log_findings(systems: list[SystemSteps], logged: set[str]) -> None:
    """What the data steps found, also when they were done in an earlier run."""
    lines = []
    for system in systems:
        for role, counts in row_counts(system).items():
            lines.append(f"{role}: {RowCounts.from_dict(counts)}")
            # A validation set has since lost its rows that are in a test.
            size = counts["kept"] + counts["dropped"].get("overlap", 0)
            lines += [
                f"{role}: {rows:,} of its rows ({rows / size:.1%}) also stood in {corpus}, and are "
                "kept out of training"
                for corpus, rows in counts.get("also_in", {}).items()
            ]
    lines += [f"{it.name}: {line}" for it in systems for line in it.start.findings()]
    for line in lines:
        if line not in logged:
            logger.info("%s", line)
            logged.add(line)
