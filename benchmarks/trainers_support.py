"""What the training benchmarks share: one task, and our trainer and the stock one set up for it."""

import argparse
import math
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from datasets import Dataset, disable_progress_bars
from transformers import (
    DataCollatorForSeq2Seq,
    M2M100ForConditionalGeneration,
    PrinterCallback,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    TrainerCallback,
)
from transformers.models.m2m_100.modeling_m2m_100 import shift_tokens_right

from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.models.families.preset import PresetProcessor, preset_config
from hf_lowmt.models.folder import Record
from hf_lowmt.models.hardware import best_device, best_precision, seeded, without_cudnn_attention
from hf_lowmt.models.presets import FINE_TUNING, PRESETS, Preset
from hf_lowmt.models.tokens.auto import load_tokenizer
from hf_lowmt.models.vocabulary import learn_vocabulary, save_vocabulary
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.blocks import Blocks, too_long_rows
from hf_lowmt.training.mixture import Mixture, WeightedDataset
from hf_lowmt.training.trainer import TranslationTrainer

from timing_support import Stopwatch, has_gpu, pass_turn

disable_progress_bars()
_SCRATCH = tempfile.TemporaryDirectory()
_NEVER = 10**9
WARM_UP_STEPS = 10
# Grouping by length goes from long to short in so many batches, so only whole rounds are timed.
_ROUND_STEPS = 50
# NLLB-600M's sizes. Its 256,206 embeddings are read through a vocabulary of 16,000 tokens.
SHAPES = PRESETS | {
    "nllb-600m": Preset(12, 12, 1_024, 16, 4_096, 16_000, 0.1, training=FINE_TUNING)
}
_EMBEDDINGS = {"nllb-600m": 256_206}


class Pace(NamedTuple):
    """Each for one target token."""

    seconds: float
    seconds_preparing: float
    source_tokens: float


def build_model(preset, tokenizer, seed):
    with seeded(seed):
        return M2M100ForConditionalGeneration(preset_config(preset, tokenizer))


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
    processor: PresetProcessor
    dataset: WeightedDataset
    embeddings: int | None = None

    @classmethod
    def of(cls, preset_name, columns, transforms=()):
        preset, folder, direction = SHAPES[preset_name], new_folder(), tuple(columns)
        dataset = WeightedDataset(Dataset.from_dict(columns), direction, 1, transforms)
        sources, targets = dataset.noised(range(len(dataset.corpus)), epoch=0)
        vocabulary = learn_vocabulary(sources + targets, preset.vocab_size)
        save_vocabulary(vocabulary, preset.max_length, folder)
        processor = PresetProcessor(folder, Record("preset", (direction,)))
        fitting = dataset.without(too_long_rows(dataset, processor, preset.max_length))
        return cls(preset, processor, fitting, _EMBEDDINGS.get(preset_name))

    def model(self, seed):
        with best_device():
            model = build_model(self.preset, load_tokenizer(self.processor.folder), seed)
            if self.embeddings:
                model.resize_token_embeddings(self.embeddings, mean_resizing=False)
        model.generation_config = self.processor.generation_config(
            model.config, self.preset.max_length
        )
        return model

    def blocks(self, budget, seed=1):
        mixture = Mixture([self.dataset], seed)
        return TimedBlocks(mixture, self.processor, budget, self.preset.max_length)

    @cached_property
    def encoded(self):
        dataset = self.dataset
        sides = dataset.sides(dataset.corpus[:])
        return self.processor.encode_pairs(*sides, dataset.direction)


def our_trainer(task, seed=1, **settings):
    settings = task.preset.training | {"save_steps": _NEVER, "disable_tqdm": True} | settings
    args = TranslationArguments(str(new_folder()), seed=seed, **settings)
    return TranslationTrainer(task.model(seed), args, task.blocks(args.batch_tokens, seed))


def stock_trainer(task, batch_size, seed=1, **settings):
    """`Seq2SeqTrainer` with our model, optimizer settings, label smoothing and precision."""
    model, device = task.model(seed), best_device()
    # Its default, SDPA, is much slower on a CPU.
    model.set_attn_implementation("eager" if device.type == "cpu" else "sdpa")
    sources, targets = task.encoded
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
        dataloader_num_workers=4 if has_gpu() else 0,
        dataloader_persistent_workers=has_gpu(),
        logging_nan_inf_filter=False,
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
    collator = Collator(load_tokenizer(task.processor.folder), model.config)
    trainer = CountingTrainer(model, args, collator, pairs)
    trainer.remove_callback(PrinterCallback)
    return trainer


class CountingTrainer(Seq2SeqTrainer):
    target_tokens = 0

    def training_step(self, model, inputs, num_items_in_batch=None):
        self.target_tokens += (inputs["labels"] >= 0).sum()
        return super().training_step(model, inputs, num_items_in_batch)


class Collator:
    """The stock collator does not make M2M100's decoder inputs, which label smoothing needs."""

    def __init__(self, tokenizer, config):
        self.pad = DataCollatorForSeq2Seq(tokenizer)
        self.ids = config.pad_token_id, config.decoder_start_token_id

    def __call__(self, rows):
        batch = self.pad([{key: row[key] for key in ("input_ids", "labels")} for row in rows])
        batch["decoder_input_ids"] = shift_tokens_right(batch["labels"], *self.ids)
        return batch


class TimedBlocks(Blocks):
    """Counts the time of noising, tokenising and batching that is spent in this process."""

    seconds = 0
    target_tokens = 0

    def __getitem__(self, block):
        started = time.process_time()
        batches = super().__getitem__(block)
        self.seconds += time.process_time() - started
        self.target_tokens += sum(batch.target_tokens for batch in batches)
        return batches


def train_until(trainer, is_done):
    """Ask `is_done(step)` after each step.

    The stock trainer is kept off cuDNN's attention too, which would plan anew for each shape.
    """

    class DoneError(Exception):
        pass

    class Ask(TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            if is_done(state.global_step):
                raise DoneError
            pass_turn()

    trainer.add_callback(Ask())
    with suppress(DoneError), without_cudnn_attention:
        trainer.fit() if isinstance(trainer, TranslationTrainer) else trainer.train()


def timed_steps(trainer, seconds, round_steps, counts):
    """The seconds of whole rounds after the warm-up, and how much `counts(step)` grew in them.

    `counts` gives an array. A GPU is waited for only between rounds.
    """
    watch, marks = Stopwatch(), []

    def is_done(step):
        counted = counts(step)
        if step < WARM_UP_STEPS or (step - WARM_UP_STEPS) % round_steps:
            return False
        marks.append(np.array([watch.seconds, *map(float, counted)]))
        return marks[-1][0] - marks[0][0] >= seconds

    train_until(trainer, is_done)
    return (marks[-1] - marks[0]).tolist()


def our_pace(task, seconds, **settings):
    """Without workers a block's preparation counts in proportion, as a short run leaves some."""
    trainer, tokens = our_trainer(task, **settings), [0, 0]

    def counts(step):
        packed = trainer.packed_step
        if trainer.args.packing and not (packed and packed.has_graph == trainer.args.cuda_graph):
            raise SystemExit("the packed step or its graph was given up, as the warning says")
        batch = trainer.batches.batch(step - 1)
        tokens[0] += np.count_nonzero(batch.source_segments)
        tokens[1] += batch.target_tokens
        return [*tokens, trainer.blocks.seconds]

    round_steps = _ROUND_STEPS if has_gpu() else 1
    taken, sources, targets, in_blocks = timed_steps(trainer, seconds, round_steps, counts)
    blocks = trainer.blocks
    preparing = 0 if trainer.args.dataloader_num_workers else blocks.seconds / blocks.target_tokens
    return Pace((taken - in_blocks) / targets + preparing, preparing, sources / targets)


def stock_pace(task, seconds, batch_size):
    trainer = stock_trainer(task, batch_size)
    round_steps = min(_ROUND_STEPS, math.ceil(len(trainer.train_dataset) / batch_size))
    taken, targets = timed_steps(trainer, seconds, round_steps, lambda _: [trainer.target_tokens])
    return Pace(taken / targets, 0, math.nan)
