"""A very small real model and trainer. As a script, it saves the gradient of one step."""

import dataclasses
import gc
import sys
import tempfile
from functools import cache
from pathlib import Path

import torch
from datasets import Dataset
from transformers import TrainerCallback

from hf_lowmt import RandomNoise
from hf_lowmt.models.families.preset import PresetFamily
from hf_lowmt.models.presets import PRESETS
from hf_lowmt.models.record import Record
from hf_lowmt.models.scratch import build_model
from hf_lowmt.models.tokens.auto import load_tokenizer
from hf_lowmt.models.vocabulary import learn_vocabulary, save_vocabulary
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.batches import TokenBatches
from hf_lowmt.training.mixture import Ingredient, Mixture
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
def make_family():
    return PresetFamily(vocabulary_folder([*PAIRS["spa_Latn"], *PAIRS["eng_Latn"]]), Record())


@cache
def make_tokenizer():
    return load_tokenizer(make_family().folder)


def make_model(layers=1, dropout=0.0):
    preset = dataclasses.replace(
        PRESETS["tiny"],
        width=16,
        feed_forward=32,
        encoder_layers=layers,
        decoder_layers=layers,
        dropout=dropout,
    )
    return build_model(preset, make_tokenizer(), seed=0)


def make_batches(budget=250, noise=None):
    noised = Ingredient(
        Dataset.from_dict(PAIRS), DIRECTION, 1, [RandomNoise("aeo", column="spa_Latn")]
    )
    return TokenBatches(Mixture([noised], seed=0), make_family(), budget, noise)


def make_trainer(folder, scorer=None, dropout=0.0, **settings):
    settings = {"bf16": False, "learning_rate": 0.01, "disable_tqdm": True} | settings
    return TranslationTrainer(
        make_model(dropout=dropout),
        TranslationArguments(str(folder), **settings),
        make_batches(),
        scorer,
    )


def gradient_of_first_step(folder, **settings):
    gradients = []

    class Record(TrainerCallback):
        def on_pre_optimizer_step(self, *_, model, **__):
            gradients.append(torch.cat([weight.grad.flatten() for weight in model.parameters()]))

    trainer = make_trainer(folder, max_steps=1, max_grad_norm=0, **settings)
    trainer.add_callback(Record())
    trainer.fit()
    return gradients[0], trainer.args


def relative_error(given, expected):
    return ((given - expected).norm() / expected.norm()).item()


if __name__ == "__main__":
    for parts in (1, 2, 20):
        out = Path(sys.argv[1], str(parts))
        gradient, args = gradient_of_first_step(out, gradient_accumulation_steps=parts)
        torch.save((gradient, args.world_size), out / f"rank{args.process_index}.pt")
