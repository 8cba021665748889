"""CTranslate2 as an engine and as an export, and what both engines share."""

import re
import shutil
from types import SimpleNamespace

import ctranslate2
import pytest
import torch
from transformers import AutoTokenizer

from hf_lowmt import InputError, Translator, run_recipe
from hf_lowmt.decoding.ctranslate import conversion
from hf_lowmt.models.loading import architecture_of, load_model

from support import change, download, read_json, sample, write_lines
from tuning_support import KNOWN, LINES, NEW, SOURCE, write_tuning_recipe

SPANISH = sample("test.spa_Latn")[:30]
ENGINES = ["transformers", "ctranslate2"]
CONVERTED = ["marian", "marian_with_two_vocabularies", "m2m100", "nllb", "t5", "mt5"]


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
    model, processor = load_model(
        folder := shutil.copytree(checkpoint("marian"), tmp_path / "moved")
    )
    with torch.no_grad():
        model.model.shared.weight.mul_(10)
        model.model.shared.weight[model.config.pad_token_id] = model.model.shared.weight[5] * 5
    architecture_of(processor).save_weights(model, folder)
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


@pytest.mark.parametrize("fault", ["no driver", "no cuBLAS"])
def test_ctranslate2_without_its_cuda_libraries_uses_the_cpu(
    fault, trained_model, monkeypatch, caplog
):
    """The first is real, since the tests see no GPU."""
    real = ctranslate2.Translator

    def without_cublas(*_, **__):
        raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")

    def translator(folder, device, **settings):
        stand_in = SimpleNamespace(translate_batch=without_cublas)
        return stand_in if device == "cuda" else real(folder, device, **settings)

    if fault == "no cuBLAS":
        monkeypatch.setattr(ctranslate2, "Translator", translator)
        monkeypatch.setattr(ctranslate2, "get_supported_compute_types", lambda *_: {"float32"})
    monkeypatch.setattr("hf_lowmt.models.hardware.best_device", lambda: torch.device("cuda:0"))
    translations = Translator(trained_model, engine="ctranslate2").translate(SPANISH, num_beams=1)
    assert translations == Translator(trained_model, device="cpu").translate(SPANISH, num_beams=1)
    [warning] = caplog.messages
    assert "cannot use the GPU, and runs on the CPU" in warning
    assert ("libcublas" in warning) == (fault == "no cuBLAS")


def test_bad_choices_are_named(trained_model, monkeypatch):
    for options in (
        {"engine": "onnx"},
        {"quantization": "int8"},
        {"quantization": "int3"},
        {"device": "gpu"},
        {"device": "cuda"},
        {"precision": "fp8"},
        {"precision": "fp16", "engine": "ctranslate2"},
    ):
        with pytest.raises(InputError, match=next(iter(options))):
            Translator(trained_model, **options)
    for options in ({"decoding": "topk"}, {"num_beams": 2, "decoding": "sampling"}, {"k": 0}):
        with pytest.raises(InputError, match=next(iter(options))):
            Translator(trained_model).translate(["hola"], **options)
    monkeypatch.setattr(conversion, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install 'hf-lowmt\[ctranslate2\]'"):
        Translator(trained_model, engine="ctranslate2")
