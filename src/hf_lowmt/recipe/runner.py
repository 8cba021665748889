"""Running a recipe: first all steps that need no model, so that bad input stops it early."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.metrics import Scoring
from hf_lowmt.finished import FinishedRun
from hf_lowmt.hub.upload import require_token
from hf_lowmt.recipe import publishing
from hf_lowmt.recipe.entries.loading import Plan, load_plan
from hf_lowmt.recipe.jobs import side_by_side
from hf_lowmt.recipe.row_counts import findings
from hf_lowmt.recipe.run_folder import RunFolder
from hf_lowmt.recipe.scoreboard import Scoreboard
from hf_lowmt.recipe.steps.processes import Processes
from hf_lowmt.recipe.steps.run_steps import Steps
from hf_lowmt.recipe.steps.store import Store
from hf_lowmt.recipe.steps.system_steps import SystemSteps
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
    jobs: int = 1,
) -> Run | None:
    """Do what is not yet in `out`. Of several processes, only the first returns the run."""
    processes, folder = Processes(), RunFolder(out)
    if jobs > 1 and processes.count > 1:
        raise InputError("--jobs gives each system one process; start it without accelerate launch")
    plan = processes.quickly(lambda: load_plan(path, overrides, only))
    if publish:
        processes.quickly(lambda: publishing.require_entries(plan))
        processes.quickly(require_token)
    processes.quickly(folder.create)
    with processes.holding(out):
        steps, logged = Steps(plan, Store(folder.store, processes)), set[str]()
        processes.patiently(lambda: _load_metrics(plan))
        for place in plan.sources_needed():
            steps.read(*place)
        _log_findings(ready := steps.prepare_early(plan.systems), logged)
        scoreboard = Scoreboard(plan, folder)
        processes.patiently(folder.withdraw_text)
        processes.patiently(scoreboard.add_finished)
        if jobs > 1:
            for name in side_by_side(plan, folder.store, jobs):
                _log_findings([scoreboard.finished.system(name)], logged)
                scoreboard.add_finished()
        for name in plan.systems if jobs == 1 else ():
            if (system := steps.system(name)) not in ready:
                system.prepare()
                _log_findings([system], logged)
            system.finish()
            processes.patiently(scoreboard.add_finished)
        said = [processes.patiently(lambda: _report(out))]
        if publish:
            publishing.prepare(steps)
            finished = scoreboard.finished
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


def _log_findings(systems: list[SystemSteps], logged: set[str]) -> None:
    for line in (line for system in systems for line in findings(system)):
        if line not in logged:
            logger.info("%s", line)
            logged.add(line)
