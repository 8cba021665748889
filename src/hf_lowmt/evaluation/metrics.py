"""Corpus scores through sacrebleu, each with the signature that reproduces it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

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


def score(metric: str, hypotheses: Sequence[str], references: Sequence[str], target: str) -> Score:
    """Score translations into `target` against one reference each."""
    if metric not in METRICS:
        raise InputError(unknown("metric", metric, METRICS))
    if len(hypotheses) != len(references) or not references:
        raise InputError(
            f"{len(hypotheses)} translations for {len(references)} references; give one each"
        )
    scorer = METRICS[metric](target)
    value = scorer.corpus_score(list(hypotheses), [list(references)]).score
    return Score(value, str(scorer.get_signature()))
