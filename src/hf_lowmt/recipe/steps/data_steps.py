"""The steps from files to clean corpora and lexicons."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from datasets import Dataset

from hf_lowmt.corpus.cleaning import cleaning_rules
from hf_lowmt.corpus.overlap import Overlap
from hf_lowmt.corpus.rows import Row, RowCounts, keep_placed, open_rows, rows_of, write_rows
from hf_lowmt.files import Notes
from hf_lowmt.recipe.entries.loading import Plan
from hf_lowmt.recipe.entries.made_corpora import MadeCorpus
from hf_lowmt.recipe.entries.methods import Method
from hf_lowmt.recipe.entries.sources import Source
from hf_lowmt.recipe.steps.drops import listing_drops, noting_places, with_places
from hf_lowmt.recipe.steps.store import Step, Store

logger = logging.getLogger(__name__)

CORPUS_FILE = "corpus.arrow"


class DataSteps(ABC):
    """Each method does its step, or finds it in the store, after the steps that it needs."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self.plan = plan
        # Its own copy, to which iterative back-translation adds each round's entries.
        growing = {it: dict(getattr(plan.recipe, it)) for it in ("corpora", "systems")}
        self.recipe = plan.recipe.model_copy(update=growing)
        self.store = store
        # A step is looked up once a run: that hashes its files.
        self.read = cache(self._read)
        self.lexicon = cache(self._lexicon)
        self.validation_set = cache(self._validation_set)
        self.cleaned = cache(self._cleaned)

    def test_set(self, name: str) -> Step:
        return self.read("tests", name)

    def _validation_set(self, name: str) -> Step:
        """Uncleaned, like a test set, but without test sentences: it chooses the checkpoint."""
        return self._filtered(name, None, [])

    def training_text(self, name: str) -> Step:
        if not (step := self.cleaned(name)).notes["kept"]:
            with self.plan.at("corpora", name):
                raise self.recipe.corpora[name].empty(RowCounts.from_dict(step.notes))
        return step

    def corpus(self, name: str) -> Dataset:
        return dataset_of(self.training_text(name))

    def rows_in(self, corpora: Iterable[str]) -> int:
        return sum(self.training_text(name).notes["kept"] for name in corpora)

    def lexicon_files(self, name: str) -> list[Path]:
        names = self.recipe.lexicons[name].file_names(self.recipe.corpora)
        return [self.lexicon(name).output / file for file in names]

    def rows_also_in(self, corpus: str, held_out: Step) -> int:
        """The rows of a test or validation set that a training corpus held, before it lost them."""
        return int(self.training_text(corpus).notes["held_out_rows_met"][held_out.digest])

    def inputs_of(self, method: Method) -> dict[str, object]:
        """A method's settings, with the content of each entry in place of its name."""
        steps: dict[str, Callable[[str], Step]]
        steps = {"corpora": self.training_text, "lexicons": self.lexicon}
        return {
            "method": [method.kind, method.version],
            "settings": method.settings(),
            "uses": [
                [key, steps[section](name).digest] for key, section, name in method.references()
            ],
        }

    def checkpoint_id(self, location: str, revision: str | None) -> str:
        return str(self.store.once(lambda: self.plan.checkpoint_id(location, revision)))

    @abstractmethod
    def _make(self, name: str, corpus: MadeCorpus) -> Step: ...

    def _read(self, section: str, name: str) -> Step:
        source: Source | MadeCorpus = getattr(self.recipe, section)[name]
        if isinstance(source, MadeCorpus):
            with self.plan.at(section, name):
                return self._make(name, source)

        def build(output: Path) -> Notes:
            logger.info("%s: reading", name)
            with listing_drops(output.parent, source.column_names) as on_drop:
                rows = source.rows(content, counts := RowCounts(), on_drop)
                return write_corpus(noting_places(rows, output.parent), counts, output, source)

        with self.plan.at(section, name):
            content = self.store.once(lambda: self.plan.content_id(section, name))
            return self.store.step("read", [content, source.reading_settings()], build)

    def _cleaned(self, name: str) -> Step:
        validation = [self.read("corpora", held) for held in self.recipe.validation_corpora()]
        return self._filtered(name, self.recipe.corpora[name].clean.model_dump(), validation)

    def _filtered(self, name: str, cleaning: Notes | None, validation: list[Step]) -> Step:
        source, read = self.recipe.corpora[name], self.read("corpora", name)
        held_out = [*validation, *map(self.test_set, self.recipe.tests)]

        def build(output: Path) -> Notes:
            overlap = Overlap(row for step in held_out for row in _all_cells(step))
            unfit = cleaning_rules(source.languages, **cleaning) if cleaning else {}
            counts = RowCounts.from_dict(read.notes)
            with listing_drops(output.parent, source.languages, read.folder) as on_drop:
                rows = with_places(rows_of(dataset_of(read)), read.folder)
                kept = keep_placed(rows, {"overlap": overlap, **unfit}, counts, on_drop)
                notes = write_corpus((row for _, row in kept), counts, output, source)
            met = {step.digest: overlap.rows_met(_all_cells(step)) for step in held_out}
            return notes | {"held_out_rows_met": met}

        # Its counts and its dropped rows are carried into this step's own.
        inputs = [read.folder.name, read.digest, cleaning, sorted(step.digest for step in held_out)]
        with self.plan.at("corpora", name):
            return self.store.step("clean", inputs, build)

    def _lexicon(self, name: str) -> Step:
        spec = self.recipe.lexicons[name]

        def build(output: Path) -> Notes:
            logger.info("%s: making the %s", name, spec.kind.replace("_", " "))
            counts = spec.learn(self, spec.rewritten_language(self.recipe.corpora), output)
            return counts.as_dict() if counts else {}

        with self.plan.at("lexicons", name):
            return self.store.step("lexicon", self.inputs_of(spec), build)


def dataset_of(step: Step, file: str = CORPUS_FILE) -> Dataset:
    return open_rows(step.output / file)


def _all_cells(step: Step) -> Iterator[Row]:
    """With a test set's further references, whose columns are not named as languages."""
    dataset = dataset_of(step)
    return rows_of(dataset, dataset.column_names)


def write_corpus(
    rows: Iterable[Row], counts: RowCounts, output: Path, source: Source | MadeCorpus
) -> Notes:
    """`counts` is read once the rows have all been written."""
    write_rows(rows, source.column_names, output / CORPUS_FILE)
    # A made corpus is refused where it is used: a round of back-translation can go without it.
    if not (counts.kept or isinstance(source, MadeCorpus)):
        raise source.empty(counts)
    return counts.as_dict()
