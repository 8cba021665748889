"""Inducing a dictionary, on the Spanish and Galician sample and on vectors with a known answer."""

import os
import string
import tracemalloc
from itertools import islice, product

import numpy as np
import pytest
import torch
from datasets import Dataset
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_lowmt import (
    Adversarial,
    Dictionary,
    FastText,
    InputError,
    ReplaceWords,
    score_dictionary,
)
from hf_lowmt.evaluation.metrics import score
from hf_lowmt.lexicon.induction import neighbours
from hf_lowmt.lexicon.induction.adversarial import Discriminator
from hf_lowmt.lexicon.induction.combined import chosen_entries
from hf_lowmt.lexicon.induction.contexts import TOPIC, neighbour_counts
from hf_lowmt.lexicon.induction.evidence import Findings
from hf_lowmt.lexicon.induction.word_text import WordText

from support import ROOT, python, sample

SPANISH, ENGLISH = sample("train.spa_Latn"), sample("train.eng_Latn")
GALICIAN = sample("untranslated.glg_Latn")
QUICK = FastText(size=16, epochs=2)
BRIEF = Adversarial(epochs=1, steps=5, width=16)
_CYRILLIC = str.maketrans(string.ascii_lowercase + "áéíóúñ", "абвгдежзийклмнопрстуфхцчшщъыьэюя")


def in_cyrillic(lines):
    return [line.lower().translate(_CYRILLIC) for line in lines]


@pytest.fixture(scope="module")
def induced():
    return Dictionary.induce(source=SPANISH, target=GALICIAN, vectors=QUICK)


def rotated_vectors(words=400, size=12, shared_every=5):
    """Two languages whose vectors differ by a rotation and a little noise, and the right pairs."""
    generator = np.random.default_rng(0)
    sources = ["".join(it) for it in islice(product(string.ascii_lowercase, repeat=4), words)]
    targets = [it if at % shared_every == 0 else f"{it}ñ" for at, it in enumerate(sources)]
    ones = generator.standard_normal((words, size))
    rotation = np.linalg.qr(generator.standard_normal((size, size)))[0]
    others = (ones + 0.05 * generator.standard_normal(ones.shape)) @ rotation
    vectors = [dict(zip(*it, strict=True)) for it in ((sources, ones), (targets, others))]
    return vectors, Dictionary(zip(sources, targets, strict=True))


def test_it_finds_cognates_and_function_words_and_brings_the_text_closer(induced):
    assert [induced[it] for it in ("Mujer", "nuevo", "una")] == [["muller"], ["novo"], ["unha"]]
    spanish, galician = sample("test.spa_Latn"), sample("test.glg_Latn")
    replaced = ReplaceWords(induced, column="text").rewrite(spanish)
    before, after = (score("chrf", it, galician, "glg_Latn").value for it in (spanish, replaced))
    assert after > before + 15


def test_each_word_has_one_attested_translation_and_a_confidence(induced):
    attested = {word.strip(".,?!¿¡").lower() for line in GALICIAN for word in line.split()}
    assert len(list(induced.entries())) == len(induced)
    assert {it.translation for it in induced.entries()} <= attested
    assert all(0.2 <= it.confidence <= 1 for it in induced.entries())


@pytest.mark.parametrize(
    ("in_target", "rival", "expected"), [(10, 0.4, "same"), (10, 0.6, "rival"), (1, 0.4, "rival")]
)
def test_a_word_that_is_already_good_yields_only_to_a_sure_one(in_target, rival, expected):
    source = WordText(["same " * 10], 1, 99)
    target = WordText(["rival " * 11 + "same " * in_target], 1, 99)
    features = {"odds": np.log(np.array([rival, 0.1]) / (0.9 - rival)), "spelling": np.zeros(2)}
    findings = Findings(np.array([0, 0]), np.array([0, 1]), features, 1)
    [entry] = chosen_entries(source, target, findings, {"odds": (1, 1)})
    assert entry == ("same", expected, pytest.approx(rival if expected == "rival" else 0.1))


@pytest.mark.parametrize("length", range(1, 8))
def test_neighbours_are_counted_in_text_shorter_than_the_window(length):
    [counts] = neighbour_counts(WordText(["word " * length], 1, 99), TOPIC)
    assert counts[0, 0] == sum(2 * max(length - distance, 0) for distance in range(1, 6))


def test_a_speaker_can_correct_the_file(induced, tmp_path):
    induced.save(file := tmp_path / "words.tsv")
    assert list(Dictionary.load(file).entries()) == list(induced.entries())
    file.write_text(file.read_text("utf-8").replace("\tmuller\t", "\tdona\t"), "utf-8")
    assert Dictionary.load(file)["mujer"] == ["dona"]


def test_the_same_seed_gives_the_same_dictionary_in_another_process_and_without_torch(induced):
    script = f"""
import sys
from hf_lowmt import Dictionary, FastText
texts = [open(it, encoding="utf-8") for it in ("train.spa_Latn", "untranslated.glg_Latn")]
words = Dictionary.induce(*(map(str.strip, it) for it in texts), vectors={QUICK})
print(ascii(list(words.entries())))
assert "torch" not in sys.modules
"""
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = python("-c", script, cwd=ROOT / "recipes/demo", env=environment)
    assert printed.strip() == ascii(list(induced.entries()))


def test_names_stay_and_so_does_a_word_that_the_target_text_has_once():
    spanish = [it.replace("El panadero", "El señor Quiroga") for it in SPANISH]
    galician = [it.replace("O panadeiro", "O señor Bustelo") for it in GALICIAN]
    assert spanish != SPANISH
    assert galician != GALICIAN
    spanish += [f"La mujer {verb} un planeta." for verb in ("busca", "tiene", "quiere")]
    galician += ["A muller ten un planeta.", "A muller ten unha planta.", "Busca unha planta."]
    found = Dictionary.induce(spanish, galician, vectors=QUICK, min_confidence=0)
    assert "quiroga" not in found
    assert found["planeta"] == ["planeta"]


@pytest.fixture(scope="module")
def pairs():
    """Spanish, and other Spanish sentences in a script of their own, each with English."""
    return {
        "source_pairs": Dataset.from_dict({"spa_Latn": SPANISH[:300], "eng_Latn": ENGLISH[:300]}),
        "target_pairs": Dataset.from_dict(
            {"eng_Latn": ENGLISH[300:600], "spa_Cyrl": in_cyrillic(SPANISH[300:600])}
        ),
    }


def test_pairs_with_a_third_language_bridge_languages_that_share_no_word(pairs):
    found = Dictionary.induce(**pairs, vectors=QUICK)
    right = Dictionary(zip(found, in_cyrillic(found), strict=True))
    assert len(found) > 80
    assert score_dictionary(found, right).precision_at_1 > 85


def test_pairs_that_are_mixed_up_are_refused(pairs):
    swapped = dict(zip(pairs, reversed(pairs.values()), strict=True))
    with pytest.raises(InputError, match="wrong way round"):
        Dictionary.induce(SPANISH, in_cyrillic(SPANISH), **swapped)
    renamed = [{"spa_Latn": "eng_Latn", "eng_Latn": "a"}, {"spa_Cyrl": "eng_Latn", "eng_Latn": "b"}]
    english_first = {
        key: pairs[key].rename_columns(it) for key, it in zip(pairs, renamed, strict=True)
    }
    with pytest.raises(InputError, match="own side first"):
        Dictionary.induce(**english_first)
    with pytest.raises(InputError, match="has no words"):
        Dictionary.induce(SPANISH, GALICIAN, **{key: it.select([]) for key, it in pairs.items()})
    with pytest.raises(InputError, match="go together"):
        Dictionary.induce(SPANISH, GALICIAN, source_pairs=pairs["source_pairs"])
    with pytest.raises(InputError, match="a third that both share"):
        Dictionary.induce(**dict.fromkeys(pairs, pairs["source_pairs"]))
    with pytest.raises(InputError, match="has no use for"):
        Dictionary.induce(**pairs, method="paper")


@pytest.mark.parametrize("method", ["combined", "paper"])
@pytest.mark.parametrize(
    ("target", "message"),
    [
        ([], r"target is too little text: 0 words.*at least 1,000"),
        (GALICIAN[:5] * 500, r"too little text: \d\d words, without repeated lines"),
        ([f"un dous tres {n}" for n in range(500)], "only 3 different words"),
        (in_cyrillic(SPANISH), r"no shared words.*script"),
        ("galician.txt", "a single string"),
        (ROOT / "galician.txt", "is a path"),
    ],
)
def test_text_that_cannot_give_a_dictionary_says_what_is_needed(method, target, message):
    with pytest.raises(InputError, match=message):
        Dictionary.induce(source=SPANISH, target=target, method=method)


def test_unrelated_languages_are_refused():
    with pytest.raises(InputError, match=r"not look closely related.*source_pairs"):
        Dictionary.induce(ENGLISH[:200], GALICIAN)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "papr"}, "did you mean 'paper'"),
        ({"min_count": 0}, "min_count is 0"),
        ({"max_words": 30}, "max_words is 30"),
        ({"size": 8}, "unknown setting 'size'.*FastText"),
        ({"seed": -1}, "seed is -1"),
        ({"min_confidence": 50}, "between 0 and 1"),
        ({"vectors": "one.vec"}, "or a pair"),
        ({"adversarial": True}, "belongs to the method 'paper'"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        Dictionary.induce(SPANISH, GALICIAN, **options)


@pytest.mark.parametrize("adversarial", [BRIEF, False])
def test_the_papers_method_recovers_a_rotation_one_to_one(adversarial, caplog):
    vectors, right = rotated_vectors()
    with caplog.at_level("INFO", "hf_lowmt"):
        found = Dictionary.induce(method="paper", vectors=vectors, adversarial=adversarial)
    assert score_dictionary(found, right).precision_at_1 > 98
    assert len(found.reversed()) == len(found)
    assert "map from 60 identical words: 100.0% of the held-out" in caplog.text
    assert ("adversarial training" in caplog.text) == bool(adversarial)


def test_the_papers_method_learns_vectors_by_its_seed_and_architecture():
    def entries(architecture, seed):
        vectors = FastText(architecture, size=16, epochs=2)
        options = {"vectors": vectors, "adversarial": BRIEF, "min_count": 2, "seed": seed}
        return list(Dictionary.induce(SPANISH, GALICIAN, method="paper", **options).entries())

    first = entries("skipgram", 0)
    assert first == entries("skipgram", 0)
    assert entries("skipgram", 1) != first != entries("cbow", 0)


def test_a_map_that_fails_its_own_check_and_vectors_that_miss_the_text_are_reported(caplog):
    generator = np.random.default_rng(0)
    words = sorted({it for line in SPANISH for it in line.lower().split() if it.isalpha()})
    vectors = [{it: generator.standard_normal(12) for it in words[:40]} for _ in range(2)]
    Dictionary.induce(
        SPANISH, SPANISH, method="paper", vectors=vectors, adversarial=False, min_count=1
    )
    assert "the source vectors cover only 40 of" in caplog.text
    (ones, others), _ = rotated_vectors()
    unrelated = {word: generator.standard_normal(12) for word in others}
    caplog.clear()
    Dictionary.induce(method="paper", vectors=(ones, unrelated), adversarial=False)
    assert "most entries will be wrong" in caplog.text


def write_vec(file, vectors, header=True):
    lines = [f"{word} {' '.join(map(str, row))} \n" for word, row in vectors.items()]
    file.write_text(f"{len(lines)} 12\n" * header + "".join(lines), "utf-8")
    return file


def test_vectors_can_be_files_mappings_or_gensims(tmp_path):
    (ones, others), _ = rotated_vectors()
    keyed = KeyedVectors(12)
    keyed.add_vectors(list(others), list(others.values()))
    noisy = {"</s>": np.ones(12), **{it.title(): ones[it] for it in ones}, "aaab": np.ones(12)}
    files = write_vec(tmp_path / "a.vec", noisy), write_vec(tmp_path / "b.vec", others, False)
    first, *rest = (
        dict(Dictionary.induce(method="paper", vectors=it, adversarial=False))
        for it in [(ones, others), files, (str(files[0]), keyed)]
    )
    assert rest == [first, first]


def test_bad_vectors_are_named(tmp_path):
    (ones, others), _ = rotated_vectors()
    for bad, message in [
        (write_vec(tmp_path / "a.vec", others | {"last": [1, 2]}), "'last' is not 12 numbers"),
        (others | {"last": [np.nan] * 12}, "'last' is not 12 numbers"),
        ({word: row[:5] for word, row in others.items()}, "need the same size"),
        (tmp_path / "cc.bin", "pickles are not read"),
        (tmp_path / "none.vec", "cannot be read"),
        ({f"x{word}": row for word, row in others.items()}, "no shared words"),
    ]:
        with pytest.raises(InputError, match=message):
            Dictionary.induce(method="paper", vectors=(ones, bad))


def test_memory_does_not_grow_with_the_whole_similarity_matrix():
    words = np.random.default_rng(0).standard_normal((6_000, 4), np.float32)
    tracemalloc.start()
    neighbours.mutual_neighbours(words, words)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(words) ** 2


@settings(max_examples=25)
@given(st.integers(1, 700), st.integers(1, 40), st.integers(0, 99))
def test_blocks_find_what_the_whole_matrix_gives(rows, columns, seed):
    generator = np.random.default_rng(seed)
    ones, others = (generator.standard_normal((it, 6), np.float32) for it in (rows, columns))
    cosines = ones.astype(float) @ others.T
    hubs = [np.sort(it)[:, -10:].mean(1) for it in (cosines, cosines.T)]
    csls = 2 * cosines - hubs[0][:, None] - hubs[1]
    expected = [(i, j) for i, j in enumerate(csls.argmax(1)) if csls[:, j].argmax() == i]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "_CELLS_A_BLOCK", 1)
        assert list(zip(*neighbours.mutual_neighbours(ones, others), strict=True)) == expected


def test_the_discriminators_gradients_are_those_of_torch():
    generator = np.random.default_rng(0)
    discriminator = Discriminator(5, 7, generator)
    vectors, labels = generator.standard_normal((4, 5), np.float32), np.float32([0.8, 0.8, 0.2, 0])
    layers = [[torch.tensor(it, requires_grad=True) for it in two] for two in discriminator.layers]
    hidden = inputs = torch.tensor(vectors, requires_grad=True)
    for weights, bias in layers:
        hidden = torch.nn.functional.leaky_relu(logits := hidden @ weights + bias, 0.2)
    torch.nn.BCEWithLogitsLoss()(logits[:, 0], torch.tensor(labels)).backward()
    assert np.allclose(discriminator.backward(vectors, labels, 0.5), inputs.grad, atol=1e-6)
    for learned, before in zip(discriminator.layers, layers, strict=True):
        for new, old in zip(learned, before, strict=True):
            assert np.allclose(new, (old - 0.5 * old.grad).detach(), atol=1e-6)


def test_adversarial_training_brings_a_map_nearer_and_keeps_it_orthogonal():
    generator = np.random.default_rng(0)
    words = (generator.standard_normal((500, 2)) * 0.1 + [1, 0]).astype(np.float32)
    askew = np.float32([[np.cos(1), np.sin(1)], [-np.sin(1), np.cos(1)]])
    *_, last = Adversarial(epochs=2, steps=300, width=16).maps(askew, words, words, generator)
    assert np.abs(last[0] - [1, 0]).max() < 0.2
    assert np.allclose(last @ last.T, np.eye(2), atol=0.15)
