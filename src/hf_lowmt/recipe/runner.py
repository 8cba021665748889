"""Running a recipe: first all steps that need no model, so that bad input stops it early."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hf_lowmt.corpus.rows import RowCounts, keep_rows
from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.results import Result
from hf_lowmt.recipe.loading import Plan, load_plan
from hf_lowmt.recipe.processes import Processes
from hf_lowmt.recipe.run_folder import RunFolder, row_counts
from hf_lowmt.recipe.steps import Steps
from hf_lowmt.recipe.store import NotBuiltError, Store
from hf_lowmt.recipe.system_steps import SystemSteps
from hf_lowmt.report.table import score_tables

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    plan: Plan
    folder: RunFolder
    results: list[Result]

    def tables(self) -> str:
        recipe = self.plan.recipe
        # The models of one system's groups take different tests, and share a row.
        rows = {
            name: "".join(name.rsplit(f".{system.group}", 1)) if system.group else name
            for name, system in recipe.systems.items()
        }
        zero_shot = {
            rows[name]: [
                key for key, it in recipe.tests.items() if it.direction not in system.direction
            ]
            for name, system in recipe.systems.items()
        }
        row_order, test_order = list(rows.values()), list(recipe.tests)
        results: list[Result] = [{**it, "system": rows[it["system"]]} for it in self.results]
        results.sort(key=lambda it: (row_order.index(it["system"]), test_order.index(it["test"])))
        return score_tables(results, zero_shot)


def run_recipe(
    path: Path, out: Path, overrides: Sequence[str] = (), only: Sequence[str] = ()
) -> Run | None:
    """Do what is not yet in `out`. Of several processes, only the first returns the run."""
    processes, folder = Processes(), RunFolder(out)
    plan = processes.quickly(lambda: load_plan(path, overrides, only))
    processes.quickly(folder.create)
    with processes.holding(out):
        steps, logged = Steps(plan, Store(folder.store, processes)), set[str]()
        for place in plan.sources_needed():
            steps.read(*place)
        _log_findings(ready := steps.prepare_early(plan.systems), logged)
        scoreboard = _Scoreboard(plan, folder)
        processes.patiently(folder.withdraw_corpora)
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
    return Run(plan, folder, scoreboard.results) if processes.is_first else None


def describe_run(path: Path, out: Path, overrides: Sequence[str], only: Sequence[str]) -> str:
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
    return "\n".join(lines)


class _Scoreboard:
    """Keeps `results.json` at the systems that are finished under the recipe as it is now."""

    def __init__(self, plan: Plan, folder: RunFolder) -> None:
        self._plan = plan
        self._folder = folder
        self._finished = Steps(plan, Store(folder.store, None))
        self._by_system: dict[str, list[Result]] = {}

    @property
    def results(self) -> list[Result]:
        return [
            result for name in self._plan.recipe.systems for result in self._by_system.get(name, [])
        ]

    def add_finished(self) -> None:
        for name in self._plan.recipe.systems:
            if name in self._by_system:
                continue
            try:
                self._by_system[name] = self._folder.publish(name, self._finished)
            except NotBuiltError:
                self._folder.withdraw(name)
            except InputError as error:
                if name in self._plan.systems:
                    raise
                logger.debug("%s is left out by --only and cannot be looked up: %s", name, error)
        self._folder.write_results(self.results)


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
