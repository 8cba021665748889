"""Grafting two systems together, and starting from a language model."""

import re
from math import exp
from statistics import fmean

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_lowmt import InputError, Translator, run_recipe
from hf_lowmt.recipe.loading import load_plan

from support import ROOT, python, read_json, sample, two_processes, write_lines, write_recipe

RECIPE = """\
data: ${recipe_dir}
corpora:
  pairs: {path: "${data}/train", languages: [spa_Latn, eng_Latn]}
  valid: {path: "${data}/valid", languages: [spa_Latn, eng_Latn]}
  three: {path: "${data}/test", languages: [glg_Latn, spa_Latn, eng_Latn]}
  english: {path: "${data}/mono", languages: [eng_Latn]}
vocabularies:
  shared: {corpora: [pairs, three]}
systems:
  second:
    init: {preset: tiny, vocab_size: 300, max_length: 32}
    vocabulary: shared
    direction: [spa_Latn, eng_Latn]
    train: [{corpus: pairs}]
    training: {max_steps: 3, batch_tokens: 200, warmup_steps: 0, weight_decay: 0.01}
    decoding: {num_beams: 1}
  first:
    like: second
    direction: [glg_Latn, spa_Latn]
    train: [{corpus: three}]
    training: {seed: 2}
  direct:
    like: second
    init: {encoder: first, decoder: second}
    direction: [glg_Latn, eng_Latn]
    train: [{corpus: three}]
  grafted: {like: direct, training: {max_steps: 0}}
  frozen: {like: second, init: {encoder: first}, freeze: [encoder, source_embeddings]}
  stepwise: {like: direct, init: {system: frozen}}
  lm:
    like: second
    task: language_model
    train: [{corpus: english}]
    valid: valid
    training: {max_steps: 120, warmup_steps: 20}
  from-lm: {like: second, init: {system: lm}}
  as-lm: {like: from-lm, training: {max_steps: 0}}
"""


def written(folder):
    recipe = write_recipe(folder)
    recipe.write_text(RECIPE)
    write_lines(folder / "mono.eng_Latn", sample("train.eng_Latn"))
    return recipe


@pytest.fixture(scope="module")
def systems(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transfer")
    run_recipe(written(folder), folder / "out")
    return folder / "out/systems"


def plain(systems, name):
    return AutoModelForSeq2SeqLM.from_pretrained(systems / name / "model")


def differing(one, other):
    weights = other.state_dict()
    return [name for name, it in one.state_dict().items() if not torch.equal(it, weights[name])]


def test_after_a_graft_each_stack_is_its_parents_with_its_own_table(systems):
    grafted, first, second = (plain(systems, it) for it in ("grafted", "first", "second"))
    assert not differing(grafted.get_encoder(), first.get_encoder())
    assert not differing(grafted.get_decoder(), second.get_decoder())
    assert not differing(grafted.lm_head, second.lm_head)
    assert "embed_tokens.weight" in differing(first.get_encoder(), second.get_encoder())
    ids = torch.tensor([[7, 8, 9, 2]])
    by_hand = second(encoder_outputs=first.get_encoder()(ids), decoder_input_ids=ids)
    assert torch.equal(grafted(ids, decoder_input_ids=ids).logits, by_hand.logits)
    assert read_json(systems / "direct/training.json")["total_steps"] == 9


@pytest.mark.parametrize("name", ["direct", "stepwise"])
def test_in_training_the_sides_stay_apart_and_the_output_stays_tied(systems, name):
    model, ours = plain(systems, name), Translator(systems / name / "model").model
    source, target = (it.embed_tokens.weight for it in (model.get_encoder(), model.get_decoder()))
    assert torch.equal(target, model.lm_head.weight)
    assert not torch.equal(source, target)
    assert not torch.equal(source, plain(systems, "first").get_encoder().embed_tokens.weight)
    assert not differing(model, ours)
    assert Translator(systems / name / "model", engine="ctranslate2").engine == "ctranslate2"


def test_stepwise_pivoting_leaves_the_whole_encoder_as_it_was(systems):
    frozen, first = plain(systems, "frozen"), plain(systems, "first")
    assert not differing(frozen.get_encoder(), first.get_encoder())
    assert "embed_tokens.weight" in differing(frozen.get_decoder(), first.get_decoder())


def test_a_graft_and_a_language_model_train_on_two_processes(tmp_path):
    only = ["--only", "stepwise", "--only", "lm", "--set", "systems.lm.training.max_steps=3"]
    python(
        *two_processes(), ROOT / "recipes/run.py", written(tmp_path), "--out", tmp_path / "o", *only
    )
    assert [read_json(it)["processes"] for it in tmp_path.glob("o/systems/*/training.json")] == [
        2
    ] * 4


def test_the_language_model_predicts_the_next_token_and_does_not_copy(systems):
    model, tokenizer = plain(systems, "lm"), AutoTokenizer.from_pretrained(systems / "lm/model")
    following, copied, losses = [], [], []
    for line in sample("valid.eng_Latn"):
        pair = tokenizer("", text_target=line, return_tensors="pt")
        output, labels = model(**pair), pair["labels"][0]
        guesses = output.logits[0].argmax(-1)
        following += (guesses[1:] == labels[1:]).tolist()
        copied += (guesses[1:] == labels[:-1]).tolist()
        losses.append([output.loss.item()] * len(labels))
    assert fmean(following) > 0.3
    assert fmean(copied) < 0.03
    # The recipe validates on the first four lines.
    perplexity = exp(fmean(it for line in losses[:4] for it in line))
    notes = read_json(systems / "lm/training.json")
    assert notes["validation_perplexity"] == pytest.approx(perplexity, rel=1e-3)


def test_the_language_model_sees_neither_a_source_nor_what_follows(systems):
    def logits(source, target):
        return model(torch.tensor([source]), decoder_input_ids=torch.tensor([target])).logits[0]

    model = plain(systems, "lm")
    one, other = logits([2], [2, 50, 60, 70]), logits([30, 40, 2], [2, 50, 61, 71])
    assert torch.equal(one[:2], other[:2])
    assert not torch.equal(one[2], other[2])


def test_a_child_starts_as_the_language_model_and_then_learns_to_read(systems):
    lm = plain(systems, "lm")
    assert not differing(plain(systems, "as-lm"), lm)
    assert set(differing(plain(systems, "from-lm"), lm)) >= {
        name for name in lm.state_dict() if name.endswith("weight")
    }


def test_tokens_that_the_language_model_never_met_do_not_become_alike(systems):
    ids = AutoTokenizer.from_pretrained(systems / "lm/model").get_vocab()
    spanish = [at for token, at in ids.items() if re.search("[áéíóúñ¿]", token)]
    rows = torch.nn.functional.normalize(plain(systems, "lm").lm_head.weight[spanish])
    assert (rows @ rows.T - torch.eye(len(rows))).mean().abs() < 0.05


def test_the_language_models_card_runs(systems):
    card = (systems / "lm/model/README.md").read_text("utf-8")
    lines = [line := sample("valid.eng_Latn")[0], " ".join(line.split()[::-1])]
    names = {"location": str(systems / "lm/model"), "lines": lines}
    exec(re.search(r"```python\n(.*?)```", card, re.S)[1], names)
    assert names["perplexities"][0] < names["perplexities"][1]
    assert "pipeline_tag" not in card


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("first.vocabulary=null", "direct.init: grafting needs one shared vocabulary"),
        ("first.init.vocab_size=400", "grafting needs one shared vocabulary"),
        ("first.init.preset=small", "need one preset, not small and tiny"),
        ("first.init={checkpoint: a/b}", "only models that come from a preset"),
        ("direct.init.encoder=lm", "lm is a language model"),
        ("direct.init.system=first", "only the last two go together"),
        ("first.init={decoder: direct}", "a cycle: "),
        ("direct.lora={r: 2}", "an adapter needs one saved model as its base"),
        ("lm.vocabulary=null", "needs init.preset, and a `vocabulary`"),
        ("lm.token_noise={word_drop: 0.1}", "reads no source"),
        ("from-lm.train=[{corpus: english}]", "needs spa_Latn and eng_Latn"),
    ],
)
def test_parents_that_do_not_fit_are_refused_before_any_work(tmp_path, override, message):
    with pytest.raises(InputError, match=message):
        load_plan(written(tmp_path), [f"systems.{override}"])


def test_a_tied_table_cannot_be_frozen_on_one_side(tmp_path):
    with pytest.raises(InputError, match="both sides of the model share their embeddings"):
        run_recipe(
            written(tmp_path), tmp_path / "o", ["systems.frozen.init={system: first}"], ["frozen"]
        )
    assert not list(tmp_path.glob("o/store/weights*"))
