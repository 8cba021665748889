"""Mixtures, batches, the loss and the Trainer."""

from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import pytest
import torch
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from hf_lowmt import InputError, RandomNoise
from hf_lowmt.models.hardware import best_precision
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.batches import TokenBatches
from hf_lowmt.training.loss import token_loss
from hf_lowmt.training.mixture import Ingredient, Mixture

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


def test_a_half_written_checkpoint_is_passed_over(tmp_path):
    settings = {"max_steps": 4, "eval_steps": 2}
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
    with pytest.raises(InputError, match="diverged"):
        make_trainer(tmp_path, max_steps=5, learning_rate=1e30).fit()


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
