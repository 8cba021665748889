"""Our own search: beside `generate`, with scores, and as it runs on a GPU."""

import shutil
from collections import Counter
from types import SimpleNamespace

import pytest
import torch

from hf_lowmt import InputError, Translator
from hf_lowmt.decoding import sizing, transformers_engine
from hf_lowmt.decoding.ctranslate.conversion import suppressed_ids
from hf_lowmt.decoding.engine import Search
from hf_lowmt.decoding.incremental import IncrementalDecoder, PreparedModel
from hf_lowmt.decoding.loading import load_engine
from hf_lowmt.decoding.searches import top
from hf_lowmt.decoding.transformers_engine import TransformersEngine
from hf_lowmt.models.forward import kernels
from hf_lowmt.models.loading import load_model
from hf_lowmt.models.lora import add_adapter

from checkpoint_support import MAKERS
from graph_support import Operations
from search_support import INTO_ENGLISH, SPANISH, direction_of, searches_as_generate_does
from support import change, sample


def test_our_search_follows_the_rules_of_generate(trained_model):
    model, processor = load_model(trained_model)
    [common] = processor.encode_targets(["the"], INTO_ENGLISH)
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
        assert searches_as_generate_does(model, processor, lines, **settings)


@pytest.mark.parametrize("name", MAKERS)
def test_our_search_runs_checkpoints_and_their_adapters_in_training(name, checkpoint):
    model, processor = load_model(checkpoint(name))
    # With beams and two vocabularies, `generate` fails in transformers 5.17.
    for beams in (1,) if name == "marian_with_two_vocabularies" else (1, 3):
        assert searches_as_generate_does(
            model, processor, SPANISH[:4], max_length=8, num_beams=beams
        )
    torch.manual_seed(0)
    settings = {"target_modules": "all-linear", "init_lora_weights": False}
    add_adapter(model, {"target": [SimpleNamespace(id=9)]}, settings)
    assert searches_as_generate_does(model.train(), processor, SPANISH[:4])


def test_other_settings_and_architectures_are_left_to_generate(trained_model):
    for folder, settings in [
        (trained_model, {"no_repeat_ngram_size": 2}),
        (trained_model, {"bad_words_ids": [[7, 8]]}),
        (trained_model, {"eos_token_id": [2, 7]}),
    ]:
        model, processor = load_model(folder)
        assert not searches_as_generate_does(
            model, processor, SPANISH[:2], max_length=5, **settings
        )
    model, processor = load_model(trained_model)
    model.__class__ = type("Subclass", (type(model),), {})
    assert not searches_as_generate_does(model, processor, SPANISH[:2], max_length=5)


def test_a_position_table_that_grew_in_translating_can_be_written_to(trained_model):
    model, processor = load_model(trained_model)
    TransformersEngine(model, processor).generate([[7] * 99], INTO_ENGLISH, Search(num_beams=1))
    assert not any(it.is_inference() for it in model.buffers())


@pytest.mark.parametrize(("width", "k"), [(5, 8), (256, 1), (3_000, 1), (3_000, 8)])
def test_the_best_scores_are_found_in_any_block(width, k):
    scores = torch.randn(6, width, generator=torch.Generator().manual_seed(0))
    scores[0, -1], scores[1, 0] = 9, 9
    scores[2, :4] += 9
    assert all(map(torch.equal, top(scores, k), scores.topk(min(k, width))))


@pytest.mark.parametrize("search", [Search("sampling"), Search("top-k", k=3)])
def test_tokens_are_drawn_as_often_as_the_model_expects_them(search, trained_model):
    model, processor = load_model(trained_model)
    generation, source, draws = model.generation_config, [7, 8, 2], 2_000
    generation.max_length = 2
    model.get_decoder().layer_norm.weight.data *= 0.5  # So that no token is certain.
    start = torch.tensor([[generation.decoder_start_token_id]])
    logits = model(torch.tensor([source]), decoder_input_ids=start).logits[0, 0].detach()
    logits[generation.suppress_tokens] = -torch.inf
    best, tokens = logits.topk(search.top_k or len(logits) - len(generation.suppress_tokens))
    outputs = TransformersEngine(model, processor).generate([source] * draws, INTO_ENGLISH, search)
    drawn = Counter(ids[1] for ids in outputs)
    assert set(drawn) <= set(tokens.tolist())
    shares = [drawn[token] / draws for token in tokens.tolist()]
    assert shares == pytest.approx(best.softmax(0).tolist(), abs=0.05)
    assert max(shares) < 0.9


def expected_log_probabilities(model, source, ids, left_out):
    logits = model(torch.tensor([source]), decoder_input_ids=torch.tensor([ids[:-1]])).logits[0]
    logits[:, left_out] = -torch.inf
    return logits.log_softmax(1)[range(len(logits)), ids[1:]].tolist()


@pytest.mark.parametrize("engine", ["own", "generate", "ctranslate2"])
@pytest.mark.parametrize("name", ["preset", "marian", "nllb"])
def test_engines_give_n_best_with_the_models_log_probabilities(
    name, engine, trained_model, checkpoint, tmp_path
):
    """The random checkpoints write up to their limit, which for Marian is its last position."""
    folder = shutil.copytree(
        trained_model if name == "preset" else checkpoint(name), tmp_path / "m"
    )
    change(folder / "generation_config.json", min_length=2 if engine == "generate" else None)
    if name == "nllb":  # A `<pad>` in the output would shift the positions of the second pass.
        change(folder / "generation_config.json", suppress_tokens=[1])
    kind = engine if engine == "ctranslate2" else None
    engine, (model, processor) = (
        load_engine(folder, kind, torch.device("cpu"), None, None),
        load_model(folder),
    )
    left_out = suppressed_ids(model) if kind else []  # Its converter takes them out of the model.
    sources = processor.encode_sources(SPANISH[:3], INTO_ENGLISH)
    for search, count in [(Search(num_beams=1), 1), (Search(num_beams=4), 3), (Search("top-k"), 5)]:
        found = engine.n_best(sources, INTO_ENGLISH, search, count)
        if not search.is_random:
            assert [best.ids for best, *_ in found] == engine.generate(
                sources, INTO_ENGLISH, search
            )
        assert sum(len({tuple(one.ids) for one in row}) for row in found) >= 3 * min(count, 2) - 2
        for source, hypotheses in zip(sources, found, strict=True):
            scores = [hypothesis.score for hypothesis in hypotheses]
            assert len(scores) == count
            assert scores == pytest.approx(sorted(scores, reverse=True), abs=0.02)
            for ids, log_probabilities, score in hypotheses:
                expected = expected_log_probabilities(model, source, ids, left_out)
                if name == "nllb":
                    expected[0] = 0
                if name == "marian" and len(ids) == 64:
                    expected[-1] = 0 if ids[-1] == 0 else expected[-1]
                assert log_probabilities == pytest.approx(expected, abs=1e-3)
                assert score == pytest.approx(sum(log_probabilities) / len(expected), abs=1e-4)
    with pytest.raises(InputError, match="5 hypotheses need as many beams, and num_beams is 4"):
        engine.n_best(sources, INTO_ENGLISH, Search(num_beams=4), 5)


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Its attention, its whole cache at once, and its rare looks at which sentences have ended."""
    monkeypatch.setattr(transformers_engine, "_CHECK_EVERY_ON_CPU", 8)
    monkeypatch.setattr("hf_lowmt.models.forward.stack.attention", kernels.fused_attention)
    monkeypatch.setattr("hf_lowmt.decoding.incremental.cached_positions", lambda *sizes: sizes[-1])
    empty = torch.empty
    # Fresh memory may hold anything.
    with_garbage = {"empty": lambda *shape, **kind: empty(*shape, **kind).fill_(torch.nan)}
    monkeypatch.setattr(
        "hf_lowmt.decoding.incremental.torch", SimpleNamespace(**vars(torch) | with_garbage)
    )


@pytest.mark.usefixtures("as_on_a_gpu")
@pytest.mark.parametrize("beams", [1, 4])
def test_the_way_of_a_gpu_finds_the_same(beams, trained_model, checkpoint, monkeypatch):
    monkeypatch.setattr("hf_lowmt.decoding.incremental._TOKENS_ON_CPU", 30)
    lines = [*SPANISH[:8], *sample("test.glg_Latn")[:8]]
    assert searches_as_generate_does(*load_model(trained_model), lines, num_beams=beams)
    model, processor = load_model(checkpoint("t5"))
    assert searches_as_generate_does(model, processor, lines[:4], num_beams=beams, max_length=12)


@pytest.mark.usefixtures("as_on_a_gpu")
@pytest.mark.parametrize("search", [Search(num_beams=1), Search(num_beams=4), Search("top-k")])
@pytest.mark.parametrize("name", ["marian", "nllb", "t5"])
def test_the_host_waits_once_in_eight_positions(name, search, checkpoint):
    model, processor = load_model(checkpoint(name))
    # No output ends, and so no sentence is dropped, which takes two more looks.
    model.generation_config.update(
        suppress_tokens=[model.config.eos_token_id], forced_eos_token_id=None
    )
    engine, waits = TransformersEngine(model, processor), {}
    for length in (10, 16, 18):
        model.generation_config.max_length = length
        with Operations() as operations:
            engine.generate([[7, 8, 9], [7]], direction_of(processor), search)
        waits[length] = operations.waits
    assert waits[10] == waits[16] == waits[18] - 1


@pytest.mark.parametrize("name", ["marian", "indictrans2", "mt5"])
def test_a_step_leaves_no_tensor_on_the_cpu(name, checkpoint):
    """Tensors on the meta device have no values, and do not mix with those on the CPU."""
    model = PreparedModel(load_model(checkpoint(name))[0].to("meta"), torch.float32)
    decoder = IncrementalDecoder(model, [[7, 8, 9], [7]], beams=3, max_length=9)
    for beams in (1, 3, 3):
        tokens = torch.zeros(2, beams, dtype=torch.long, device="meta")
        logits = model.logits(decoder.step(tokens, parents=tokens))
    assert (logits.is_meta, logits.shape) == (True, (6, len(model.embeddings.output)))


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_half_precision_translates_nearly_the_same(precision, trained_model):
    exact, half = (Translator(trained_model, precision=chosen) for chosen in (None, precision))
    with Operations() as operations:
        translations = half.translate(SPANISH[:12])
    assert {"fp16": torch.float16, "bf16": torch.bfloat16}[precision] in operations.dtypes
    assert sum(map(str.__eq__, translations, exact.translate(SPANISH[:12]))) >= 11


def test_a_model_that_overflows_in_fp16_goes_on_in_fp32(trained_model, caplog):
    translator = Translator(trained_model, precision="fp16")
    layer = translator.model.get_decoder().layers[0]
    for weight, factor in [
        (layer.fc1.weight, 2**17),
        (layer.fc1.bias, 2**17),
        (layer.fc2.weight, 2**-17),
    ]:
        weight.data *= factor
    assert translator.translate(SPANISH[:4]) == Translator(trained_model).translate(SPANISH[:4])
    assert caplog.messages == ["the model overflows in fp16; going on in fp32"]
    layer.fc1.bias.data[0] = torch.nan
    for options in ({"num_beams": 1}, {"num_beams": 4}, {"decoding": "sampling"}):
        with pytest.raises(InputError, match="not finite"):
            translator.translate(SPANISH[:4], **options)


def test_a_gpu_gets_the_precision_and_the_batches_that_its_memory_allows(checkpoint, monkeypatch):
    def on_gpu(name, memory, has_bf16=True):
        model, processor = load_model(checkpoint(name))
        monkeypatch.setattr(type(model), "device", torch.device("cuda"))
        properties = SimpleNamespace(total_memory=memory)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: properties)
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: has_bf16)
        engine = TransformersEngine(model, processor)
        return engine.precision, engine.batch_size(Search(num_beams=4), 30)

    (precision, size), (_, in_twice_the_memory) = on_gpu("nllb", 2**26), on_gpu("nllb", 2**27)
    assert (precision, in_twice_the_memory // 2) == ("fp16", size)
    # Two layers of width 32 keep keys and values for 4 beams of 40 tokens, and the source's.
    cache = size * 2 * 2 * 32 * (4 * 40 + 30) * 2
    assert 0.1 < cache / 2**26 < 0.3
    assert on_gpu("nllb", 2**40)[1] == sizing._BEAMS_ON_GPU // 4
    assert on_gpu("nllb", 2**16) == ("fp32", 1)
    assert [on_gpu("t5", 2**30, has_bf16)[0] for has_bf16 in (True, False)] == ["bf16", "fp32"]
