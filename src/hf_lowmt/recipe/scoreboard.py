"""Showing finished systems in the run folder: links into the store, counts and scores."""

import io
import json
import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.corpus.rows import rows_of
from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.metrics import Scoring
from hf_lowmt.evaluation.results import Result
from hf_lowmt.files import Notes, link, read_json, write_json
from hf_lowmt.finished import LEXICON_FACTS
from hf_lowmt.recipe.describing import corpus_facts, description, examples, similarities
from hf_lowmt.recipe.entries.graph import Entry
from hf_lowmt.recipe.entries.loading import Plan
from hf_lowmt.recipe.entries.made_corpora import MadeCorpus
from hf_lowmt.recipe.entries.methods import POOL_FILE
from hf_lowmt.recipe.provenance import provenance
from hf_lowmt.recipe.row_counts import uses_of
from hf_lowmt.recipe.run_folder import RunFolder
from hf_lowmt.recipe.steps.data_steps import CORPUS_FILE, DataSteps, dataset_of
from hf_lowmt.recipe.steps.drops import DROPPED_FILE
from hf_lowmt.recipe.steps.making import ORIGINALS_FILE
from hf_lowmt.recipe.steps.run_steps import Steps
from hf_lowmt.recipe.steps.store import NotBuiltError, Step, Store
from hf_lowmt.recipe.steps.system_steps import TRANSLATION_FILE, SystemSteps
from hf_lowmt.synthesis.iteration import Outcome
from hf_lowmt.text.languages import Direction

logger = logging.getLogger(__name__)


class Scoreboard:
    """Keeps `results.json` at the systems that are finished under the recipe as it is now."""

    def __init__(self, plan: Plan, folder: RunFolder) -> None:
        self._plan = plan
        self._folder, self._path = folder, folder.path
        self.finished = Steps(plan, Store(folder.store, None))
        """Looks steps up, and builds none."""
        self._by_system: dict[str, list[Result]] = {}

    def add_finished(self) -> None:
        for name in self._plan.recipe.systems:
            if name in self._by_system:
                continue
            try:
                self._by_system[name] = self._show(name, self.finished)
            except NotBuiltError:
                self._folder.withdraw(name)
            except InputError as error:
                if name in self._plan.systems:
                    raise
                logger.debug("%s is left out by --only and cannot be looked up: %s", name, error)
        names = filter(self._by_system.__contains__, self._plan.recipe.systems)
        self._folder.write_results({it: self._by_system[it] for it in names}, self.finished)

    def _show(self, name: str, data: Steps) -> list[Result]:
        """Point `systems/NAME` at a finished system, and score it."""
        system, folder = data.system(name), self._path / "systems" / name
        translations = {test: system.translation(test) for test in data.recipe.tests_of(name)}
        model, adapter = system.model, system.adapter
        training = system.weights.notes | {"total_steps": data.total_steps(name)}
        self._folder.withdraw(name)
        link(folder / "model", model.output)
        if adapter:
            link(folder / "adapter", adapter.output)
        if audit := system.start.audit:
            write_json(folder / "vocabulary.json", audit)
        if outcome := data.iteration(name):
            training["rounds"] = _rounds(outcome, system.spec.direction[0])
        write_json(folder / "training.json", training)
        uses = uses_of(system)
        write_json(folder / "data.json", {role: use.counts for role, use in uses.items()})
        for role, (step, counts) in uses.items():
            if counts["dropped"] and (step.folder / DROPPED_FILE).exists():
                link(folder / "dropped" / f"{role}.tsv", step.folder / DROPPED_FILE)
        write_json(folder / "about.json", description(system) | self._findings(system))
        for lexicon in data.recipe.graph.used_by(name, "lexicons"):
            for file in data.lexicon_files(lexicon):
                ending = "json" if file.name == POOL_FILE else file.name
                link(self._path / "lexicons" / f"{lexicon}.{ending}", file)
                facts = provenance(data.plan, [Entry("lexicons", lexicon)])
                write_json(self._path / LEXICON_FACTS / f"{lexicon}.{ending}", facts)
        for corpus in data.recipe.graph.used_by(name, "corpora"):
            if isinstance(data.recipe.corpora[corpus], MadeCorpus):
                self._link_corpus(corpus, name, data)
        results: list[Result] = []
        for test, step in translations.items():
            file = self._folder.translation(name, test)
            link(file, step.output / TRANSLATION_FILE)
            if cut := step.notes["reached_length_limit"]:
                logger.info("%s on %s: %d outputs reached the length limit", name, test, cut)
            link(self._path / "tests" / f"{test}.arrow", data.test_set(test).output / CORPUS_FILE)
            results += self._scores(name, test, step, data)
        return results

    def _link_corpus(self, corpus: str, system: str, data: Steps) -> None:
        is_written = corpus in data.plan.recipe.corpora
        stem = self._path / "corpora" / (corpus if is_written else f"{system}.synthetic")
        link(Path(f"{stem}.arrow"), data.training_text(corpus).output / CORPUS_FILE)
        if (originals := data.read("corpora", corpus).output / ORIGINALS_FILE).exists():
            link(Path(f"{stem}.originals"), originals)
        entry = Entry("corpora", corpus) if is_written else Entry("systems", system)
        facts = provenance(data.plan, [entry]) | corpus_facts(corpus, data)
        link(Path(f"{stem}.json"), self._folder.memo(facts, lambda: json.dumps(facts).encode()))

    def _findings(self, system: SystemSteps) -> Notes:
        data = system.data
        tests = {it: data.test_set(it).digest for it in data.recipe.tests_of(system.name)}
        inputs = [system.text.inputs, [it.corpus for it, _ in system.text.parts], tests]

        def found() -> bytes:
            notes = {"examples": list(examples(system)), "similarity": similarities(system)}
            return json.dumps(notes).encode()

        return dict(read_json(self._folder.memo(inputs, found)))

    def _scores(self, system: str, test: str, written: Step, data: DataSteps) -> Iterator[Result]:
        spec, test_set = data.recipe.tests[test], data.test_set(test)
        rows = list(rows_of(dataset_of(test_set), spec.column_names))
        sources, references = [row[0] for row in rows], [row[1:] for row in rows]
        for side, lines in {"source": sources, "reference": [it[0] for it in references]}.items():
            text = "".join(f"{' '.join(it.splitlines())}\n" for it in lines)
            link(self._path / "tests" / f"{test}.{side}.txt", self._folder.memo(text, text.encode))
        for metric in data.recipe.metrics:
            scoring = Scoring(metric, references, spec.direction[1], sources)
            inputs = [written.digest, test_set.digest, scoring.name, scoring.signature]
            file = self._folder.memo(inputs, partial(_statistics, scoring, written))
            link(self._path / "systems" / system / "scores" / f"{test}.{scoring.name}.npy", file)
            value, signature = scoring.score_of(np.load(file)), scoring.signature
            yield Result(
                system=system, test=test, metric=scoring.name, score=value, signature=signature
            )


def _statistics(scoring: Scoring, written: Step) -> bytes:
    np.save(
        buffer := io.BytesIO(), scoring.statistics(file_lines(written.output / TRANSLATION_FILE))
    )
    return buffer.getvalue()


def _rounds(outcome: Outcome, direction: Direction) -> list[Notes]:
    return [
        {
            "round": it.round,
            "ratio": it.ratio,
            "validation_chrf": it.validation_chrf,
            "is_kept": it == outcome.best[direction],
        }
        for it in outcome.tried
        if it.direction == direction
    ]
