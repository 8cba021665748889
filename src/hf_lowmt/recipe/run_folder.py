"""What a run leaves for people to read: links into the store, counts and scores."""

import io
import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.corpus.rows import RowCounts, rows_of
from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.metrics import Scoring
from hf_lowmt.evaluation.results import Result
from hf_lowmt.files import digest_value, link, move_aside, read_json, write_bytes, write_json
from hf_lowmt.finished import FORMAT_VERSION, LEXICON_FACTS, NotARunError, check_version
from hf_lowmt.recipe.data_steps import CORPUS_FILE, DataSteps, dataset_of
from hf_lowmt.recipe.describing import description, examples, similarities
from hf_lowmt.recipe.graph import Entry
from hf_lowmt.recipe.made_corpora import MadeCorpus
from hf_lowmt.recipe.making import ORIGINALS_FILE
from hf_lowmt.recipe.methods import POOL_FILE
from hf_lowmt.recipe.provenance import provenance
from hf_lowmt.recipe.steps import Steps
from hf_lowmt.recipe.store import Notes, Step
from hf_lowmt.recipe.system_steps import TRANSLATION_FILE, SystemSteps
from hf_lowmt.report.page import OUTPUTS
from hf_lowmt.synthesis.iteration import Outcome
from hf_lowmt.text.languages import Direction

logger = logging.getLogger(__name__)

_OURS = ("run.json", "results.json", "store", "systems", "lexicons", "contents.json")
# Raise it when a metric or a description changes.
_MEMO_VERSION = 1


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.store = path / "store"

    def create(self) -> None:
        """Make the folder, or check that writing to it would overwrite only an earlier run."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; --out takes a folder")
        try:
            check_version(self.path)
        except NotARunError:
            if taken := [name for name in _OURS if (self.path / name).exists()]:
                raise InputError(
                    f"{self.path} is not a run folder, yet holds {', '.join(taken)}, which a run "
                    "would overwrite; choose another --out"
                ) from None
            write_json(self.path / "run.json", {"hf_lowmt_run": FORMAT_VERSION})
        # Until a folder has had a report, files of these names are its owner's.
        if not (self.path / "contents.json").exists():
            for file in filter(Path.exists, (self.path / name for name in OUTPUTS)):
                logger.warning("%s is now %s", file, move_aside(file))

    def translation(self, system: str, test: str) -> Path:
        return self.path / "systems" / system / "translations" / f"{test}.txt"

    def show(self, name: str, data: Steps) -> list[Result]:
        """Point `systems/NAME` at a finished system, and score it."""
        system, folder = data.system(name), self.path / "systems" / name
        translations = {test: system.translation(test) for test in data.recipe.tests_of(name)}
        model, adapter = system.model, system.adapter
        training = system.weights.notes | {"total_steps": data.total_steps(name)}
        self.withdraw(name)
        link(folder / "model", model.output)
        if adapter:
            link(folder / "adapter", adapter.output)
        if audit := system.start.audit:
            write_json(folder / "vocabulary.json", audit)
        if outcome := data.iteration(name):
            training["rounds"] = _rounds(outcome, system.spec.direction[0])
        write_json(folder / "training.json", training)
        write_json(folder / "data.json", row_counts(system))
        write_json(folder / "about.json", description(system) | self._findings(system))
        for lexicon in data.recipe.graph.used_by(name, "lexicons"):
            for file in data.lexicon_files(lexicon):
                ending = "json" if file.name == POOL_FILE else file.name
                link(self.path / "lexicons" / f"{lexicon}.{ending}", file)
                facts = provenance(data.plan, [Entry("lexicons", lexicon)])
                write_json(self.path / LEXICON_FACTS / f"{lexicon}.{ending}", facts)
        for corpus in data.recipe.graph.used_by(name, "corpora"):
            if isinstance(data.recipe.corpora[corpus], MadeCorpus):
                self._link_corpus(corpus, name, data)
        results: list[Result] = []
        for test, step in translations.items():
            file = self.translation(name, test)
            link(file, step.output / TRANSLATION_FILE)
            if cut := step.notes["reached_length_limit"]:
                logger.info("%s on %s: %d outputs reached the length limit", name, test, cut)
            link(self.path / "tests" / f"{test}.arrow", data.test_set(test).output / CORPUS_FILE)
            results += self._scores(name, test, step, data)
        return results

    def _link_corpus(self, corpus: str, system: str, data: Steps) -> None:
        is_written = corpus in data.plan.recipe.corpora
        stem = self.path / "corpora" / (corpus if is_written else f"{system}.synthetic")
        link(Path(f"{stem}.arrow"), data.training_text(corpus).output / CORPUS_FILE)
        if (originals := data.read("corpora", corpus).output / ORIGINALS_FILE).exists():
            link(Path(f"{stem}.originals"), originals)
        entry = Entry("corpora", corpus) if is_written else Entry("systems", system)
        facts = provenance(data.plan, [entry]) | corpus_facts(corpus, data)
        link(Path(f"{stem}.json"), self._memo(facts, lambda: json.dumps(facts).encode()))

    def _findings(self, system: SystemSteps) -> Notes:
        data = system.data
        tests = {it: data.test_set(it).digest for it in data.recipe.tests_of(system.name)}
        inputs = [system.text.inputs, [it.corpus for it, _ in system.text.parts], tests]

        def found() -> bytes:
            notes = {"examples": list(examples(system)), "similarity": similarities(system)}
            return json.dumps(notes).encode()

        return dict(read_json(self._memo(inputs, found)))

    def _scores(self, system: str, test: str, written: Step, data: DataSteps) -> Iterator[Result]:
        spec, test_set = data.recipe.tests[test], data.test_set(test)
        rows = list(rows_of(dataset_of(test_set), spec.column_names))
        sources, references = [row[0] for row in rows], [row[1:] for row in rows]
        for side, lines in {"source": sources, "reference": [it[0] for it in references]}.items():
            text = "".join(f"{' '.join(it.splitlines())}\n" for it in lines)
            link(self.path / "tests" / f"{test}.{side}.txt", self._memo(text, text.encode))
        for metric in data.recipe.metrics:
            scoring = Scoring(metric, references, spec.direction[1], sources)
            inputs = [written.digest, test_set.digest, scoring.name, scoring.signature]
            file = self._memo(inputs, partial(_statistics, scoring, written))
            link(self.path / "systems" / system / "scores" / f"{test}.{scoring.name}.npy", file)
            value, signature = scoring.score_of(np.load(file)), scoring.signature
            yield Result(
                system=system, test=test, metric=scoring.name, score=value, signature=signature
            )

    def _memo(self, inputs: object, make: Callable[[], bytes]) -> Path:
        """Not a step of the store: a system that `--only` leaves out gets these too."""
        file = self.path / ".memo" / digest_value([_MEMO_VERSION, inputs])
        if not file.exists():
            write_bytes(file, make())
        return file

    def withdraw(self, system: str) -> None:
        """Stop showing a system's earlier results under its name. They stay in the store."""
        folder = self.path / "systems" / system
        links = [
            folder / "model",
            folder / "adapter",
            *folder.glob("translations/*"),
            *folder.glob("scores/*"),
        ]
        for earlier in filter(Path.is_symlink, links):
            earlier.unlink()
        for notes in ("training.json", "data.json", "vocabulary.json", "about.json"):
            (folder / notes).unlink(missing_ok=True)

    def withdraw_text(self) -> None:
        for file in filter(
            Path.is_symlink, [*self.path.glob("corpora/*"), *self.path.glob("tests/*")]
        ):
            if any(
                file.resolve().is_relative_to((self.path / it).resolve())
                for it in ("store", ".memo")
            ):
                file.unlink()

    def write_results(self, by_system: Mapping[str, Sequence[Result]], data: DataSteps) -> None:
        results = [result for found in by_system.values() for result in found]
        tests = {
            name: {
                "direction": it.direction,
                "hub": it.hub,
                "sentences": data.test_set(name).notes["kept"],
            }
            for name, it in data.recipe.tests.items()
            if any(result["test"] == name for result in results)
        }
        recipe = data.plan.document.path.resolve()
        contents: Notes = {
            "name": f"{recipe.parent.name}/{recipe.name}",
            "baseline": data.recipe.baseline,
        }
        unfinished = [it for it in data.plan.recipe.systems if it not in by_system]
        contents |= {"systems": [*by_system], "unfinished": unfinished, "tests": tests}
        # If the run stops before it writes the next report, the last must not pass for it.
        for name in OUTPUTS:
            (self.path / name).unlink(missing_ok=True)
        write_json(self.path / "results.json", results)
        write_json(self.path / "contents.json", contents)


def _statistics(scoring: Scoring, written: Step) -> bytes:
    np.save(
        buffer := io.BytesIO(), scoring.statistics(file_lines(written.output / TRANSLATION_FILE))
    )
    return buffer.getvalue()


def row_counts(system: SystemSteps) -> dict[str, Notes]:
    """Rows read, kept and dropped, for all the text that a system uses, by its role."""
    data, recipe = system.data, system.data.recipe
    counts = {}
    parts = recipe.training_parts(system.name)
    for (entry, direction), too_long in zip(
        parts, system.lengths.notes["too_many_tokens"], strict=True
    ):
        rows = RowCounts.from_dict(data.training_text(entry.corpus).notes)
        rows.drop("too_many_tokens", too_long)
        has_several = len(recipe.held_by(entry.corpus, system.spec)) > 1
        way = ".{}-{}".format(*direction) if has_several else ""
        counts[f"train.{entry.corpus}{way}"] = rows.as_dict()
    roles = {"lexicon": "lexicons", "vocabulary": "vocabularies", "translated": "corpora"}
    for role, section in roles.items():
        for name in recipe.graph.used_by(system.name, section):
            for place, (kind, corpus) in recipe.graph.edges(Entry(section, name)):
                if kind == "corpora" and place[-1] != "real":
                    notes = data.training_text(corpus).notes
                    counts[f"{role}.{corpus}"] = RowCounts.from_dict(notes).as_dict()

    def held_out(kept: Step, read: Step) -> Notes:
        met = {entry.corpus: data.rows_also_in(entry.corpus, read) for entry, _ in parts}
        also_in = {corpus: rows for corpus, rows in met.items() if rows}
        return RowCounts.from_dict(kept.notes).as_dict() | ({"also_in": also_in} if also_in else {})

    for name, _ in recipe.validation_parts(system.name):
        counts[f"valid.{name}"] = held_out(data.validation_set(name), data.read("corpora", name))
    for name in recipe.tests_of(system.name):
        counts[f"test.{name}"] = held_out(data.test_set(name), data.test_set(name))
    return counts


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


def corpus_facts(name: str, data: DataSteps) -> Notes:
    """Which side of a corpus a machine wrote, and from what."""
    corpus, notes = data.recipe.corpora[name], data.read("corpora", name).notes
    written = corpus.languages[0] if data.recipe.synthesis_of(name) else notes.get("written_as")
    return {"synthetic": written, "read_as": notes.get("read_as")}
