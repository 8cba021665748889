"""Mixtures, batches, the loss and the Trainer."""

from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import pytest
import torch
from accelerate.utils import send_to_device
from datasets import Dataset
from hypothesis import example, given
from hypothesis import strategies as st
from safetensors.torch import load_file
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import TrainerCallback

from hf_lowmt import InputError, RandomNoise, Translator
from hf_lowmt.models.hardware import best_precision
from hf_lowmt.models.lora import add_adapter
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.batches import MicroBatches, TokenBatches
from hf_lowmt.training.checkpoints import latest_checkpoint
from hf_lowmt.training.kernels import dropout, fused_attention
from hf_lowmt.training.language_model import cut_off_encoder
from hf_lowmt.training.loss import token_loss
from hf_lowmt.training.mixture import Ingredient, Mixture
from hf_lowmt.training.muon import MuonAdamW, layer_matrices
from hf_lowmt.training.packed_model import PackedModel, can_pack
from hf_lowmt.training.token_noise import TokenNoise, zeroing_embeddings
from hf_lowmt.training.word_cache import pair_encoder

from training_support import (
    DIRECTION,
    gradient_of_first_step,
    make_batches,
    make_family,
    make_model,
    make_trainer,
    relative_error,
)


def numbered(prefix, size):
    return Dataset.from_dict(
        {
            "spa_Latn": [f"una frase bastante larga {prefix}{row}" for row in range(size)],
            "eng_Latn": [f"{prefix}{row}" for row in range(size)],
        }
    )


@given(size=st.integers(1, 30), cuts=st.lists(st.integers(0, 90), max_size=5))
def test_each_epoch_holds_every_row_once_however_it_is_cut(size, cuts):
    mixture = Mixture([Ingredient(numbered("a", size), DIRECTION, 1)], seed=0)
    edges = sorted({0, size, *(cut % size for cut in cuts)})
    for epoch in range(2):
        starts = [edge + epoch * size for edge in edges]
        rows = [row for a, b in pairwise(starts) for row in mixture.pairs(a, b)[DIRECTION][1]]
        assert sorted(rows) == sorted(f"a{row}" for row in range(size))


def test_weights_are_shares_of_the_pairs_and_upsampled_rows_get_fresh_noise():
    noise = RandomNoise("xyz", column="spa_Latn", rate=0.4)
    ingredients = [
        Ingredient(numbered("a", 10), DIRECTION, 4, [noise]),
        Ingredient(numbered("b", 1000), DIRECTION, 1),
    ]
    sources, targets = Mixture(ingredients, seed=0).pairs(0, 500)[DIRECTION]
    assert Counter(target[0] for target in targets) == {"a": 400, "b": 100}
    assert Counter(targets)["a3"] == 40
    assert len(set(sources)) == 500
    assert sum(source.startswith("una frase bastante larga b") for source in sources) == 100


@given(
    lengths=st.lists(st.tuples(st.integers(1, 40), st.integers(1, 20)), min_size=1, max_size=60),
    budget=st.integers(10, 200),
)
def test_batches_keep_to_the_budget_and_cover_the_corpus(lengths, budget):
    corpus = Dataset.from_dict(
        {code: ["a " * pair[side] for pair in lengths] for side, code in enumerate(DIRECTION)}
    )
    mixture = Mixture([Ingredient(corpus, DIRECTION, 1)], seed=0)
    batches = TokenBatches(mixture, make_family(), budget)
    epoch = [batches.batch(step) for step in range(round(batches.steps_per_epoch()))]
    seen = [(len(source) - 1, len(target) - 1) for batch in epoch for source, target in batch]
    assert sorted(seen) == sorted(lengths)
    for batch in epoch:
        sources, targets = (len(batch) * max(map(len, side)) for side in zip(*batch, strict=True))
        assert len(batch) == 1 or (targets <= budget and sources <= 2 * budget)


@given(st.lists(st.text("ael.1ñ▁ \t\n\x1c\xa0\u0301\u2000\u200d") | st.text(), max_size=4))
@example(["la </s> casa", "a ▁a", ""])
def test_words_tokenised_apart_give_the_tokens_of_their_sentence(texts):
    family = make_family()
    encode_pairs, expected = pair_encoder(family), family.encode_pairs(texts, texts, DIRECTION)
    assert [encode_pairs(texts, texts, DIRECTION) for _ in range(2)] == [expected] * 2


def test_a_batch_depends_on_its_step_alone():
    """So a run that resumes in any epoch gets the same text in the same order."""
    unbroken = make_batches(budget=100)
    epoch = round(unbroken.steps_per_epoch())
    expected, cursors = [], []
    for step in range(4 * epoch):
        expected.append(unbroken.batch(step))
        cursors.append(unbroken.cursor)
    assert expected[:epoch] != expected[epoch : 2 * epoch]
    for stop in (3, 2 * epoch + 3):
        resumed = make_batches(budget=100)
        resumed.seek(cursors[stop - 1])
        assert [resumed.batch(step) for step in range(stop, 4 * epoch)] == expected[stop:]
    assert unbroken.batch(1) == expected[1]


@given(seed=st.integers(0, 99), smoothing=st.sampled_from([0.0, 0.1, 0.5]))
def test_the_loss_and_its_gradient_equal_torchs(seed, smoothing):
    generator = torch.Generator().manual_seed(seed)
    logits = (5 * torch.randn(3, 4, 7, generator=generator)).requires_grad_()
    labels = torch.randint(7, (3, 4), generator=generator)
    labels[0, 2:] = -100
    ours = token_loss(SimpleNamespace(logits=logits), labels, 10, smoothing=smoothing)
    theirs = torch.nn.functional.cross_entropy(
        logits.transpose(1, 2), labels, label_smoothing=smoothing
    )
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, theirs)))


@pytest.mark.parametrize("accumulation", [1, 4, 40])
def test_accumulation_gives_the_gradient_of_the_whole_batch(tmp_path, accumulation):
    """At 40 there are more parts than pairs."""
    model, batch = make_model(), make_batches().batch(0)
    assert 4 < len(batch) < 40
    for source, target in batch:
        logits = model(torch.tensor([source]), labels=torch.tensor([target])).logits[0]
        loss = torch.nn.functional.cross_entropy(
            logits, torch.tensor(target), label_smoothing=0.1, reduction="sum"
        )
        (loss / sum(len(target) for _, target in batch)).backward()
    expected = torch.cat([weight.grad.flatten() for weight in model.parameters()])
    gradient, _ = gradient_of_first_step(tmp_path, gradient_accumulation_steps=accumulation)
    assert relative_error(gradient, expected) < 1e-5


@pytest.mark.parametrize("change", [None, "lora", "frozen", "untied"])
def test_the_packed_forward_gives_the_loss_and_gradient_of_the_models_own(monkeypatch, change):
    monkeypatch.setattr("hf_lowmt.training.loss._CHUNK_LOGITS_ON_CPU", 1)
    monkeypatch.setattr("hf_lowmt.training.loss._FEWEST_CHUNK_ROWS", 50)
    model, batch = make_model(layers=2), first_batch()
    if change == "lora":
        settings = {"target_modules": ["v_proj", "fc1"], "init_lora_weights": False}
        add_adapter(model, make_family(), {}, settings)
    elif change == "frozen":
        model.lm_head.requires_grad_(False)
        cut_off_encoder(model, make_family())
    elif change == "untied":
        table = model.get_encoder().embed_tokens
        table.weight = torch.nn.Parameter(table.weight.flip(0))
    assert can_pack(model)
    losses = packed_loss(model, batch), own_loss(model, batch)
    torch.testing.assert_close(*losses)
    assert relative_error(*(gradient_of(loss, model) for loss in losses)) < 1e-5


def test_the_packed_forward_zeroes_the_same_embeddings():
    model, batch = make_model(), first_batch(TokenNoise(bpe_drop=0.5))
    with zeroing_embeddings(model.get_encoder(), batch["zeroed"]):
        expected = gradient_of(own_loss(model, batch), model)
    assert relative_error(gradient_of(packed_loss(model, batch), model), expected) < 1e-5


def first_batch(noise=None):
    batches = make_batches(noise=noise)
    return MicroBatches(batches, 1, 1, 0, 1, decoder_start=2, pad=1, packed=True)[0]


def packed_loss(model, batch):
    return PackedModel(model, smoothing=0.1)(batch, *batch["layouts"])


def own_loss(model, batch):
    inputs = {name: batch[name] for name in ("input_ids", "attention_mask", "decoder_input_ids")}
    return token_loss(model(**inputs), batch["labels"], 1, smoothing=0.1)


def gradient_of(loss, model):
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    return torch.cat([part.flatten() for part in torch.autograd.grad(loss, trained)])


def test_in_bf16_the_packed_gradient_is_as_exact_as_the_models_own():
    model, batch = make_model(), first_batch()
    model.set_attn_implementation("eager")
    exact = gradient_of(own_loss(model, batch), model)
    with torch.autocast("cpu", torch.bfloat16):
        losses = packed_loss(model, batch), own_loss(model, batch)
    packed, own = (relative_error(gradient_of(loss, model), exact) for loss in losses)
    assert packed < 1.5 * own


def test_the_packed_forward_drops_out_where_the_models_own_does(monkeypatch):
    """With a stand-in for dropout that only scales."""

    def scaled(states, p, training=True):
        return states * (1 + p * training)

    monkeypatch.setattr("hf_lowmt.training.kernels.dropout", scaled)
    monkeypatch.setattr("hf_lowmt.training.packed_model.dropout", scaled)
    monkeypatch.setattr(torch.nn.functional, "dropout", scaled)
    config, batch = make_model().config, first_batch()
    config.update({"dropout": 0.1, "attention_dropout": 0.2, "activation_dropout": 0.3})
    model = make_family().build(config)
    model.set_attn_implementation("eager")
    for mode in (model.train, model.eval):
        torch.testing.assert_close(packed_loss(mode(), batch), own_loss(model, batch))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_drops_its_share_and_keeps_the_mean(dtype):
    ones = torch.ones(333, 301, dtype=dtype, requires_grad=True)
    dropped = dropout(ones, 0.1)
    assert (dropped == 0).float().mean().item() == pytest.approx(0.1, abs=0.006)
    assert dropped.float().mean().item() == pytest.approx(1, abs=0.008)
    assert torch.equal(*torch.autograd.grad(dropped.sum(), ones), dropped)
    assert not torch.equal(dropped, dropout(ones, 0.1))


def test_the_attention_of_a_gpu_gives_the_same_gradient(monkeypatch):
    model, batch = make_model(), first_batch()
    expected = gradient_of(packed_loss(model, batch), model)
    monkeypatch.setattr("hf_lowmt.training.packed_model.attention", fused_attention)
    assert relative_error(gradient_of(packed_loss(model, batch), model), expected) < 1e-5


def test_a_packed_step_reads_no_value_back_from_its_device():
    """Tensors on the meta device have none, and do not mix with those left on the CPU."""
    model = make_model().to("meta")
    packed_loss(model, send_to_device(first_batch(), "meta")).backward()


def test_a_gpu_gets_pinned_batches_from_a_worker_that_reads_far_ahead(tmp_path, monkeypatch):
    args = TranslationArguments(str(tmp_path))
    assert (args.dataloader_num_workers, args.dataloader_pin_memory) == (0, False)
    monkeypatch.setattr("hf_lowmt.training.arguments.best_device", lambda: torch.device("cuda"))
    args = TranslationArguments(str(tmp_path), bf16=False)
    assert (args.dataloader_num_workers, args.dataloader_pin_memory) == (1, True)
    assert args.dataloader_prefetch_factor > 100
    assert args.optim == "adamw_torch_fused"


def test_recomputing_activations_gives_the_same_gradient(tmp_path):
    expected, _ = gradient_of_first_step(tmp_path / "a")
    gradient, args = gradient_of_first_step(tmp_path / "b", gradient_checkpointing=True)
    assert args.recomputes
    assert relative_error(gradient, expected) < 1e-5


def test_compiling_gives_the_same_gradient(tmp_path):
    expected, _ = gradient_of_first_step(tmp_path / "a")
    gradient, _ = gradient_of_first_step(tmp_path / "b", torch_compile_backend="eager")
    assert relative_error(gradient, expected) < 1e-5


def test_muon_steps_as_torchs_muon_and_adamw_do():
    models = make_model(), make_model()
    ours, theirs = (list(model.parameters()) for model in models)
    matrices, settings = layer_matrices(models[1]), {"lr": 0.01, "weight_decay": 0.5}
    assert len(matrices) == 16
    optimizers = [
        MuonAdamW([{"params": ours}], layer_matrices(models[0]), torch.float32, **settings),
        torch.optim.Muon(list(matrices), adjust_lr_fn="match_rms_adamw", **settings),
        torch.optim.AdamW([it for it in theirs if it not in matrices], **settings),
    ]
    starts, generator = [it.detach().clone() for it in ours], torch.Generator().manual_seed(0)
    for _ in range(3):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = torch.randn(a.shape, generator=generator)
            b.grad = a.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for start, a, b in zip(starts, ours, theirs, strict=True):
        # torch's always works in bf16.
        assert relative_error(a - start, b - start) <= (0.05 if b in matrices else 0)


def test_muon_refuses_another_optimizer(tmp_path):
    with pytest.raises(InputError, match="optim is sgd; accepted with muon: adamw_torch"):
        TranslationArguments(str(tmp_path), muon=True, optim="sgd")


def test_loader_workers_change_nothing(tmp_path):
    weights = []
    for workers in (0, 2):
        trainer = make_trainer(
            tmp_path / str(workers), max_steps=12, dataloader_num_workers=workers
        )
        final = trainer.fit()
        assert final.cursor.block >= 2
        weights.append((final.folder / "model.safetensors").read_bytes())
    assert weights[0] == weights[1]


def scripted(*scores):
    remaining = iter(scores)
    return lambda model: next(remaining)


def test_training_stops_when_patience_runs_out_and_stays_stopped(tmp_path):
    settings = {"max_steps": 50, "eval_steps": 1, "patience": 3}
    assert make_trainer(tmp_path, scripted(1, 5, 4, 5, 3), **settings).fit().step == 5
    assert make_trainer(tmp_path, scripted(), **settings).fit().step == 5


def test_patience_is_remembered_across_a_restart(tmp_path):
    settings = {"max_steps": 50, "eval_steps": 1, "patience": 3}
    with pytest.raises(StopIteration):
        make_trainer(tmp_path, scripted(5, 4, 3), **settings).fit()
    assert make_trainer(tmp_path, scripted(2), **settings).fit().step == 4


@pytest.mark.parametrize(
    ("of_averages", "steps", "score"),
    [((10, 11), [1, 2, 4], 11), ((10, 3), [2, 4], 10), ((8, 8), [2], 9)],
)
def test_the_best_checkpoints_are_averaged_where_that_helps(tmp_path, of_averages, steps, score):
    trainer = make_trainer(
        tmp_path, scripted(7, 9, 1, 8, 2, 9, *of_averages), max_steps=5, eval_steps=1
    )
    assert trainer.load_best(trainer.fit()) == (steps, score)
    assert sorted(folder.name[-1] for folder in tmp_path.iterdir()) == ["1", "2", "4", "5"]
    saved = [load_file(tmp_path / f"checkpoint-{step}/model.safetensors") for step in steps]
    for name in saved[0]:
        mean = torch.stack([weights[name] for weights in saved]).mean(0)
        torch.testing.assert_close(trainer.model.state_dict()[name], mean)


def test_the_last_step_is_validated_even_between_intervals(tmp_path):
    final = make_trainer(tmp_path, scripted(1, 2), max_steps=3, eval_steps=2).fit()
    assert final.scores == {2: 1, 3: 2}


@pytest.mark.parametrize("muon", [False, True])
def test_resuming_is_exact_and_passes_over_a_half_written_checkpoint(tmp_path, muon):
    settings = {"max_steps": 4, "eval_steps": 2, "dropout": 0.1, "muon": muon}
    unbroken = make_trainer(tmp_path / "a", scripted(1, 2), **settings).fit()
    with pytest.raises(StopIteration):
        make_trainer(tmp_path / "b", scripted(1), **settings).fit()
    (tmp_path / "b/checkpoint-4").mkdir()
    (tmp_path / "b/checkpoint-4/model.safetensors").write_bytes(b"half")
    resumed = make_trainer(tmp_path / "b", scripted(2), **settings).fit()
    files = [final.folder / "model.safetensors" for final in (unbroken, resumed)]
    assert files[0].read_bytes() == files[1].read_bytes()


def test_epochs_are_turned_into_steps(tmp_path):
    trainer = make_trainer(tmp_path, max_steps=-1, num_train_epochs=2)
    assert trainer.fit().step == 2 * make_batches().steps_per_epoch()


def test_divergence_is_an_error_and_not_a_model(tmp_path):
    with pytest.raises(InputError, match=r"diverged.* lower training.learning_rate"):
        make_trainer(tmp_path, max_steps=5, learning_rate=1e30).fit()
    assert latest_checkpoint(tmp_path) is None


@pytest.mark.parametrize("loss_rises", [False, True])
def test_a_loss_that_is_not_finite_stops_the_run_at_the_next_log(tmp_path, loss_rises):
    class Damage(TrainerCallback):
        def on_step_end(self, args, state, control, model, **_):
            factor = {2: 10 if loss_rises else 1, 4: torch.nan}.get(state.global_step, 1)
            model.get_decoder().layer_norm.weight.data *= factor

    trainer = make_trainer(tmp_path, max_steps=400, logging_steps=2)
    trainer.add_callback(Damage())
    with pytest.raises(InputError, match="the loss is not finite at step 6") as raised:
        trainer.fit()
    assert ("learning_rate" in str(raised.value)) == loss_rises


@pytest.mark.parametrize("callers_setting", [True, False])
def test_cudnns_attention_is_off_only_while_we_train_or_translate(tmp_path, callers_setting):
    trainer, seen = make_trainer(tmp_path, max_steps=1), []
    model, is_on = trainer.model, torch.backends.cuda.cudnn_sdp_enabled
    model.get_encoder().layer_norm.register_forward_hook(lambda *_: seen.append(is_on()))
    translator = Translator.from_model(model, make_family())
    model.generation_config.max_length = 4

    def by_generate():
        model.generation_config.no_repeat_ngram_size = 2
        translator.translate(["hola"])

    with sdpa_kernel([SDPBackend.MATH, *[SDPBackend.CUDNN_ATTENTION] * callers_setting]):
        for work in (trainer.fit, lambda: translator.translate(["hola"]), by_generate):
            work()
            assert (set(seen), is_on()) == ({False}, callers_setting)
            seen.clear()


@pytest.mark.parametrize(
    ("abilities", "precision"),
    [({"avx2": True}, "fp32"), ({"avx512_bf16": True}, "bf16"), ({"amx_bf16": True}, "bf16")],
)
def test_precision_follows_the_cpu_unless_it_is_set(tmp_path, monkeypatch, abilities, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: abilities)
    assert TranslationArguments(str(tmp_path)).precision == precision
    assert TranslationArguments(str(tmp_path), bf16=False).precision == "fp32"


@pytest.mark.parametrize(("native", "precision"), [(True, "bf16"), (False, "fp16")])
def test_a_gpu_gets_bf16_only_if_native(monkeypatch, native, precision):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation: native or including_emulation
    )
    assert best_precision(torch.device("cuda")) == precision
