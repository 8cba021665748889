"""The one Trainer subclass."""

import logging
import math
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import broadcast_object_list, send_to_device
from torch.fx.experimental import _config as shape_settings
from torch.utils.data import DataLoader
from transformers import (
    IntervalStrategy,
    PreTrainedModel,
    PrinterCallback,
    ProgressCallback,
    Seq2SeqTrainer,
    TrainerCallback,
)

from hf_lowmt.errors import InputError
from hf_lowmt.models.hardware import is_out_of_memory, keep_freed_memory, without_cudnn_attention
from hf_lowmt.training import checkpoints
from hf_lowmt.training.arguments import TranslationArguments
from hf_lowmt.training.batches import Cursor, MicroBatches, TokenBatches
from hf_lowmt.training.divergence import DivergenceCheck
from hf_lowmt.training.loss import token_loss
from hf_lowmt.training.muon import MuonAdamW, layer_matrices
from hf_lowmt.training.packed_model import PackedModel, can_pack
from hf_lowmt.training.progress import ProgressBar
from hf_lowmt.training.token_noise import zeroing_embeddings
from hf_lowmt.training.workers import end_with_parent

logger = logging.getLogger(__name__)

Scorer = Callable[[PreTrainedModel], float]
"""A model's validation score; higher is better."""


class TranslationTrainer(Seq2SeqTrainer):
    """Trains on token-budget batches, resumes exactly, and ends with the best weights."""

    args: TranslationArguments
    model: PreTrainedModel

    def __init__(
        self,
        model: PreTrainedModel,
        args: TranslationArguments,
        batches: TokenBatches,
        scorer: Scorer | None = None,
        undecayed: Collection[torch.nn.Parameter] = (),
    ) -> None:
        """`undecayed` are tables with rows that must not change, even by weight decay."""
        if args.max_steps < 0:
            args.max_steps = math.ceil(args.num_train_epochs * batches.steps_per_epoch())
        if args.use_cpu:
            keep_freed_memory()
            # On a CPU the fused kernel's backward pass in bf16 takes a third of the step.
            model.set_attn_implementation("eager")
        loss = partial(token_loss, smoothing=args.label_smoothing_factor)
        super().__init__(model=model, args=args, compute_loss_func=loss)
        args.eval_strategy = IntervalStrategy.STEPS if scorer else IntervalStrategy.NO
        if args.torch_compile:
            # Every size varies by itself, which torch would find out one compilation at a time.
            self.accelerator.state.dynamo_plugin.dynamic = True
            shape_settings.use_duck_shape = False
        if args.muon:
            _, settings = self.get_optimizer_cls_and_kwargs(args)
            precision = torch.bfloat16 if args.bf16 else torch.float32
            settings |= {"matrices": layer_matrices(model), "precision": precision}
            self.optimizer_cls_and_kwargs = MuonAdamW, settings
        self.batches = batches
        self.scorer = scorer
        self._undecayed = {name for name, it in model.named_parameters() if it in set(undecayed)}
        self.scores: dict[int, float] = {}
        self._cursor = Cursor()
        # The packed loss takes its gradient before fp16's loss scale could keep it from underflow.
        self._packed = can_pack(model) and not (args.fp16 or args.recomputes)
        self._output = Path(str(args.output_dir))
        self.remove_callback(PrinterCallback)
        self.remove_callback(ProgressCallback)
        self._progress = ProgressBar()
        self.add_callback(self._progress)
        self.add_callback(DivergenceCheck())
        self.add_callback(_AfterSaving(self._seal_checkpoint))

    def fit(self) -> checkpoints.Checkpoint:
        """Train from the last whole checkpoint in `output_dir`, and return the final one."""
        last = checkpoints.latest_checkpoint(self._output)
        self.accelerator.wait_for_everyone()
        if last:
            logger.info("%s: resuming from step %d", self.args.run_name, last.step)
            self.scores = dict(last.scores)
            self.batches.seek(last.cursor)
        if not (last and (last.step >= self.args.max_steps or self._is_out_of_patience())):
            try:
                self.train(resume_from_checkpoint=str(last.folder) if last else None)
            except (RuntimeError, MemoryError) as error:
                if is_out_of_memory(error):
                    raise InputError(self._ways_to_save_memory()) from error
                raise
        final = checkpoints.latest_checkpoint(self._output)
        assert final is not None
        return final

    def train(self, *args: Any, **kwargs: Any) -> Any:
        # Also after an error, whose message would otherwise stand on the bar's line.
        with closing(self._progress), without_cudnn_attention:
            return super().train(*args, **kwargs)

    def load_best(self, final: checkpoints.Checkpoint) -> tuple[list[int], float | None]:
        """Load the best checkpoint or average of the best few; return its steps and its score."""
        if self.scorer is None:
            self._load_average([final.step])
            return [final.step], None
        # Candidates are compared as they will be used: without the autocast of training.
        self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
        best = checkpoints.best_steps(self.scores, self.args.average_best) or [final.step]
        candidates = []
        for count in range(1, len(best) + 1):
            self._load_average(best[:count])
            candidates.append((self.scorer(self.model), count))
        score, count = max(candidates)
        self._load_average(best[:count])
        return sorted(best[:count]), score

    def get_train_dataloader(self) -> DataLoader[dict[str, Any]]:
        args = self.args
        parts = MicroBatches(
            self.batches,
            steps=args.max_steps,
            accumulation=args.gradient_accumulation_steps,
            rank=args.process_index,
            world_size=args.world_size,
            decoder_start=self.model.config.decoder_start_token_id,
            pad=self.model.config.pad_token_id,
            packed=self._packed,
        )
        return DataLoader(
            parts,
            collate_fn=_only_item,
            num_workers=args.dataloader_num_workers,
            prefetch_factor=args.dataloader_prefetch_factor,
            pin_memory=args.dataloader_pin_memory,
            worker_init_fn=end_with_parent,
        )

    def get_batch_samples(
        self, epoch_iterator: Iterator[Any], num_batches: int, device: torch.device
    ) -> tuple[list[Any], int]:
        """The step's tokens come counted, so no process waits for another or for its GPU."""
        parts = list(islice(epoch_iterator, num_batches))
        # The cursor travels with the batch because loader workers read ahead of training.
        self._cursor = parts[0]["cursor"]
        is_pinned = self.args.dataloader_pin_memory
        return send_to_device(parts, device, non_blocking=is_pinned), parts[0]["tokens_of_step"]

    def compute_loss(
        self,
        model: Any,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        del inputs["cursor"], inputs["tokens_of_step"]
        if (layouts := inputs.pop("layouts", None)) and not return_outputs:
            # Gradients are averaged over the processes.
            return model(inputs, *layouts) * (self.args.world_size / num_items_in_batch)
        zeroed, encoder = inputs.pop("zeroed", None), self.model.get_encoder()
        with nullcontext() if zeroed is None else zeroing_embeddings(encoder, zeroed):
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)

    def floating_point_ops(self, inputs: Any) -> int:
        return 0  # Trainer would count the weights anew at each step.

    def evaluate(self, *_: Any, **__: Any) -> dict[str, float]:
        assert self.scorer is not None
        on_first_process = self.scorer(self.model) if self.is_world_process_zero() else None
        [score] = broadcast_object_list([on_first_process])
        self.scores[self.state.global_step] = score
        self.log({"eval_score": score})
        self.control = self.callback_handler.on_evaluate(
            self.args, self.state, self.control, {"eval_score": score}
        )
        self.control.should_save = True
        self.control.should_training_stop |= self._is_out_of_patience()
        return {"eval_score": score}

    def get_decay_parameter_names(self, model: torch.nn.Module) -> list[str]:
        names = super().get_decay_parameter_names(model)
        return [name for name in names if name not in self._undecayed]

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        if self.args.should_save:
            checkpoints.save_trained_weights(self.model, Path(output_dir or self._output))

    def _prepare_inputs(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return inputs  # They are on the device already.

    def _wrap_model(self, model: Any, *args: Any, **kwargs: Any) -> Any:
        if not self._packed:
            return super()._wrap_model(model, *args, **kwargs)
        return self.accelerator.prepare(PackedModel(self.model, self.args.label_smoothing_factor))

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        checkpoints.load_average(self.model, [Path(resume_from_checkpoint)])

    def _ways_to_save_memory(self) -> str:
        args, parts = self.args, self.args.gradient_accumulation_steps
        recompute = "" if args.recomputes else "set training.gradient_checkpointing, "
        return (
            f"out of memory in training. Lower training.batch_tokens (now {args.batch_tokens:,}), "
            f"or keep it and raise training.gradient_accumulation_steps from {parts} to "
            f"{4 * parts}, which gives the same gradient. If that is not enough, {recompute}lower "
            "init.max_length, or train fewer weights with `lora` or `freeze`"
        )

    def _is_out_of_patience(self) -> bool:
        return 0 < self.args.patience <= checkpoints.validations_since_best(self.scores)

    def _seal_checkpoint(self) -> None:
        self.accelerator.wait_for_everyone()
        if self.is_world_process_zero():
            step = self.state.global_step
            folder = checkpoints.folder_of(self._output, step)
            checkpoints.Checkpoint(folder, step, self._cursor, self.scores).seal()
            best = checkpoints.best_steps(self.scores, self.args.average_best)
            checkpoints.keep_only(self._output, [step, *best])
        self.accelerator.wait_for_everyone()

    def _load_average(self, steps: list[int]) -> None:
        folders = [checkpoints.folder_of(self._output, step) for step in steps]
        checkpoints.load_average(self.model, folders)


class _AfterSaving(TrainerCallback):
    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def on_save(self, *_: Any, **__: Any) -> None:
        self._action()


def _only_item(items: list[dict[str, Any]]) -> dict[str, Any]:
    return items[0]
