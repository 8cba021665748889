"""From sums of sentence statistics to scores, for thousands of resampled test sets at once.

Each formula takes a row of totals for each test set. Tests hold them equal to sacrebleu's.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_BETA = 2


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(np.shape(above)), where=below > 0)


def _bleu(totals: Floats) -> Floats:
    """Columns: the two lengths, then matches and counts of 1- to 4-grams."""
    written, expected, matches, counts = *totals.T[:2], totals[:, 2:6], totals[:, 6:]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=1))
    brevity = np.exp(np.minimum(1 - _ratio(expected, written), 0))
    scores: Floats = 100 * brevity * _ratio(smoothed, counts).prod(1) ** 0.25 * matches.any(1)
    return scores


def _chrf(totals: Floats) -> Floats:
    """Columns, for each order: n-grams of the translation, of the reference, and of both."""
    written, expected, matches = (totals[:, at::3] for at in range(3))
    is_used = (written > 0) & (expected > 0)
    precision, recall = (
        _ratio((_ratio(matches, side) * is_used).sum(1), is_used.sum(1))
        for side in (written, expected)
    )
    return 100 * _ratio((1 + _BETA**2) * precision * recall, _BETA**2 * precision + recall)


def _edit_rate(totals: Floats) -> Floats:
    edits, length = totals.T
    return 100 * np.where(length > 0, _ratio(edits, length), edits > 0)


def _mean(totals: Floats) -> Floats:
    return _ratio(totals[:, 0], totals[:, 1])


FORMULAS: dict[str, Callable[[Floats], Floats]] = {
    "bleu": _bleu,
    "chrf": _chrf,
    "chrf++": _chrf,
    "ter": _edit_rate,
    **dict.fromkeys(["ribes", "meteor", "f-measure", "comet", "bleurt"], _mean),
}
LABELS = {name: name.upper() for name in FORMULAS} | {
    "chrf": "chrF",
    "chrf++": "chrF++",
    "f-measure": "F-measure",
}
LOWER_IS_BETTER = {"ter"}
LEARNED = {"comet", "bleurt"}


def decimals_of(metric: str) -> int:
    """Learned metrics keep their packages' scale of about 0 to 1; the others go to 100."""
    return 3 if metric in LEARNED else 1


def number(value: float, metric: str, sign: str = "") -> str:
    return f"{value:{sign}.{decimals_of(metric)}f}"
