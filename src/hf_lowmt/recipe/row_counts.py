"""Rows read, kept and dropped, for all the text that a system uses."""

from collections.abc import Iterator
from typing import NamedTuple

from hf_lowmt.corpus.rows import RowCounts
from hf_lowmt.files import Notes
from hf_lowmt.recipe.entries.graph import Entry
from hf_lowmt.recipe.steps.store import Step
from hf_lowmt.recipe.steps.system_steps import SystemSteps


class Use(NamedTuple):
    step: Step
    counts: Notes


def uses_of(system: SystemSteps) -> dict[str, Use]:
    """By the text's role, as in `train.pairs`."""
    data, recipe = system.data, system.data.recipe
    uses = {}
    parts = recipe.training_parts(system.name)
    for (entry, direction), too_long in zip(
        parts, system.lengths.notes["too_many_tokens"], strict=True
    ):
        rows = RowCounts.from_dict((step := data.training_text(entry.corpus)).notes)
        rows.drop("too_many_tokens", too_long)
        has_several = len(recipe.held_by(entry.corpus, system.spec)) > 1
        way = ".{}-{}".format(*direction) if has_several else ""
        uses[f"train.{entry.corpus}{way}"] = Use(step, rows.as_dict())
    roles = {"lexicon": "lexicons", "vocabulary": "vocabularies", "translated": "corpora"}
    for role, section in roles.items():
        for name in recipe.graph.used_by(system.name, section):
            for place, (kind, corpus) in recipe.graph.edges(Entry(section, name)):
                if kind == "corpora" and place[-1] != "real":
                    step = data.training_text(corpus)
                    uses[f"{role}.{corpus}"] = Use(step, RowCounts.from_dict(step.notes).as_dict())

    def held_out(kept: Step, read: Step) -> Use:
        met = {entry.corpus: data.rows_also_in(entry.corpus, read) for entry, _ in parts}
        also_in = {corpus: rows for corpus, rows in met.items() if rows}
        counts = RowCounts.from_dict(kept.notes).as_dict()
        return Use(kept, counts | ({"also_in": also_in} if also_in else {}))

    for name, _ in recipe.validation_parts(system.name):
        uses[f"valid.{name}"] = held_out(data.validation_set(name), data.read("corpora", name))
    for name in recipe.tests_of(system.name):
        uses[f"test.{name}"] = held_out(data.test_set(name), data.test_set(name))
    return uses


def findings(system: SystemSteps) -> Iterator[str]:
    """What the data steps found, also when they were done in an earlier run."""
    for role, (_, counts) in uses_of(system).items():
        yield f"{role}: {RowCounts.from_dict(counts)}"
        # A validation set has since lost its rows that are in a test.
        size = counts["kept"] + counts["dropped"].get("overlap", 0)
        for corpus, rows in counts.get("also_in", {}).items():
            yield (
                f"{role}: {rows:,} of its rows ({rows / size:.1%}) also stood in {corpus}, and are "
                "kept out of training"
            )
    yield from (f"{system.name}: {line}" for line in system.start.findings())
