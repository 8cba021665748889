"""What the report and the cards say of a system, beyond its scores."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from hf_lowmt.corpus.rows import Row, lines_of, rows_of
from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.similarity import word_similarities
from hf_lowmt.files import Notes
from hf_lowmt.recipe.entries.graph import Entry
from hf_lowmt.recipe.entries.made_corpora import MadeCorpus
from hf_lowmt.recipe.provenance import provenance
from hf_lowmt.recipe.steps.data_steps import DataSteps, dataset_of
from hf_lowmt.recipe.steps.making import ORIGINAL, ORIGINALS_FILE
from hf_lowmt.recipe.steps.system_steps import SystemSteps

_ROWS_TRIED, _EXAMPLES, _LONGEST_EXAMPLE = 200, 3, 400


def description(system: SystemSteps) -> Notes:
    plan, recipe, name = system.data.plan, system.data.recipe, system.name
    tests = recipe.tests_of(name)
    written = plan.expansion.written_as["systems", plan.recipe.reverse_of(name) or name]
    return {
        "row": plan.row_of(name),
        "is_swept": "=" in name.removeprefix(written),
        "validation": recipe.validation_parts(name),
        "zero_shot": recipe.zero_shot_tests(name),
        "cut_off": {it: system.translation(it).notes["reached_length_limit"] for it in tests},
        **provenance(plan, [Entry("systems", name)], tests),
    }


def similarities(system: SystemSteps) -> dict[str, float]:
    """For each test, how like a trained source language its own is spelt, in percent."""
    data, found = system.data, {}
    trained = {direction[0]: entry.corpus for entry, direction in system.text.parts}
    for test in data.recipe.tests_of(system.name):
        if (source := data.recipe.tests[test].direction[0]) in trained:
            found[test] = 100.0
            continue
        texts = {code: lines_of(code, data.corpus(corpus)) for code, corpus in trained.items()}
        texts[source] = lines_of(source, dataset_of(data.test_set(test)))
        # A test may have too few words to tell.
        with suppress(InputError):
            alike = word_similarities(texts)[source]
            found[test] = max(alike[code] for code in trained)
    return found


def examples(system: SystemSteps) -> Iterator[Notes]:
    """A few rows of each augmentation, and of each corpus that the run made."""
    data = system.data
    for (entry, direction), ingredient in zip(
        system.text.parts, system.text.ingredients, strict=True
    ):
        if isinstance(made := data.recipe.corpora[entry.corpus], MadeCorpus):
            languages = made.languages[1::-1] if made.back_translate else made.languages[:2]
            rows = rows_of(data.corpus(entry.corpus), languages)
            if made.replace_words:
                table = dataset_of(step := data.read("corpora", entry.corpus), ORIGINALS_FILE)
                languages = [step.notes["read_as"], step.notes["written_as"]]
                rows = rows_of(table, [ORIGINAL, languages[1]])
            yield _example(made.maker.kind, entry.corpus, languages, rows, bool(made.replace_words))
        for method, transform in zip(entry.augment, ingredient.transforms, strict=True):
            lines = ingredient.corpus[:_ROWS_TRIED][direction[0]]
            pairs = zip(lines, transform.rewrite(lines), strict=True)
            yield _example(method.kind, entry.corpus, [direction[0]] * 2, pairs, True)


def _example(
    method: str, corpus: str, languages: list[str], rows: Iterable[Row], is_edit: bool
) -> Notes:
    tried = islice(rows, _ROWS_TRIED)
    fitting = [it for it in tried if it[0] != it[1] and max(map(len, it)) <= _LONGEST_EXAMPLE]
    return {
        "method": method,
        "corpus": corpus,
        "languages": languages,
        "is_edit": is_edit,
        "pairs": fitting[:_EXAMPLES],
    }


def corpus_facts(name: str, data: DataSteps) -> Notes:
    """Which side of a corpus a machine wrote, and from what."""
    corpus, notes = data.recipe.corpora[name], data.read("corpora", name).notes
    written = corpus.languages[0] if data.recipe.synthesis_of(name) else notes.get("written_as")
    return {"synthetic": written, "read_as": notes.get("read_as")}
