"""Corpus scores through sacrebleu, each with the signature that reproduces it."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.text.languages import script_of

# BLEU's default tokeniser needs spaces between words.
_BLEU_TOKENISERS = {
    **dict.fromkeys(["Hans", "Hant"], "zh"),
    **dict.fromkeys(["Jpan", "Khmr", "Laoo", "Mymr", "Thai", "Tibt"], "char"),
}

METRICS: dict[str, Callable[[str], Metric]] = {
    "bleu": lambda target: BLEU(tokenize=_BLEU_TOKENISERS.get(script_of(target), "13a")),
    "chrf": lambda target: CHRF(),
}


class Score(NamedTuple):
    value: float
    signature: str


def score(
    metric: str, hypotheses: Sequence[str], references: Sequence[str | Sequence[str]], target: str
) -> Score:
    """Score translations into `target`. Each has one reference, or several, some maybe blank."""
    if metric not in METRICS:
        raise InputError(unknown("metric", metric, METRICS))
    if len(hypotheses) != len(references) or not references:
        raise InputError(
            f"{len(hypotheses)} translations for {len(references)} references; give one each"
        )
    rows = ([it] if isinstance(it, str) else it for it in references)
    first, *others = zip_longest(*rows)
    # To sacrebleu an empty string is a reference, whose length BLEU would take for the nearest.
    streams: list[Any] = [first, *([it or None for it in stream] for stream in others)]
    scorer = METRICS[metric](target)
    value = scorer.corpus_score(list(hypotheses), streams).score
    return Score(value, str(scorer.get_signature()))
