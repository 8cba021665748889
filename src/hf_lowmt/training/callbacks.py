"""Trainer's callbacks that watch a run: its progress bar, and a loss that is not finite."""

import math
import sys
from typing import Any, Never

import torch
from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from hf_lowmt.errors import InputError
from hf_lowmt.training.arguments import TranslationArguments

# Several times the highest rate that any preset or family trains with.
_HIGH_LEARNING_RATE = 0.02
# A logged loss is a mean over many steps, which noise alone does not raise so far.
_CLEAR_RISE = 1.25
_SECONDS_BETWEEN_LOG_LINES = 30


class ProgressBar(TrainerCallback):
    """Steps done and time left, with the latest loss and validation score."""

    def __init__(self) -> None:
        self._shown: dict[str, str] = {}
        self._bar: tqdm[Never] = tqdm(disable=True)

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        self._bar = tqdm(
            desc=args.run_name,
            total=state.max_steps,
            initial=state.global_step,
            unit="step",
            smoothing=0,
            dynamic_ncols=True,
            mininterval=0.2 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES,
            maxinterval=2 * _SECONDS_BETWEEN_LOG_LINES,
            disable=bool(args.disable_tqdm) or not state.is_world_process_zero,
        )

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self._bar.update()

    def on_log(self, *_: Any, logs: dict[str, float], **__: Any) -> None:  # type: ignore[override]
        for key, label in {"loss": "loss", "eval_score": "validation"}.items():
            if key in logs:
                self._shown[label] = f"{logs[key]:.2f}"
        self._bar.set_postfix(self._shown, refresh=False)

    def close(self) -> None:
        self._bar.close()


class DivergenceCheck(TrainerCallback):
    """Looks at the loss when it is logged and at the weights before they are validated or saved.

    Only then does the host wait for the device anyway.
    """

    def on_log(
        self, args: Any, state: TrainerState, control: TrainerControl, **others: Any
    ) -> None:
        if not math.isfinite(others["logs"].get("loss", 0)):
            raise divergence("the loss is", args, state)

    def on_step_end(
        self, args: Any, state: TrainerState, control: TrainerControl, **others: Any
    ) -> None:
        if not (control.should_evaluate or control.should_save):
            return
        trained = [weight for weight in others["model"].parameters() if weight.requires_grad]
        if not torch.stack([weight.isfinite().all() for weight in trained]).all():
            raise divergence("some weights are", args, state)


def divergence(subject: str, args: TranslationArguments, state: TrainerState) -> InputError:
    """The error that says `subject` "not finite", and what to try."""
    losses = [log["loss"] for log in state.log_history if math.isfinite(log.get("loss", math.nan))]
    lower_the_rate = "lower training.learning_rate or raise training.warmup_steps"
    if args.learning_rate > _HIGH_LEARNING_RATE:
        advice = f"A learning rate of {args.learning_rate:g} is very high; {lower_the_rate}"
    elif losses and losses[-1] > _CLEAR_RISE * min(losses):
        advice = f"The loss had risen from {min(losses):.2f} to {losses[-1]:.2f}; {lower_the_rate}"
    elif args.fp16:
        advice = "The model probably overflows in fp16; set training.fp16 to false"
    else:
        in_fp32 = ", and try training.bf16: false" if args.bf16 else ""
        advice = (
            "No rise of the loss was seen before, so a faulty kernel or damaged starting weights "
            f"are the likely cause. Check that the starting model translates{in_fp32}"
        )
    return InputError(
        f"{args.run_name}: training diverged: {subject} not finite at step {state.global_step} "
        f"({args.precision} on {args.device.type}). {advice}"
    )
