"""Mixtures, batches, the loss and the Trainer."""

from collections import Counter
from itertools import pairwise

import pytest
import torch
from datasets import Dataset
from hypothesis import example, given
from hypothesis import strategies as st
from safetensors.torch import load_file
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import TrainerCallback

from hf_lowmt import InputError, RandomNoise, Translator
from hf_lowmt.models.hardware import best_precision
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.batches import TokenBatches
from hf_lowmt.training.blocks import pair_encoder
from hf_lowmt.training.checkpoints import latest_checkpoint
from hf_lowmt.training.mixture import Mixture, WeightedDataset
from hf_lowmt.training.muon import MuonAdamW, layer_matrices
from hf_lowmt.training.objectives import logits_loss

from training_support import (
    DIRECTION,
    blocks_of,
    gradient_of_first_step,
    joined,
    make_blocks,
    make_model,
    make_processor,
    make_trainer,
    relative_error,
    scripted,
)

either_step = pytest.mark.parametrize("packing", [False, True])


def numbered(prefix, size):
    return Dataset.from_dict(
        {
            "spa_Latn": [f"una frase bastante larga {prefix}{row}" for row in range(size)],
            "eng_Latn": [f"{prefix}{row}" for row in range(size)],
        }
    )


@given(size=st.integers(1, 30), cuts=st.lists(st.integers(0, 90), max_size=5))
def test_each_epoch_holds_every_row_once_however_it_is_cut(size, cuts):
    mixture = Mixture([WeightedDataset(numbered("a", size), DIRECTION, 1)], seed=0)
    edges = sorted({0, size, *(cut % size for cut in cuts)})
    for epoch in range(2):
        starts = [edge + epoch * size for edge in edges]
        rows = [row for a, b in pairwise(starts) for row in mixture.pairs(a, b)[DIRECTION][1]]
        assert sorted(rows) == sorted(f"a{row}" for row in range(size))


def test_weights_are_shares_of_the_pairs_and_upsampled_rows_get_fresh_noise():
    noise = RandomNoise("xyz", column="spa_Latn", rate=0.4)
    datasets = [
        WeightedDataset(numbered("a", 10), DIRECTION, 4, [noise]),
        WeightedDataset(numbered("b", 1000), DIRECTION, 1),
    ]
    sources, targets = Mixture(datasets, seed=0).pairs(0, 500)[DIRECTION]
    assert Counter(target[0] for target in targets) == {"a": 400, "b": 100}
    assert Counter(targets)["a3"] == 40
    assert len(set(sources)) == 500
    assert sum(source.startswith("una frase bastante larga b") for source in sources) == 100


def words_of(batches):
    pairs = (pair for batch in batches for pair in batch.pairs())
    return sorted((len(source) - 1, len(target) - 1) for source, target in pairs)


LENGTHS = st.lists(st.tuples(st.integers(1, 40), st.integers(1, 20)), min_size=1, max_size=60)


@given(lengths=LENGTHS, budget=st.integers(10, 200))
def test_sorted_batches_keep_to_the_budget_and_cover_the_corpus(lengths, budget):
    blocks = blocks_of(lengths, budget)
    assert (words_of(blocks[0]), len(blocks[0])) == (sorted(lengths), blocks.steps_per_epoch())
    for rows, sources, targets in (batch.shape for batch in blocks[0]):
        assert rows == 1 or (rows * targets <= budget and rows * sources <= 2 * budget)


@given(lengths=LENGTHS, budget=st.integers(10, 200), parts=st.integers(1, 5))
def test_packed_batches_have_one_shape_keep_to_the_budget_and_cover_the_corpus(
    lengths, budget, parts
):
    blocks = blocks_of(lengths, budget)
    blocks.packing = blocks.suitable_packing()
    for block in (blocks[0], blocks[1]):
        assert {batch.shape for batch in block} == {blocks.packing.shape}
        assert all(batch.target_tokens <= budget or len(batch.pairs()) == 1 for batch in block)
        pieces = [batch.part(number, parts) for batch in block for number in range(parts)]
        assert len({piece.shape for piece in pieces}) == 1
        assert words_of(pieces) == sorted(lengths)


def test_packed_rows_are_nearly_full():
    lengths = [(5 + number % 37, 4 + number % 37 + number % 7) for number in range(3_000)]
    blocks = blocks_of(lengths, 1_200, max_length=256)
    blocks.packing = blocks.suitable_packing()
    assert sum(batch.target_tokens for batch in blocks[0]) > 0.95 * 1_200 * len(blocks[0])


def test_a_sentence_that_noise_made_wider_than_a_packed_row_is_cut():
    blocks = blocks_of([(70, 3), (3, 70), (15, 15)], budget=16, max_length=16)
    blocks.packing = blocks.suitable_packing()
    assert words_of(blocks[0]) == [(3, 15), (15, 15), (31, 3)]
    assert {ids[-1] for batch in blocks[0] for pair in batch.pairs() for ids in pair} == {2}


@given(st.lists(st.text("ael.1ñ▁ \t\n\x1c\xa0\u0301\u2000\u200d") | st.text(), max_size=4))
@example(["la </s> casa", "a ▁a", ""])
def test_words_tokenised_apart_give_the_tokens_of_their_sentence(texts):
    processor = make_processor()
    encode_pairs, expected = (
        pair_encoder(processor),
        processor.encode_pairs(texts, texts, DIRECTION),
    )
    assert [encode_pairs(texts, texts, DIRECTION) for _ in range(2)] == [expected] * 2


@either_step
def test_a_batch_depends_on_its_step_alone(packing):
    """So a run that resumes in any epoch gets the same text in the same order."""
    blocks = make_blocks(budget=100, packed=packing)
    unbroken, epoch = TokenBatches(blocks), round(blocks.steps_per_epoch())
    expected, cursors = [], []
    for step in range(4 * epoch):
        expected.append(unbroken.batch(step).pairs())
        cursors.append(unbroken.cursor)
    assert expected[:epoch] != expected[epoch : 2 * epoch]
    for stop in (3, 2 * epoch + 3):
        resumed = TokenBatches(make_blocks(budget=100, packed=packing), cursors[stop - 1])
        assert [resumed.batch(step).pairs() for step in range(stop, 4 * epoch)] == expected[stop:]


@given(seed=st.integers(0, 99), smoothing=st.sampled_from([0.0, 0.1, 0.5]))
def test_the_loss_and_its_gradient_equal_torchs(seed, smoothing):
    generator = torch.Generator().manual_seed(seed)
    logits = (5 * torch.randn(3, 4, 7, generator=generator)).requires_grad_()
    labels = torch.randint(7, (3, 4), generator=generator)
    labels[0, 2:] = -100
    ours = logits_loss(logits.flatten(0, 1), labels.flatten(), smoothing) / 10
    theirs = torch.nn.functional.cross_entropy(
        logits.transpose(1, 2), labels, label_smoothing=smoothing
    )
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, theirs)))


@either_step
@pytest.mark.parametrize("accumulation", [1, 4, 40])
def test_accumulation_gives_the_gradient_of_the_whole_batch(tmp_path, accumulation, packing):
    """At 40 there are more parts than pairs."""
    model, batch = make_model(), make_blocks(packed=packing)[0][0].pairs()
    assert 4 < len(batch) < 40
    for source, target in batch:
        logits = model(torch.tensor([source]), labels=torch.tensor([target])).logits[0]
        loss = torch.nn.functional.cross_entropy(
            logits, torch.tensor(target), label_smoothing=0.1, reduction="sum"
        )
        (loss / sum(len(target) for _, target in batch)).backward()
    expected = joined(weight.grad for weight in model.parameters())
    gradient, _ = gradient_of_first_step(
        tmp_path, gradient_accumulation_steps=accumulation, packing=packing
    )
    assert relative_error(gradient, expected) < 1e-5


def test_a_gpu_gets_packed_batches_from_workers_that_read_far_ahead(tmp_path, monkeypatch):
    args = TranslationArguments(str(tmp_path))
    assert (args.dataloader_num_workers, args.dataloader_pin_memory) == (0, False)
    assert (args.packing, args.cuda_graph) == (False, False)
    monkeypatch.setattr("hf_lowmt.training.arguments.best_device", lambda: torch.device("cuda"))
    for cores, workers in {1: 1, 3: 2, 16: 4}.items():
        monkeypatch.setattr("os.sched_getaffinity", lambda _, cores=cores: range(cores))
        args = TranslationArguments(str(tmp_path), bf16=False, optim="adamw_torch")
        assert (args.dataloader_num_workers, args.dataloader_pin_memory) == (workers, True)
    assert args.dataloader_prefetch_factor > 100
    assert (args.packing, args.cuda_graph, args.optim) == (True, True, "adamw_torch_fused")
    for obstacle in ({"optim": "adafactor"}, {"neftune_noise_alpha": 5.0}):
        assert not TranslationArguments(str(tmp_path), bf16=False, **obstacle).packing
        with pytest.raises(InputError, match="packing"):
            TranslationArguments(str(tmp_path), bf16=False, packing=True, **obstacle)


@pytest.mark.parametrize(
    "settings",
    [{}, {"packing": True}, {"gradient_checkpointing_kwargs": {"use_reentrant": False}}],
    ids=["sorted", "packed", "by the model's own pass"],
)
def test_recomputing_activations_gives_the_same_gradient_and_keeps_fewer(tmp_path, settings):
    def gradient_and_kept(folder, **more):
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda saved: kept.append(1) or saved, lambda saved: saved
        ):
            return gradient_of_first_step(folder, **settings, **more)[0], len(kept)

    expected, usual = gradient_and_kept(tmp_path / "a")
    gradient, fewer = gradient_and_kept(tmp_path / "b", gradient_checkpointing=True)
    assert relative_error(gradient, expected) < 1e-5
    assert fewer < 0.8 * usual


@either_step
def test_compiling_gives_the_same_gradient(tmp_path, packing):
    expected, _ = gradient_of_first_step(tmp_path / "a", packing=packing)
    gradient, _ = gradient_of_first_step(
        tmp_path / "b", torch_compile_backend="eager", packing=packing
    )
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


@either_step
def test_loader_workers_change_nothing(tmp_path, packing):
    weights = []
    for workers in (0, 2):
        trainer = make_trainer(
            tmp_path / str(workers), max_steps=12, dataloader_num_workers=workers, packing=packing
        )
        final = trainer.fit()
        assert final.cursor.block >= 2
        weights.append((final.folder / "model.safetensors").read_bytes())
    assert weights[0] == weights[1]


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


@either_step
@pytest.mark.parametrize("muon", [False, True])
def test_resuming_is_exact_and_passes_over_a_half_written_checkpoint(tmp_path, muon, packing):
    settings = {"max_steps": 4, "eval_steps": 2, "dropout": 0.1, "muon": muon, "packing": packing}
    unbroken = make_trainer(tmp_path / "a", scripted(1, 2), **settings).fit()
    with pytest.raises(StopIteration):
        make_trainer(tmp_path / "b", scripted(1), **settings).fit()
    (tmp_path / "b/checkpoint-4").mkdir()
    (tmp_path / "b/checkpoint-4/model.safetensors").write_bytes(b"half")
    resumed = make_trainer(tmp_path / "b", scripted(2), **settings).fit()
    files = [final.folder / "model.safetensors" for final in (unbroken, resumed)]
    assert files[0].read_bytes() == files[1].read_bytes()


@either_step
def test_epochs_are_turned_into_steps(tmp_path, packing):
    trainer = make_trainer(tmp_path, max_steps=-1, num_train_epochs=2, packing=packing)
    assert trainer.fit().step == 2 * make_blocks(packed=packing).steps_per_epoch()


def test_divergence_is_an_error_and_not_a_model(tmp_path):
    with pytest.raises(InputError, match=r"diverged.* lower training.learning_rate"):
        make_trainer(tmp_path, max_steps=5, learning_rate=1e30).fit()
    assert latest_checkpoint(tmp_path) is None


@either_step
@pytest.mark.parametrize("loss_rises", [False, True])
def test_a_loss_that_is_not_finite_stops_the_run_at_the_next_log(tmp_path, loss_rises, packing):
    class Damage(TrainerCallback):
        def on_step_end(self, args, state, control, model, **_):
            factor = {2: 10 if loss_rises else 1, 4: torch.nan}.get(state.global_step, 1)
            model.get_decoder().layer_norm.weight.data *= factor

    trainer = make_trainer(tmp_path, max_steps=400, logging_steps=2, packing=packing)
    trainer.add_callback(Damage())
    with pytest.raises(InputError, match="the loss is not finite at step 6") as raised:
        trainer.fit()
    assert ("learning_rate" in str(raised.value)) == loss_rises


@pytest.mark.parametrize("callers_setting", [True, False])
def test_cudnns_attention_is_off_only_while_we_train_or_translate(tmp_path, callers_setting):
    trainer, seen = make_trainer(tmp_path, max_steps=1), []
    model, is_on = trainer.model, torch.backends.cuda.cudnn_sdp_enabled
    model.get_encoder().layer_norm.register_forward_hook(lambda *_: seen.append(is_on()))
    translator = Translator.from_model(model, make_processor())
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
