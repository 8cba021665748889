"""A pair's part is its own, and no run scores on what an ancestor was trained on."""

import random

import pytest
from datasets import Dataset
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from hf_lowmt import InputError, Translator, run_recipe, split_corpus, train
from hf_lowmt.models.ancestry import seen_by
from hf_lowmt.text.words import comparison_key

from loopback_hub import TOKEN
from support import BRIEFLY, read_json, sample

CODES = ["spa_Latn", "eng_Latn"]
PAIRS = list(zip(*(sample(f"train.{code}") for code in CODES), strict=True))
# Model-written, and short enough to be guessed.
SHORT = [
    (f"Vino {name}.", f"{name} came.")
    for name in map("".join, zip("ABCDEFGHIJKL" * 5, "aeiou" * 12, strict=True))
]
FIRST = PAIRS[:300] + SHORT


def corpus_of(pairs, codes=CODES):
    return Dataset.from_list([dict(zip(codes, pair, strict=True)) for pair in pairs])


def trained(pairs, out, source="spa_Latn", target="eng_Latn", **options):
    overrides = {} if "model" in options else BRIEFLY
    overrides = overrides | {"systems.trained.decoding": {"num_beams": 1}}
    corpus = corpus_of(pairs)
    return train(
        corpus, source=source, target=target, out=out, max_steps=1, overrides=overrides, **options
    )


def sentences_tested(run):
    return {sentence for row in run.test_rows("test") for sentence in row}


def sentences_trained_on(run):
    """All in the store's training corpora, whatever the model's own record says."""
    folders = (
        file.parent
        for file in run.path.glob("store/clean-*/step.json")
        if 'cleaning": {' in file.read_text()
    )
    corpora = (Dataset.from_file(str(folder / "output/corpus.arrow")) for folder in folders)
    return {sentence for corpus in corpora for row in corpus for sentence in row.values()}


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    run = trained(FIRST, tmp_path_factory.mktemp("parent"))
    assert len(sentences_trained_on(run)) > 500
    return run


def test_turning_the_direction_round_keeps_the_test(parent, tmp_path):
    child = trained(FIRST, tmp_path, "eng_Latn", "spa_Latn", model=parent.model_folder())
    assert sentences_tested(child) == sentences_tested(parent)


def test_more_rows_keep_the_old_test_and_add_no_sentence_that_was_trained_on(parent, tmp_path):
    old = sentences_trained_on(parent)
    corrected = [(source, f"Well, {target}") for source, target in FIRST if source in old]
    grown = FIRST + PAIRS[300:500] + corrected
    random.Random(0).shuffle(grown)
    child = trained(grown, tmp_path, model=parent.model_folder(), keep_misaligned=True)
    assert sentences_tested(parent) < sentences_tested(child)
    assert sentences_tested(child).isdisjoint(old)


def test_another_seed_tests_on_nothing_that_a_published_ancestor_saw(
    parent, tmp_path, monkeypatch, hub
):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    child = trained(PAIRS[500:600], tmp_path / "child", model=parent.model_folder())
    child.push_to_hub("someone/child")
    grandchild = trained(FIRST, tmp_path / "grandchild", model="someone/child", split_seed=5)
    assert sentences_tested(grandchild)
    assert sentences_tested(grandchild).isdisjoint(sentences_trained_on(parent))
    counts = read_json(grandchild.path / "systems/trained/data.json")
    assert sum(part["read"] for part in counts.values()) == len(FIRST)

    files = hub.repositories["models", "someone/child"]
    assert not any(source.encode() in content for source, _ in FIRST for content in files.values())
    published, local = seen_by("someone/child"), seen_by(child.model_folder())
    short = [pair for pair in SHORT if pair[0] in sentences_trained_on(parent)]
    assert all(published.holds(pair) and local.holds(pair[:1]) for pair in short)
    assert not any(published.holds([sentence]) for pair in short for sentence in pair)


def test_a_recipes_test_loses_and_lists_what_the_checkpoint_was_trained_on(
    parent, recipe, tmp_path
):
    Translator(parent.model_folder()).save_pretrained(copy := tmp_path / "copy")
    changes = {
        "systems.vanilla.init": {"checkpoint": copy},
        "systems.noised": None,
        "corpora.pairs.first_line": 41,
        "tests.glg": {"path": "${data}/train", "direction": CODES, "last_line": 40},
    }
    run = run_recipe(recipe, tmp_path / "out", changes)
    seen = [pair for pair in PAIRS[:40] if pair[0] in sentences_trained_on(parent)]
    assert run.test_rows("glg") == [pair for pair in PAIRS[:40] if pair not in seen]
    listed = (run.path / "systems/vanilla/dropped/test.glg.tsv").read_text("utf-8")
    assert listed.count("trained_on\ttrain.spa_Latn and train.eng_Latn, line") == len(seen) > 20


def test_pairs_that_were_all_trained_on_cannot_score_a_child(parent, tmp_path):
    seen = [pair for pair in FIRST if pair[0] in sentences_trained_on(parent)]
    with pytest.raises(InputError, match="trained on all of these pairs"):
        trained(seen, tmp_path, model=parent.model_folder())


def rows_by_part(pairs, codes=CODES, **sizes):
    parts = split_corpus(corpus_of(pairs, codes), **sizes)
    return {part: {frozenset(row.values()) for row in parts[part]} for part in ("valid", "test")}


@given(st.integers(200, 900), st.integers(0, 9), st.randoms())
@settings(max_examples=10)
def test_a_pairs_part_depends_on_neither_direction_nor_other_rows(size, seed, generator):
    whole, some = rows_by_part(PAIRS, seed=seed), generator.sample(PAIRS, size)
    turned = rows_by_part([pair[::-1] for pair in some], CODES[::-1], seed=seed)
    assert turned == {part: rows & set(map(frozenset, some)) for part, rows in whole.items()}
    assert 70 < len(whole["test"]) < 130


SENTENCES = st.text("abcA .", min_size=1, max_size=3)


@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=20, max_size=60))
def test_no_two_parts_share_a_sentence(pairs):
    try:
        parts = split_corpus(corpus_of(pairs), valid=2, test=0.2)
    except InputError as error:
        assume("too few distinct pairs" not in str(error))
        raise
    keys = [
        {comparison_key(cell) for row in part for cell in row.values()} for part in parts.values()
    ]
    assert sum(map(len, keys)) == len(set.union(*keys))
    assert len(parts["valid"]) == 2


def test_a_spreadsheets_error_is_never_a_reference():
    pairs = [
        (source, f"{number}" if number % 2 else "#VALUE!")
        for number, (source, _) in enumerate(PAIRS[:200])
    ]
    parts = rows_by_part(pairs + PAIRS[200:400])
    assert parts == rows_by_part(PAIRS[200:400])
