"""Training and translating on a CUDA GPU: `make test-gpu`."""

import logging
from types import SimpleNamespace

import pytest
import torch
from transformers import TrainerCallback

from hf_lowmt import Translator
from hf_lowmt.decoding.engine import Search
from hf_lowmt.decoding.transformers_engine import TransformersEngine
from hf_lowmt.models.freezing import freeze_embeddings, freeze_stacks
from hf_lowmt.models.hardware import best_device, best_precision
from hf_lowmt.models.loading import load_model
from hf_lowmt.models.lora import add_adapter
from hf_lowmt.models.presets import PRESETS

from checkpoint_support import MAKERS
from search_support import SPANISH, direction_of, searches_as_generate_does
from support import ROOT, read_json, sample
from training_support import (
    blocks_for,
    blocks_of,
    build_model,
    joined,
    make_model,
    make_tokenizer,
    make_trainer,
    relative_error,
    scripted,
)

pytestmark = pytest.mark.gpu

LENGTHS = [63, 64, 65, 192]
STEPS = {"max_steps": 12, "logging_steps": 1, "dataloader_num_workers": 0}


@pytest.fixture(params=["bf16", "fp16"])
def half(request):
    """The settings of a half precision."""
    if request.param == "bf16" and best_precision(best_device()) != "bf16":
        pytest.skip("this GPU has no bf16")
    return {request.param: True}


@pytest.fixture
def warnings(caplog):
    """Gives our own so far. A step that fails its check, or its capture, leaves one."""
    return lambda: [
        record.getMessage()
        for record in caplog.records
        if record.name.startswith("hf_lowmt") and record.levelno >= logging.WARNING
    ]


class GraphWatch(TrainerCallback):
    def __init__(self, trainer):
        self.trainer = trainer

    def on_step_end(self, *_, **__):
        step = self.trainer.packed_step
        self.trainer.had_graph = bool(step and step.has_graph)


def trained(folder, **settings):
    trainer = make_trainer(folder, **STEPS | settings)
    trainer.add_callback(GraphWatch(trainer))
    trainer.fit()
    assert trainer.model.device.type == best_device().type
    return trainer


def assert_learned(trainer, *, by_graph=True):
    losses = [log["loss"] for log in trainer.state.log_history if "loss" in log]
    assert sum(losses[-3:]) < sum(losses[:3])
    assert trainer.had_graph == by_graph


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_learns_from_a_graph(preset, half, tmp_path, warnings):
    model = build_model(PRESETS[preset], make_tokenizer(), seed=0)
    settings = {"muon": preset == "tiny", "learning_rate": 3e-4}
    assert_learned(trained(tmp_path, model=model, **half, **settings))
    assert not warnings()


@pytest.mark.parametrize("name", MAKERS)
def test_each_family_learns_from_a_graph(name, half, checkpoint, tmp_path, warnings):
    model, processor = load_model(checkpoint(name))
    assert_learned(
        trained(tmp_path, model=model, blocks=blocks_for(processor), **half, max_steps=24)
    )
    assert not warnings()


@pytest.mark.parametrize("way", ["lora", "frozen"])
def test_what_is_not_trained_stays(way, half, checkpoint, tmp_path, warnings):
    model, processor = load_model(checkpoint("nllb"))
    rows, encoder = {"target": [SimpleNamespace(id=9)]}, model.get_encoder()
    kept = [encoder.layers[0].fc1.weight, model.lm_head.weight]
    before = [weight.detach().clone() for weight in kept]
    if way == "lora":
        add_adapter(model, rows, {"target_modules": "all-linear", "lora_dropout": 0.1})
    else:
        freeze_embeddings(model, {"embeddings": None}, rows)
        freeze_stacks(model, {"encoder": None})
    settings = {"gradient_accumulation_steps": 2, "max_steps": 24}
    assert_learned(trained(tmp_path, model=model, blocks=blocks_for(processor), **half, **settings))
    for weight, start in zip(kept, before, strict=True):
        assert torch.equal(weight[:-1].cpu(), start[:-1])
    assert not warnings()


@pytest.mark.parametrize("way", ["graph", "recomputing", "sorted", "own pass"])
@pytest.mark.parametrize("length", LENGTHS)
def test_the_lengths_at_which_cudnn_fails_train(length, way, half, tmp_path, warnings):
    """In rows of that width, with filler, and with cuDNN's attention allowed by the caller."""
    model = build_model(PRESETS["tiny"], make_tokenizer(), seed=0)
    words = [(length - 1, length - 1), (length - 1, 5), (3, length - 1), (2, 2), (9, 4)]
    blocks = blocks_of(words, budget=6 * length, max_length=length)
    ways = {
        "sorted": {"packing": False},
        "recomputing": {"gradient_checkpointing": True},
        "own pass": {"neftune_noise_alpha": 0.0},
    }
    settings = {"learning_rate": 1e-3, **half, **ways.get(way, {})}
    assert torch.backends.cuda.cudnn_sdp_enabled()
    assert_learned(
        trained(tmp_path, model=model, blocks=blocks, **settings), by_graph=way == "graph"
    )
    assert torch.backends.cuda.cudnn_sdp_enabled()
    assert not warnings()


def test_replays_and_a_resumed_run_give_the_weights_of_plain_steps(half, tmp_path, warnings):
    """Up to rounding: some of a GPU's sums have no fixed order. Other dropout would show."""

    def change(name, *scores, **more):
        # With heads large enough for the fused attention kernel.
        start, model = (make_model(dropout=0.3, width=64) for _ in range(2))
        settings = {"eval_steps": 4, "muon": True, "warmup_steps": 6, **half, **more}
        trained(tmp_path / name, model=model, scorer=scripted(*scores), **settings)
        return joined(model.parameters()).cpu() - joined(start.parameters())

    plain, unbroken = change("a", 1, 2, 3, cuda_graph=False), change("b", 1, 2, 3)
    with pytest.raises(StopIteration):
        change("c", 1)
    assert relative_error(unbroken, plain) < 0.05
    assert relative_error(change("c", 2, 3), unbroken) < 0.05
    assert not warnings()


@pytest.mark.parametrize("name", MAKERS)
def test_each_family_translates_as_generate_does(name, checkpoint):
    model, processor = load_model(checkpoint(name))
    model.to(best_device())
    for beams in (1,) if name == "marian_with_two_vocabularies" else (1, 4):
        assert searches_as_generate_does(
            model, processor, SPANISH[:6], max_length=12, num_beams=beams
        )
    sources = processor.encode_sources(SPANISH[:6], direction := direction_of(processor))
    exact, half = (TransformersEngine(model, processor, precision) for precision in ("fp32", None))
    model.generation_config.max_length = 3
    scores = [
        [best.score for [best] in engine.n_best(sources, direction, Search(num_beams=1))]
        for engine in (exact, half)
    ]
    assert sorted(map(abs, map(float.__sub__, *scores)))[3] < 0.1


@pytest.mark.parametrize("beams", [1, 4])
def test_a_trained_model_translates_long_sources_and_in_half_precision(
    beams, trained_model, warnings
):
    model, processor = load_model(trained_model)
    [ids] = processor.encode_sources([" ".join(SPANISH)], direction_of(processor))
    for length in LENGTHS:
        sources = [ids[-length:], ids[-5:]]
        assert searches_as_generate_does(
            model.to(best_device()), processor, sources, num_beams=beams
        )
    lines = sample("test.spa_Latn")
    half, exact = (
        Translator(trained_model, device=device).translate(lines, num_beams=beams)
        for device in (None, "cpu")
    )
    assert sum(map(str.__eq__, half, exact)) >= 0.9 * len(lines)
    assert not warnings()


def test_samples_depend_on_their_seed_alone(trained_model):
    translate = Translator(trained_model).translate
    first, other, again = (translate(SPANISH, decoding="sampling", seed=seed) for seed in (1, 2, 1))
    assert first == again != other


def test_ctranslate2_translates_with_or_without_its_cuda_libraries(trained_model):
    pytest.importorskip("ctranslate2")
    fast, exact = (
        Translator(trained_model, **options).translate(SPANISH, num_beams=1)
        for options in ({"engine": "ctranslate2"}, {"device": "cpu"})
    )
    assert sum(map(str.__eq__, fast, exact)) >= 0.9 * len(SPANISH)


def test_the_train_command_with_its_defaults(cli, tmp_path, warnings):
    files = [ROOT / "recipes/demo" / f"train.{code}" for code in ("spa_Latn", "eng_Latn")]
    languages = ["--source", "spa_Latn", "--target", "eng_Latn"]
    status, _, error = cli("train", *files, *languages, "--max-steps", 400, "--out", tmp_path)
    assert status == 0, error
    assert read_json(tmp_path / "systems/trained/training.json")["validation_chrf"] > 50
    assert not warnings()


def test_a_run_goes_on_after_a_capture_that_failed(tmp_path, warnings):
    """It comes last, in case the failure leaves CUDA in a bad state."""
    model = make_model(dropout=0.1)

    def read_back(_module, inputs):
        inputs[0].sum().item()

    model.get_decoder().layer_norm.register_forward_pre_hook(read_back)
    assert_learned(trained(tmp_path, model=model), by_graph=False)
    [warning] = warnings()
    assert "without a CUDA graph" in warning
