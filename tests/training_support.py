"""A very small real model and trainer. As a script, it saves the gradient of one step."""

import dataclasses
import gc
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import torch
from datasets import Dataset
from torch.optim.optimizer import register_optimizer_step_pre_hook
from transformers import M2M100ForConditionalGeneration, TrainerCallback

from hf_lowmt import RandomNoise
from hf_lowmt.models.families.preset import PresetProcessor, preset_config
from hf_lowmt.models.folder import Record
from hf_lowmt.models.hardware import seeded
from hf_lowmt.models.presets import PRESETS
from hf_lowmt.models.tokens.auto import load_tokenizer
from hf_lowmt.models.vocabulary import learn_vocabulary, save_vocabulary
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.blocks import Blocks
from hf_lowmt.training.mixture import Mixture, WeightedDataset
from hf_lowmt.training.processes import process_rank
from hf_lowmt.training.trainer import TranslationTrainer

from support import sample

# Trainer collects garbage at each start, which would go through all that has been imported.
gc.freeze()

DIRECTION = ("spa_Latn", "eng_Latn")
PAIRS = {code: sample(f"train.{code}")[:40] for code in DIRECTION}


_SCRATCH = tempfile.TemporaryDirectory()


def vocabulary_folder(lines, size=200):
    folder = Path(tempfile.mkdtemp(dir=_SCRATCH.name))
    save_vocabulary(learn_vocabulary(lines, size), 64, folder)
    return folder


def tokenizer_of(lines, size=200):
    return load_tokenizer(vocabulary_folder(lines, size))


@cache
def make_processor():
    return PresetProcessor(vocabulary_folder([*PAIRS["spa_Latn"], *PAIRS["eng_Latn"]]), Record())


@cache
def make_tokenizer():
    return load_tokenizer(make_processor().folder)


def build_model(preset, tokenizer, seed):
    with seeded(seed):
        return M2M100ForConditionalGeneration(preset_config(preset, tokenizer))


def make_model(layers=1, dropout=0.0, width=16):
    preset = dataclasses.replace(
        PRESETS["tiny"],
        width=width,
        feed_forward=32,
        encoder_layers=layers,
        decoder_layers=layers,
        dropout=dropout,
    )
    return build_model(preset, make_tokenizer(), seed=0)


def blocks_of(lengths, budget, max_length=41):
    """Of pairs with so many words a side, each of which is one token."""
    corpus = Dataset.from_dict(
        {code: ["a " * pair[side] for pair in lengths] for side, code in enumerate(DIRECTION)}
    )
    mixture = Mixture([WeightedDataset(corpus, DIRECTION, 1)], seed=0)
    return Blocks(mixture, make_processor(), budget, max_length)


def make_blocks(budget=250, noise=None, packed=False):
    noised = WeightedDataset(
        Dataset.from_dict(PAIRS), DIRECTION, 1, [RandomNoise("aeo", column="spa_Latn")]
    )
    blocks = Blocks(Mixture([noised], seed=0), make_processor(), budget, 64, noise)
    if packed:
        blocks.packing = blocks.suitable_packing()
    return blocks


def blocks_for(processor, budget=128):
    """The sample, in a checkpoint's own tokens."""
    direction = ("eng_Latn", "fra_Latn") if processor.name == "generic" else DIRECTION
    corpus = Dataset.from_dict(dict(zip(direction, PAIRS.values(), strict=True)))
    return Blocks(Mixture([WeightedDataset(corpus, direction, 1)], seed=0), processor, budget, 64)


def make_trainer(folder, scorer=None, dropout=0.0, model=None, blocks=None, **settings):
    settings = {"bf16": False, "learning_rate": 0.01, "disable_tqdm": True} | settings
    return TranslationTrainer(
        model or make_model(dropout=dropout),
        TranslationArguments(str(folder), **settings),
        blocks or make_blocks(),
        scorer,
    )


def gradient_of_first_step(folder, **settings):
    """As the optimizer gets it."""
    trainer, gradients = make_trainer(folder, max_steps=1, max_grad_norm=0, **settings), []

    def record(*_):
        if all(weight.grad is not None for weight in trainer.model.parameters()):
            gradients.append(joined(weight.grad for weight in trainer.model.parameters()))

    with register_optimizer_step_pre_hook(record):
        trainer.fit()
    assert bool(trainer.packed_step) == settings.get("packing", False)
    return gradients[0], trainer.args


def scripted(*scores):
    """A scorer that gives these, and then raises StopIteration."""
    remaining = iter(scores)
    return lambda model: next(remaining)


def joined(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def relative_error(given, expected):
    return ((given - expected).norm() / expected.norm()).item()


def slow_validation(folder):
    """The first process validates for longer than the timeout, and then stalls in a step."""

    class Stall(TrainerCallback):
        def on_step_begin(self, args, state, control, **_):
            time.sleep(4 * (state.global_step == 1 and args.process_index == 0))

    settings = {"max_steps": 4, "eval_steps": 1, "ddp_timeout": 2, "packing": True}
    scores = iter([4, 0, 0, 0])
    trainer = make_trainer(folder, lambda model: time.sleep(next(scores)) or 0, **settings)
    trainer.add_callback(Stall())
    try:
        trainer.fit()
    except RuntimeError as error:
        (folder / f"rank{trainer.args.process_index}.txt").write_text(
            f"{[*trainer.scores]} {error}"
        )


if __name__ == "__main__":
    process_rank()  # As in a run, the process group is there before the settings are.
    for parts, packing in [(1, False), (2, False), (20, False), (1, True), (2, True)]:
        out = Path(sys.argv[1], f"packing={packing}", str(parts))
        gradient, args = gradient_of_first_step(
            out, gradient_accumulation_steps=parts, packing=packing
        )
        torch.save((gradient, args.world_size), out / f"rank{args.process_index}.pt")
    slow_validation(Path(sys.argv[1], "slow"))
