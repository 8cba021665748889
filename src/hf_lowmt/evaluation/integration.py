"""The metrics in users' own code: in their Trainer, and through `evaluate`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.metrics import distinct_metrics, parse_metric, score


def evaluate_module() -> str:
    """For `evaluate.load(evaluate_module(), METRIC)`, which then needs no network."""
    return str(Path(__file__).with_name("lowmt_metric.py"))


def compute_metrics_for(
    tokenizer: Any,
    target: str,
    metrics: Sequence[str] = ("bleu", "chrf"),
    *,
    references: Sequence[str | Sequence[str]] | None = None,
    sources: Sequence[str] | None = None,
) -> Callable[[Any], dict[str, float]]:
    """A `compute_metrics` for a `Seq2SeqTrainer` that has `predict_with_generate=True`.

    Without `references` it decodes the labels, which lack whatever the tokenizer cut or lost.
    """
    chosen = distinct_metrics([metrics] if isinstance(metrics, str) else metrics)

    def decoded(ids: Any) -> list[str]:
        ids = np.asarray(ids[0] if isinstance(ids, tuple) else ids)
        if ids.ndim != 2:
            raise InputError("these predictions are not tokens; set predict_with_generate=True")
        # The Trainer pads predictions with -100, as well as labels.
        rows = [row[row >= 0].tolist() for row in ids]
        return [text.strip() for text in tokenizer.batch_decode(rows, skip_special_tokens=True)]

    def compute_metrics(prediction: Any) -> dict[str, float]:
        written = decoded(prediction[0])
        expected = decoded(prediction[1]) if references is None else references
        return {
            parse_metric(name)[0]: score(name, written, expected, target, sources).value
            for name in chosen
        }

    return compute_metrics
