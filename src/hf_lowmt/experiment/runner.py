"""Running a plan: first all steps that need no model, so that bad input stops it early."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.metrics import Scoring
from hf_lowmt.experiment import publishing
from hf_lowmt.experiment.config.entries import Entry
from hf_lowmt.experiment.executor import Executor, holding
from hf_lowmt.experiment.jobs import side_by_side
from hf_lowmt.experiment.plan import Plan
from hf_lowmt.experiment.row_counts import findings
from hf_lowmt.experiment.run import Run
from hf_lowmt.experiment.run_folder import RunFolder
from hf_lowmt.experiment.scoreboard import Scoreboard
from hf_lowmt.experiment.steps.step import Work
from hf_lowmt.experiment.store import Store
from hf_lowmt.experiment.workflow import Workflow
from hf_lowmt.report.page import write_report
from hf_lowmt.training.processes import on_first_process, process_count
from hf_lowmt.uploads.commit import require_token


def run_plan(
    plan: Plan,
    out: Path,
    *,
    publish: bool = False,
    jobs: int = 1,
    on_start: Callable[[], object] | None = None,
) -> Run:
    """Do what is not yet in `out`.

    Args:
        plan: What to run.
        out: The run folder.
        publish: At the end, carry out the experiment's `publish` entries.
        jobs: How many systems to train at once.
        on_start: Is called in the first process, once that has the folder to itself.
    """
    if jobs > 1 and process_count() > 1:
        raise InputError("--jobs gives each system one process; start it without accelerate launch")
    if publish:
        on_first_process(partial(publishing.require_entries, plan))
        on_first_process(require_token)
    folder, published = RunFolder(out), []
    on_first_process(folder.create)
    with holding(out) as messages:
        executor = Executor(Store(folder.store), messages)
        workflow = Workflow(plan, executor.agree_on)
        if messages.rank:
            for name in plan.systems:
                executor.run(workflow.finished(name))
        else:
            folder.upgrade()
            if on_start:
                on_start()
            _lead(workflow, executor, folder, jobs)
            write_report(Run(out))
        if publish:
            executor.run(publishing.prepare(workflow))
        if publish and not messages.rank:
            published = executor.run(publishing.publish(workflow, folder, dry_run=False))
    return Run(out, published=published)


def _lead(workflow: Workflow, executor: Executor, folder: RunFolder, jobs: int) -> None:
    plan = workflow.plan
    _check_early(workflow, executor)
    scoreboard = Scoreboard(workflow, executor, folder)
    scoreboard.add_finished()
    for name in side_by_side(plan, executor, jobs) if jobs > 1 else plan.systems:
        executor.run(_checked(workflow, name))
        executor.run(workflow.finished(name))
        scoreboard.add_finished()


def _check_early(workflow: Workflow, executor: Executor) -> None:
    config = workflow.config
    with workflow.at("metrics"):
        for metric in config.metrics if config.tests else ():
            Scoring(metric, ["a"])  # Its checkpoint may not be at hand.
    for entry in workflow.plan.sources_needed():
        executor.run(workflow.read(*entry))
    for test in config.tests:
        executor.run(workflow.test_set(test))
    for location, ancestor in executor.run(workflow.ancestors()).items():
        if ancestor.notes["unknown_languages"]:
            cause = (
                "does not say all that it was trained on; the scores hold if that was other text"
            )
            workflow.log(f"{location} {cause}", logging.WARNING)
    for section, name in config.in_order(Entry("systems", name) for name in workflow.plan.systems):
        if section == "systems":
            executor.run_without_models(_checked(workflow, name))
        elif section == "lexicons":
            executor.run_without_models(workflow.lexicon(name))
        elif section == "corpora" and name not in config.validation_corpora():
            executor.run_without_models(workflow.training_text(name))


def _checked(workflow: Workflow, name: str) -> Work[None]:
    yield from workflow.checked(name)
    for line in (yield from findings(workflow, name)):
        workflow.log(line)
