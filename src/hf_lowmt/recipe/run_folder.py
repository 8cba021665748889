"""What a run leaves for people to read: links into the store, counts and scores."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.corpus.rows import RowCounts, rows_of
from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.metrics import score
from hf_lowmt.evaluation.results import Result
from hf_lowmt.files import link, read_json, write_json
from hf_lowmt.recipe.data_steps import CORPUS_FILE, DataSteps, dataset_of
from hf_lowmt.recipe.graph import Entry
from hf_lowmt.recipe.made_corpora import MadeCorpus
from hf_lowmt.recipe.methods import POOL_FILE
from hf_lowmt.recipe.steps import Steps
from hf_lowmt.recipe.store import Notes, Step
from hf_lowmt.recipe.system_steps import TRANSLATION_FILE, SystemSteps
from hf_lowmt.synthesis.iteration import Outcome
from hf_lowmt.text.languages import Direction

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
_OURS = ("run.json", "results.json", "store", "systems", "lexicons")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.store = path / "store"

    def create(self) -> None:
        """Make the folder, or check that writing to it would overwrite only an earlier run."""
        marker = self.path / "run.json"
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; --out takes a folder")
        try:
            version = read_json(marker)["hf_lowmt_run"]
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            if taken := [name for name in _OURS if (self.path / name).exists()]:
                raise InputError(
                    f"{self.path} is not a run folder, yet holds {', '.join(taken)}, which a run "
                    "would overwrite; choose another --out"
                ) from None
            write_json(marker, {"hf_lowmt_run": FORMAT_VERSION})
        else:
            if version != FORMAT_VERSION:
                raise InputError(
                    f"{self.path}: run folder format version {version}, but this hf-lowmt reads "
                    f"version {FORMAT_VERSION}; upgrade hf-lowmt"
                )

    def translation(self, system: str, test: str) -> Path:
        return self.path / "systems" / system / "translations" / f"{test}.txt"

    def publish(self, name: str, data: Steps) -> list[Result]:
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
        for lexicon in data.recipe.graph.used_by(name, "lexicons"):
            for file in data.lexicon_files(lexicon):
                ending = "json" if file.name == POOL_FILE else file.name
                link(self.path / "lexicons" / f"{lexicon}.{ending}", file)
        for corpus in data.recipe.graph.used_by(name, "corpora"):
            if isinstance(data.recipe.corpora[corpus], MadeCorpus):
                stem = corpus if corpus in data.plan.recipe.corpora else f"{name}.synthetic"
                file = data.training_text(corpus).output / CORPUS_FILE
                link(self.path / "corpora" / f"{stem}.arrow", file)
        results: list[Result] = []
        for test, step in translations.items():
            file = self.translation(name, test)
            link(file, step.output / TRANSLATION_FILE)
            if cut := step.notes["reached_length_limit"]:
                logger.info("%s on %s: %d outputs reached the length limit", name, test, cut)
            results += _scores(name, test, list(file_lines(file)), data)
        return results

    def withdraw(self, system: str) -> None:
        """Stop showing a system's earlier results under its name. They stay in the store."""
        folder = self.path / "systems" / system
        links = [folder / "model", folder / "adapter", *folder.glob("translations/*")]
        for earlier in filter(Path.is_symlink, links):
            earlier.unlink()
        for notes in ("training.json", "data.json", "vocabulary.json"):
            (folder / notes).unlink(missing_ok=True)

    def withdraw_corpora(self) -> None:
        for file in filter(Path.is_symlink, self.path.glob("corpora/*.arrow")):
            if file.resolve().is_relative_to(self.store.resolve()):
                file.unlink()

    def write_results(self, results: Sequence[Result]) -> None:
        write_json(self.path / "results.json", results)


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


def _scores(system: str, test: str, hypotheses: list[str], data: DataSteps) -> Iterable[Result]:
    spec = data.recipe.tests[test]
    target = spec.direction[1]
    references = list(rows_of(dataset_of(data.test_set(test)), spec.column_names[1:]))
    for metric in dict.fromkeys(data.recipe.metrics):
        value, signature = score(metric, hypotheses, references, target)
        yield Result(system=system, test=test, metric=metric, score=value, signature=signature)
