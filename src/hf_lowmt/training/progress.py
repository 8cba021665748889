"""The progress bar of a training run."""

import sys
from typing import Any, Never

from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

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
