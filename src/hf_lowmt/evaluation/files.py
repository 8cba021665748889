"""Scoring files of translations."""

from collections.abc import Sequence
from pathlib import Path

from hf_lowmt.corpus.texts import aligned_lines
from hf_lowmt.errors import InputError, unknown
from hf_lowmt.evaluation.comparison import Scored, compare
from hf_lowmt.evaluation.metrics import Scoring, distinct_metrics
from hf_lowmt.evaluation.names import split_name
from hf_lowmt.evaluation.results import Cell


def score_files(
    hypotheses: Sequence[str],
    references: Sequence[Path],
    metrics: Sequence[str],
    *,
    source: Path | None,
    target: str | None,
    baseline: str | None,
    encoding: str,
) -> list[Cell]:
    """Each of `hypotheses` is `FILE` or `NAME=FILE`. The first is the default baseline."""
    systems: dict[str, Path] = {}
    for argument in hypotheses:
        name, file = split_name(argument)
        name = name or argument
        while name in systems:
            name += " again"
        systems[name] = file
    if baseline is not None and baseline not in systems:
        raise InputError(f"--baseline: {unknown('system', baseline, systems)}")
    paths = [*systems.values(), *references, *filter(None, [source])]
    rows = list(aligned_lines(paths, encoding))
    expected = [row[len(systems) : len(systems) + len(references)] for row in rows]
    scored = []
    for metric in distinct_metrics(metrics):
        scoring = Scoring(metric, expected, target, [row[-1] for row in rows] if source else None)
        for at, name in enumerate(systems):
            statistics = scoring.statistics(row[at] for row in rows)
            value = scoring.score_of(statistics)
            scored.append(Scored(name, "", scoring.name, value, scoring.signature, statistics))
    return compare(scored, baseline)
