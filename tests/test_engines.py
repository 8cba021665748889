"""Our own search beside `generate`, CTranslate2 as an engine and as an export, and sampling."""

import re
import shutil
from collections import Counter
from types import SimpleNamespace
from unittest.mock import patch

import ctranslate2
import pytest
import torch
from transformers import AutoTokenizer

from hf_lowmt import InputError, Translator
from hf_lowmt.decoding.ctranslate import conversion
from hf_lowmt.decoding.engine import Search
from hf_lowmt.decoding.kernels import top
from hf_lowmt.decoding.transformers_engine import TransformersEngine
from hf_lowmt.models.loading import load_model
from hf_lowmt.models.lora import add_adapter
from hf_lowmt.recipe.runner import run_recipe

from support import change, download, read_json, sample, write_lines
from tuning_support import KNOWN, LINES, NEW, SOURCE, write_tuning_recipe

SPANISH = sample("test.spa_Latn")[:30]
ENGINES = ["transformers", "ctranslate2"]
CONVERTED = ["marian", "marian_with_two_vocabularies", "m2m100", "nllb", "t5", "mt5"]
INTO_ENGLISH = "spa_Latn", "eng_Latn"


def searches_as_generate_does(model, family, lines, **settings):
    """Asserts the same tokens, and says whether our own search found them."""
    model.generation_config.update(**settings)
    engine, sources = TransformersEngine(model, family), family.encode_sources(lines, INTO_ENGLISH)
    with patch.object(model, "generate", wraps=model.generate) as generate:
        outputs = engine.generate(sources, INTO_ENGLISH, Search())
    pad, end = model.config.pad_token_id, model.config.eos_token_id
    inputs = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, sources)), True, pad)
    forced = family.forced_first_token(INTO_ENGLISH)
    expected = model.eval().generate(inputs, attention_mask=inputs.ne(pad), **forced).tolist()
    if not generate.called:
        expected = [ids[: ids.index(end, 1) + 1] if end in ids[1:] else ids for ids in expected]
    assert outputs == expected
    return not generate.called


def test_our_search_follows_the_rules_of_generate(trained_model):
    model, family = load_model(trained_model)
    [common] = family.encode_targets(["the"], INTO_ENGLISH)
    # Rows of several lengths, some of which the model is unsure about.
    lines = [*SPANISH[:8], *sample("test.glg_Latn")[:8]]
    # Each adds to those before it.
    for settings in [
        {"num_beams": 1, "max_length": 16},
        {"num_beams": 4},
        {"length_penalty": 2.0},
        {"early_stopping": True},
        {"early_stopping": "never", "num_beams": 2},
        {"length_penalty": 0.0, "bad_words_ids": [[it] for it in common]},
        {"length_penalty": 1.0, "renormalize_logits": True, "forced_bos_token_id": 9},
        {"max_length": 7},
        {"forced_eos_token_id": model.config.eos_token_id},
        {"num_beams": 1},
    ]:
        assert searches_as_generate_does(model, family, lines, **settings)


@pytest.mark.parametrize("name", ["marian", "marian_with_two_vocabularies", "m2m100", "nllb"])
def test_our_search_runs_checkpoints_and_their_adapters_in_training(name, checkpoint):
    model, family = load_model(checkpoint(name))
    if name == "marian_with_two_vocabularies":
        model.generation_config.num_beams = 1  # With beams, `generate` fails in transformers 5.17.
    assert searches_as_generate_does(model, family, SPANISH[:4], max_length=8)
    torch.manual_seed(0)
    settings = {"target_modules": "all-linear", "init_lora_weights": False}
    add_adapter(model, family, {"target": [SimpleNamespace(id=9)]}, settings)
    assert searches_as_generate_does(model.train(), family, SPANISH[:4])


def test_other_settings_and_architectures_are_left_to_generate(trained_model, checkpoint):
    for folder, settings in [
        (trained_model, {"no_repeat_ngram_size": 2}),
        (trained_model, {"bad_words_ids": [[7, 8]]}),
        (trained_model, {"eos_token_id": [2, 7]}),
        (checkpoint("mt5"), {}),
    ]:
        model, family = load_model(folder)
        assert not searches_as_generate_does(model, family, SPANISH[:2], max_length=5, **settings)


def test_a_position_table_that_grew_in_translating_can_be_written_to(trained_model):
    model, family = load_model(trained_model)
    TransformersEngine(model, family).generate([[7] * 99], INTO_ENGLISH, Search(num_beams=1))
    assert not any(it.is_inference() for it in model.buffers())


@pytest.mark.parametrize(("width", "k"), [(5, 8), (256, 1), (3_000, 1), (3_000, 8)])
def test_the_best_scores_are_found_in_any_block(width, k):
    scores = torch.randn(6, width, generator=torch.Generator().manual_seed(0))
    scores[0, -1], scores[1, 0] = 9, 9
    scores[2, :4] += 9
    assert all(map(torch.equal, top(scores, k), scores.topk(min(k, width))))


@pytest.mark.parametrize("search", [Search("sampling"), Search("top-k", k=3)])
def test_tokens_are_drawn_as_often_as_the_model_expects_them(search, trained_model):
    model, family = load_model(trained_model)
    generation, source, draws = model.generation_config, [7, 8, 2], 2_000
    generation.max_length = 2
    model.get_decoder().layer_norm.weight.data *= 0.5  # So that no token is certain.
    start = torch.tensor([[generation.decoder_start_token_id]])
    logits = model(torch.tensor([source]), decoder_input_ids=start).logits[0, 0].detach()
    logits[generation.suppress_tokens] = -torch.inf
    best, tokens = logits.topk(search.top_k or len(logits) - len(generation.suppress_tokens))
    with (engine := TransformersEngine(model, family)).seeded(0):
        drawn = Counter(ids[1] for ids in engine.generate([source] * draws, INTO_ENGLISH, search))
    assert set(drawn) <= set(tokens.tolist())
    shares = [drawn[token] / draws for token in tokens.tolist()]
    assert shares == pytest.approx(best.softmax(0).tolist(), abs=0.05)
    assert max(shares) < 0.9


@pytest.mark.parametrize("name", CONVERTED)
def test_a_tuned_model_with_new_tokens_translates_the_same_once_exported(
    name, checkpoint, cli, tmp_path
):
    """Added tokens come after Marian's <pad>, which the stock converter takes to be last."""
    recipe = write_tuning_recipe(tmp_path, {"a": checkpoint(name)}, {"b": {}}, max_steps=40)
    run_recipe(recipe, tmp_path / "out")
    status, output, error = cli(
        "export", model := tmp_path / "out/systems/a-b/model", tmp_path / "fast"
    )
    assert status == 0, error
    assert "8 of 8 greedy translations are the same" in output
    translator = Translator(tmp_path / "fast")
    assert translator.engine == "ctranslate2"
    for code in (NEW, KNOWN):
        fast, slow = (
            it.translate(LINES[SOURCE], SOURCE, code, num_beams=1)
            for it in (translator, Translator(model))
        )
        assert fast == slow
        assert set(fast) & set(LINES[code])


@pytest.mark.parametrize("name", ["marian", "m2m100", "nllb", "t5", "byt5"])
def test_a_checkpoint_from_elsewhere_converts(name, checkpoint):
    assert Translator(checkpoint(name), engine="ctranslate2").engine == "ctranslate2"


def test_the_real_t5_translates_the_same():
    folder, lines = download("google-t5/t5-small"), ["Come in.", "The house is wonderful."]
    fast = Translator(folder, engine="ctranslate2").translate(lines, "eng_Latn", "deu_Latn")
    assert fast == Translator(folder).translate(lines, "eng_Latn", "deu_Latn")
    assert fast[1] == "Das Haus ist wunderbar."


@pytest.fixture
def moved_marian(checkpoint, tmp_path):
    """Its start row is not zero, as after training with plain transformers."""
    model, family = load_model(folder := shutil.copytree(checkpoint("marian"), tmp_path / "moved"))
    with torch.no_grad():
        model.model.shared.weight.mul_(10)
        model.model.shared.weight[model.config.pad_token_id] = model.model.shared.weight[5] * 5
    family.save_weights(model, folder)
    return folder


def test_a_marian_whose_start_row_moved_converts_exactly(moved_marian, cli, tmp_path):
    assert cli("export", moved_marian, tmp_path / "fast")[0] == 0


def test_a_wrong_conversion_is_refused_and_leaves_nothing(moved_marian, cli, tmp_path, monkeypatch):
    class StartingFromZeros(ctranslate2.converters.transformers.BartLoader):
        def set_decoder(self, spec, decoder):
            spec.start_from_zero_embedding = True
            super().set_decoder(spec, decoder)

    monkeypatch.setattr(ctranslate2.converters.transformers, "BartLoader", StartingFromZeros)
    status, _, error = cli("export", moved_marian, tmp_path / "fast")
    assert (status, "does not translate as this model does" in error) == (2, True)
    assert list(tmp_path.iterdir()) == [moved_marian]
    with pytest.raises(InputError, match="does not translate as this model does"):
        Translator(moved_marian, engine="ctranslate2")


def test_other_families_use_transformers_and_are_not_exported(checkpoint, cli, tmp_path, caplog):
    assert Translator(checkpoint("indictrans2"), engine="ctranslate2").engine == "transformers"
    assert "transformers runs it" in caplog.text
    status, _, error = cli("export", checkpoint("indictrans2"), tmp_path / "fast")
    assert (status, "cannot be exported" in error) == (2, True)


def test_both_engines_keep_lines_order_and_the_length_limit(trained_model, tmp_path):
    change(shutil.copytree(trained_model, tmp_path / "m") / "generation_config.json", max_length=7)
    lines = ["", *SPANISH, "  *", " ".join(SPANISH)]
    for folder in (trained_model, tmp_path / "m"):
        slow, fast = (
            Translator(folder, engine=it).translate_in_detail(lines, num_beams=1, batch_size=7)
            for it in ENGINES
        )
        assert fast == slow
        assert len({it.text for it in fast}) > 20
    assert {it.reached_limit for it in fast} == {True, False}


@pytest.mark.parametrize("engine", ENGINES)
def test_sampling_depends_on_its_seed_alone(engine, trained_model):
    translate, state = Translator(trained_model, engine=engine).translate, torch.get_rng_state()
    first, other, again = (translate(SPANISH, decoding="sampling", seed=it) for it in (1, 2, 1))
    assert first == again != other
    assert torch.equal(torch.get_rng_state(), state)
    greedy = translate(SPANISH, num_beams=1)
    assert translate(SPANISH, decoding="top-k", k=1) == greedy
    assert greedy != translate(SPANISH, decoding="top-k", seed=1) != first
    assert first != translate(SPANISH, decoding="top-k", k=50, seed=1)


def test_an_export_stands_alone(trained_model, cli, tmp_path, hub):
    check = write_lines(tmp_path / "check.txt", ["", *SPANISH])
    arguments = [trained_model, fast := tmp_path / "fast", "--check", check]
    status, output, _ = cli("export", *arguments, "--quantization", "int8")
    assert (status, "float32 against transformers: 30 of 30" in output) == (0, True)
    same, gap = re.search(r"int8 against transformers: (\d+) of .* most (.*)", output).groups()
    assert int(same) > 24
    assert 0 < float(gap) < 0.5
    assert (fast / "model.bin").stat().st_size < (
        trained_model / "model.safetensors"
    ).stat().st_size / 3
    expected = Translator(fast).translate(SPANISH[:1], num_beams=1)
    tokenizer = AutoTokenizer.from_pretrained(fast)
    tokens = tokenizer.convert_ids_to_tokens(tokenizer.encode(SPANISH[0]))
    [result] = ctranslate2.Translator(str(fast)).translate_batch([tokens], beam_size=1)
    assert [tokenizer.convert_tokens_to_string(result.hypotheses[0])] == expected
    hub.publish("models", "someone/fast", fast)
    assert Translator("someone/fast").translate(SPANISH[:1], num_beams=1) == expected
    before = read_json(fast / "config.json")
    assert "exists already" in cli("export", *arguments)[2]
    assert read_json(fast / "config.json") == before
    assert "is a CTranslate2 export" in cli("export", fast, tmp_path / "again")[2]
    change(fast / "config.json", hf_lowmt_export=2)
    with pytest.raises(InputError, match="export format version 2"):
        Translator(fast)


def test_a_cpu_computes_in_float32_where_it_has_no_float16(trained_model, caplog):
    translator = Translator(trained_model, engine="ctranslate2", quantization="float16")
    assert translator.translate(SPANISH, num_beams=1) == Translator(trained_model).translate(
        SPANISH, num_beams=1
    )
    assert "cannot compute in float16" in caplog.text


def test_bad_choices_are_named(trained_model, monkeypatch):
    for options in ({"engine": "onnx"}, {"quantization": "int8"}, {"quantization": "int3"}):
        with pytest.raises(InputError, match=next(iter(options))):
            Translator(trained_model, **options)
    for options in ({"decoding": "topk"}, {"num_beams": 2, "decoding": "sampling"}, {"k": 0}):
        with pytest.raises(InputError, match=next(iter(options))):
            Translator(trained_model).translate(["hola"], **options)
    monkeypatch.setattr(conversion, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install 'hf-lowmt\[ctranslate2\]'"):
        Translator(trained_model, engine="ctranslate2")
