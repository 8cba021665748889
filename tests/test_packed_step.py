"""The step of one shape, its graphs and its check of itself, on a CPU."""

import os
from types import SimpleNamespace

import psutil
import pytest
import torch
from transformers import TrainerCallback

from hf_lowmt import InputError
from hf_lowmt.models.forward import kernels
from hf_lowmt.models.freezing import freeze_embeddings, freeze_stacks
from hf_lowmt.models.loading import load_model
from hf_lowmt.models.lora import add_adapter
from hf_lowmt.training.batch import Batch, Shape
from hf_lowmt.training.objectives import FastLoss
from hf_lowmt.training.packed_step import PackedStep
from hf_lowmt.training.token_noise import TokenNoise

from checkpoint_support import MAKERS
from graph_support import Operations, RecordedGraph, act_out_graphs
from training_support import (
    blocks_for,
    joined,
    make_blocks,
    make_model,
    make_trainer,
    relative_error,
    scripted,
)

SETTINGS = {"max_steps": 5, "warmup_steps": 2, "weight_decay": 0.1, "logging_steps": 1}
NEW_ROWS = {side: [SimpleNamespace(id=9)] for side in ("source", "target")}


def trained(folder, graph=False, callback=None, **settings):
    trainer = make_trainer(folder, **SETTINGS | {"packing": True} | settings)
    trainer.args.cuda_graph = graph
    if callback:
        trainer.add_callback(callback)
    trainer.fit()
    return trainer


def weights_of(trainer):
    return joined(trainer.model.parameters())


def logged(trainer, key):
    return [log[key] for log in trainer.state.log_history if key in log]


@pytest.mark.parametrize("muon", [False, True])
def test_it_does_what_trainer_does_with_the_same_batches(tmp_path, muon):
    settings = {"muon": muon, "max_grad_norm": 0.3, "gradient_accumulation_steps": 2}
    ours = trained(tmp_path / "a", **settings)
    usual = trained(tmp_path / "b", packing=False, blocks=make_blocks(packed=True), **settings)
    assert (bool(ours.packed_step), bool(usual.packed_step)) == (True, False)
    start = joined(make_model().parameters())
    assert relative_error(weights_of(ours) - start, weights_of(usual) - start) < 0.01
    for key in ("loss", "grad_norm", "learning_rate"):
        assert logged(ours, key) == pytest.approx(logged(usual, key), rel=1e-4)
    assert min(logged(ours, "grad_norm")) > 0.3


def restricted(way):
    torch.manual_seed(0)
    model = make_model(dropout=0.1)
    if way == "lora":
        add_adapter(model, NEW_ROWS, {"target_modules": "all-linear", "lora_dropout": 0.1})
    elif way == "frozen":
        freeze_embeddings(model, {"embeddings": None}, NEW_ROWS)
        freeze_stacks(model, {"encoder": None})
    return model


@pytest.mark.parametrize(
    ("way", "settings"),
    [
        (None, {"muon": True, "gradient_accumulation_steps": 2}),
        (None, {"fp16": True, "muon": True}),
        ("lora", {}),
        ("frozen", {"bf16": True}),
    ],
)
def test_replays_give_the_weights_of_plain_steps(tmp_path, monkeypatch, caplog, way, settings):
    """With dropout, token noise, a schedule, and a validation that lengthens the positions."""
    act_out_graphs(monkeypatch)

    def validate(model):
        model.get_encoder().embed_positions.make_weights(500, 16, 1)
        return 0

    eager, replayed = (
        trained(
            tmp_path / str(graph),
            graph,
            model=restricted(way),
            blocks=make_blocks(noise=TokenNoise(word_drop=0.2)),
            scorer=validate,
            eval_steps=2,
            **settings,
        )
        for graph in (False, True)
    )
    # One for the check, one for each part of a batch, and one for each update after the first.
    assert RecordedGraph.replays == 1 + 5 * settings.get("gradient_accumulation_steps", 1) + 4
    assert not caplog.text
    assert torch.equal(weights_of(eager), weights_of(replayed))
    assert not torch.equal(weights_of(eager), joined(restricted(way).parameters()))
    assert logged(eager, "loss") == logged(replayed, "loss")


def test_a_run_with_graphs_resumes_exactly(tmp_path, monkeypatch):
    act_out_graphs(monkeypatch)
    settings = {"graph": True, "eval_steps": 2, "dropout": 0.1, "muon": True, "fp16": True}
    unbroken = trained(tmp_path / "a", scorer=scripted(1, 2, 3), **settings)
    with pytest.raises(StopIteration):
        trained(tmp_path / "b", scorer=scripted(1), **settings)
    resumed = trained(tmp_path / "b", scorer=scripted(2, 3), **settings)
    assert torch.equal(weights_of(unbroken), weights_of(resumed))
    scales = [float(run.packed_step.loss_scale.factor) for run in (unbroken, resumed)]
    assert scales[0] == scales[1] != 2**16


def test_a_run_that_was_not_packed_or_fused_resumes_packed(tmp_path):
    settings = {"eval_steps": 2, "optim": "adamw_torch"}
    with pytest.raises(StopIteration):
        trained(tmp_path, scorer=scripted(1), packing=False, **settings)
    resumed = trained(tmp_path, scorer=scripted(2, 3), **settings)
    assert (resumed.scores, bool(resumed.packed_step)) == ({2: 1, 4: 2, 5: 3}, True)


@pytest.mark.parametrize("name", MAKERS)
def test_each_family_passes_the_check_in_bf16_and_is_replayed(
    name, checkpoint, tmp_path, monkeypatch, caplog
):
    act_out_graphs(monkeypatch)
    model, processor = load_model(checkpoint(name))
    blocks = blocks_for(processor)
    caplog.clear()
    trained(tmp_path, graph=True, model=model, blocks=blocks, max_steps=2, bf16=True)
    assert (RecordedGraph.replays, caplog.text) == (4, "")


class DeafGraph(RecordedGraph):
    def replay(self):
        del self._kernels[:1]
        super().replay()


class RefusedGraph(RecordedGraph):
    def __torch_dispatch__(self, operation, *others):
        if self.refused in str(operation):
            raise torch.OutOfMemoryError("CUDA out of memory\nand more")
        return super().__torch_dispatch__(operation, *others)


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        (None, "differs by"),
        ("no operation", "it leaves 0.2 GiB of memory"),
        ("cummax", "capturing failed: CUDA out of memory"),
        ("adamw", "capturing failed: CUDA out of memory"),
    ],
)
def test_a_graph_that_is_wrong_or_fails_is_named_and_not_used(
    tmp_path, monkeypatch, caplog, refused, message
):
    expected = weights_of(trained(tmp_path / "a", dropout=0.1))
    monkeypatch.setattr(RefusedGraph, "refused", refused, raising=False)
    act_out_graphs(
        monkeypatch, RefusedGraph if refused else DeafGraph, 2**28 if "leaves" in message else 2**40
    )
    assert torch.equal(weights_of(trained(tmp_path / "b", graph=True, dropout=0.1)), expected)
    [warning] = caplog.messages
    assert "without a CUDA graph" in warning
    assert message in warning


@pytest.mark.parametrize("fault", ["mask", "gradient", "nan", "error"])
def test_a_wrong_kernel_is_named_and_the_models_own_pass_trains(
    tmp_path, monkeypatch, caplog, fault
):
    expected = weights_of(trained(tmp_path / "a", packing=False, neftune_noise_alpha=0.0))

    def faulty(query, key, value, mask, *others):
        if fault == "error":
            raise RuntimeError("no kernel is available")
        if fault != "mask":
            query.register_hook(lambda gradient: gradient * (torch.nan if fault == "nan" else 1.2))
        return kernels.attention(query, key, value, None if fault == "mask" else mask, *others)

    caplog.clear()
    monkeypatch.setattr("hf_lowmt.models.forward.stack.attention", faulty)
    trainer = trained(tmp_path / "b")
    assert "training without packing" in caplog.messages[0]
    assert trainer.packed_step is None
    assert torch.equal(weights_of(trainer), expected)


def test_in_fp16_a_step_that_overflows_changes_no_weight(tmp_path):
    seen = []

    class Overflow(TrainerCallback):
        def on_step_end(self, args, state, control, model, **_):
            seen.append(joined(model.parameters()))
            factor = trainer.packed_step.loss_scale.factor
            scales.append(float(factor))
            factor.fill_(2.0**40 if state.global_step == 2 else 2.0**10)

    scales, trainer = [], make_trainer(tmp_path, **SETTINGS, packing=True, fp16=True, muon=True)
    trainer.add_callback(Overflow())
    trainer.fit()
    assert [torch.equal(seen[step], seen[step + 1]) for step in range(3)] == [False, True, False]
    assert scales[2] == 2**39
    assert 2**10 < scales[3] < 2**10 + 1
    assert weights_of(trainer).isfinite().all()


def test_in_fp16_a_gradient_that_always_overflows_stops_the_run(tmp_path):
    class Overflow(TrainerCallback):
        def on_train_begin(self, *_, model, **__):
            model.lm_head.weight.register_hook(lambda gradient: gradient + torch.inf)

    with pytest.raises(InputError, match=r"gradient is not finite at step 17.*fp16 to false"):
        trained(tmp_path, callback=Overflow(), fp16=True, max_steps=99)


@pytest.mark.parametrize("name", ["marian", "nllb", "indictrans2", "mt5"])
@pytest.mark.parametrize("lora", [False, True])
def test_on_another_device_it_has_one_shape_and_reads_nothing_back(name, lora, checkpoint):
    """Tensors on the meta device have no values, and do not mix with those left on the CPU."""
    model, _ = load_model(checkpoint(name))
    if lora:
        add_adapter(model, NEW_ROWS, {"target_modules": "all-linear"})
    device, shape = torch.device("meta"), Shape(2, 48, 32)
    args = SimpleNamespace(device=device, precision="fp32", fp16=False, dataloader_pin_memory=False)
    step, runs = PackedStep(FastLoss(model.to(device).train(), 0.1), args, shape), []
    for rows in ([], [[([5, 6], [7])]], [[([5] * 40, [7] * 3), ([~6], [8] * 29)], [([9], [9])]]):
        with Operations() as operations:
            step.backward(Batch.of(rows, shape), 7)
        runs.append(operations)
    assert runs[1].seen == runs[2].seen
    assert runs[2].waits == 1  # The batch, on its way to the device.
    assert len(runs[2].seen) > 200


def test_workers_end_with_the_run(tmp_path):
    before = set(psutil.Process(os.getpid()).children())
    trained(tmp_path, dataloader_num_workers=2)
    assert set(psutil.Process(os.getpid()).children()) <= before
