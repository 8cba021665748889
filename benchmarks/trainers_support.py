"""What the training benchmarks share: one task, and our trainer and the stock one set up for it."""

import argparse
import json
import os
import platform
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import torch
from datasets import Dataset, disable_progress_bars
from transformers import (
    DataCollatorForSeq2Seq,
    PrinterCallback,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    TrainerCallback,
)
from transformers.models.m2m_100.modeling_m2m_100 import shift_tokens_right

from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.models.families.preset import PresetFamily
from hf_lowmt.models.hardware import best_device, best_precision
from hf_lowmt.models.presets import PRESETS, Preset
from hf_lowmt.models.record import Record
from hf_lowmt.models.scratch import build_model
from hf_lowmt.models.tokens.auto import load_tokenizer
from hf_lowmt.models.vocabulary import learn_vocabulary, save_vocabulary
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.batches import TokenBatches, too_long_rows
from hf_lowmt.training.mixture import Ingredient, Mixture
from hf_lowmt.training.trainer import TranslationTrainer

disable_progress_bars()
_SCRATCH = tempfile.TemporaryDirectory()
_NEVER = 10**9
_TURN, _TURN_SECONDS = {}, 1
WARM_UP_STEPS = 10


class Pace(NamedTuple):
    """Each for one target token."""

    seconds: float
    seconds_preparing: float
    source_tokens: float


def new_folder():
    return Path(tempfile.mkdtemp(dir=_SCRATCH.name))


def parser_for(description, direction):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="a folder of files SPLIT.CODE.gz")
    parser.add_argument("--direction", nargs=2, default=direction, metavar="CODE")
    parser.add_argument("--json", action="store_true")
    return parser


def read_split(options, split):
    return {
        code: list(file_lines(options.data / f"{split}.{code}.gz")) for code in options.direction
    }


@dataclass
class Task:
    """A preset, its vocabulary, and the training pairs that fit it."""

    preset: Preset
    family: PresetFamily
    ingredient: Ingredient

    @classmethod
    def of(cls, preset_name, columns, transforms=()):
        preset, folder, direction = PRESETS[preset_name], new_folder(), tuple(columns)
        ingredient = Ingredient(Dataset.from_dict(columns), direction, 1, transforms)
        sources, targets = ingredient.noised(range(len(ingredient.corpus)), epoch=0)
        vocabulary = learn_vocabulary(sources + targets, preset.vocab_size)
        save_vocabulary(vocabulary, preset.max_length, folder)
        family = PresetFamily(folder, Record("preset", (direction,)))
        fitting = ingredient.without(too_long_rows(ingredient, family, preset.max_length))
        return cls(preset, family, fitting)

    def model(self, seed):
        model = build_model(self.preset, load_tokenizer(self.family.folder), seed)
        self.family.stamp(model, self.preset.max_length)
        return model

    def encoded(self):
        ingredient = self.ingredient
        sides = ingredient.sides(ingredient.corpus[:])
        return self.family.encode_pairs(*sides, ingredient.direction)


def our_trainer(task, seed=1, **settings):
    settings = task.preset.training | {"save_steps": _NEVER, "disable_tqdm": True} | settings
    args = TranslationArguments(str(new_folder()), seed=seed, **settings)
    batches = TimedBatches(Mixture([task.ingredient], seed), task.family, args.batch_tokens)
    return TranslationTrainer(task.model(seed), args, batches)


def stock_trainer(task, batch_size, seed=1, **settings):
    """`Seq2SeqTrainer` with our model, optimizer settings, label smoothing and precision."""
    model, device = task.model(seed), best_device()
    # Its default, SDPA, is much slower on a CPU.
    model.set_attn_implementation("eager" if device.type == "cpu" else "sdpa")
    sources, targets = task.encoded()
    # Grouping by the source alone, as it would by default, leaves more padding.
    lengths = [max(len(a), len(b)) for a, b in zip(sources, targets, strict=True)]
    pairs = Dataset.from_dict({"input_ids": sources, "labels": targets, "length": lengths})
    schedule = {key: it for key, it in task.preset.training.items() if key != "batch_tokens"}
    precision = best_precision(device)
    args = Seq2SeqTrainingArguments(
        str(new_folder()),
        per_device_train_batch_size=batch_size,
        train_sampling_strategy="group_by_length",
        remove_unused_columns=False,
        label_smoothing_factor=TranslationArguments.label_smoothing_factor,
        adam_beta2=TranslationArguments.adam_beta2,
        bf16=precision == "bf16",
        fp16=precision == "fp16",
        use_cpu=device.type == "cpu",
        save_strategy="no",
        disable_tqdm=True,
        seed=seed,
        **schedule | settings,
    )
    collator = CountingCollator(load_tokenizer(task.family.folder), model.config)
    trainer = Seq2SeqTrainer(model, args, collator, pairs)
    trainer.remove_callback(PrinterCallback)
    return trainer


class CountingCollator:
    """The stock collator does not make M2M100's decoder inputs, which label smoothing needs."""

    def __init__(self, tokenizer, config):
        self.pad = DataCollatorForSeq2Seq(tokenizer)
        self.ids = config.pad_token_id, config.decoder_start_token_id
        self.target_tokens = []

    def __call__(self, rows):
        self.target_tokens.append(sum(len(row["labels"]) for row in rows))
        batch = self.pad([{key: row[key] for key in ("input_ids", "labels")} for row in rows])
        batch["decoder_input_ids"] = shift_tokens_right(batch["labels"], *self.ids)
        return batch


class Stopwatch:
    """The process's time on a CPU, which other work disturbs less; the clock's on a GPU."""

    def __init__(self):
        self._start = _now()
        self._paused_at = None

    @property
    def seconds(self):
        return (self._paused_at or _now()) - self._start

    @contextmanager
    def paused(self):
        self._paused_at = _now()
        yield
        self._start += _now() - self._paused_at
        self._paused_at = None


def _now():
    if best_device().type == "cpu":
        return time.process_time()
    torch.accelerator.synchronize()
    return time.perf_counter()


class TimedBatches(TokenBatches):
    """Counts the time of noising, tokenising and sorting, which comes a block at a time."""

    seconds = 0
    target_tokens = 0

    def _batches_of(self, block):
        watch = Stopwatch()
        batches = super()._batches_of(block)
        self.seconds += watch.seconds
        self.target_tokens += sum(len(target) for batch in batches for _, target in batch)
        return batches


def train_until(trainer, watch, is_done):
    """Ask `is_done(step)` after each step, with the watch paused."""

    class Ask(TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            with watch.paused():
                control.should_training_stop |= bool(is_done(state.global_step))
                pass_turn()

    trainer.add_callback(Ask())
    trainer.train()


def our_pace(task, seconds, **settings):
    """A block's preparation counts in proportion, since a short run does not use it up."""
    trainer, watch, marks, tokens = our_trainer(task, **settings), Stopwatch(), [], []
    batches = trainer.batches

    def is_done(step):
        marks.append(watch.seconds - batches.seconds)
        tokens.append([sum(map(len, side)) for side in zip(*batches.batch(step - 1), strict=True)])
        return step > WARM_UP_STEPS and marks[-1] - marks[WARM_UP_STEPS - 1] >= seconds

    train_until(trainer, watch, is_done)
    sources, targets = map(sum, zip(*tokens[WARM_UP_STEPS:], strict=True))
    preparing = batches.seconds / batches.target_tokens
    stepping = (marks[-1] - marks[WARM_UP_STEPS - 1]) / targets
    return Pace(stepping + preparing, preparing, sources / targets)


def in_turns(jobs):
    """Run each job in a process of its own, and return the results under the same keys.

    One runs at a time, for a second or so, so that all meet the same changes in a machine's speed.
    """
    context = get_context("fork" if best_device().type == "cpu" else "spawn")
    with ProcessPoolExecutor(len(jobs), context, _join, [context.Lock()]) as pool:
        futures = {name: pool.submit(_take_turns, job) for name, job in jobs.items()}
        return {name: future.result() for name, future in futures.items()}


def _join(lock):
    _TURN["lock"] = lock


def _take_turns(job):
    with _TURN["lock"]:
        _TURN["since"] = time.monotonic()
        return job()


def pass_turn():
    if time.monotonic() - _TURN["since"] > _TURN_SECONDS:
        _TURN["lock"].release()
        time.sleep(0.01)
        _TURN["lock"].acquire()
        _TURN["since"] = time.monotonic()


def report(options, rows, **more):
    """Print the rows as a table, or everything as JSON."""
    if options.json:
        print(json.dumps({"machine": _machine(), "rows": rows, **more}, indent=1))
        return
    table = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print("  ".join(map(str.ljust, cells, widths)).rstrip())


def _machine():
    device = best_device()
    return {
        "device": device.type,
        "processor": torch.cpu.get_capabilities().get("cpu_name") or platform.machine(),
        "cores": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None,
        "threads": torch.get_num_threads(),
        "precision": best_precision(device),
        **{package: version(package) for package in ("torch", "transformers")},
    }
