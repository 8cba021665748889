"""Confidence intervals by the bootstrap, and paired tests by approximate randomisation."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from hf_lowmt.evaluation.formulas import FORMULAS, LOWER_IS_BETTER, Floats
from hf_lowmt.evaluation.results import Cell

RESAMPLES, SHUFFLES, ALPHA = 1_000, 10_000, 0.05
ZERO_SHOT_MEAN = "zero-shot mean"
METHOD = (
    f"Brackets hold the 95% interval over {RESAMPLES:,} resamplings of the test's sentences, and ± "
    "the standard deviation between seeds. ▲ is clearly better than the baseline and ▼ clearly "
    f"worse: p < {ALPHA} in {SHUFFLES:,} paired shuffles, with Holm's correction, for all seeds."
)

_CELLS_AT_A_TIME = 2_000_000
# Rounding must not make a tie look like a difference.
_TIE = 1e-9


class Scored(NamedTuple):
    """One model on one test. The seeds of a system have the same `row`."""

    row: str
    test: str
    metric: str
    score: float
    signature: str
    statistics: Floats


class _Evidence(NamedTuple):
    seeds: Floats
    resampled: Floats
    shuffled: Floats
    """Its difference from the baseline: as it is, and then with sentences swapped at random."""
    baseline: str
    signature: str


def compare(
    scored: Iterable[Scored],
    baseline: str | None = None,
    zero_shot: Mapping[str, Collection[str]] = {},
) -> list[Cell]:
    """Where the `baseline` did not take a test, the first row that did stands in for it.

    `zero_shot` names, for each row, the tests from languages that it was not trained on.
    """
    columns: dict[str, dict[str, dict[str, list[Scored]]]] = {}
    for one in scored:
        columns.setdefault(one.metric, {}).setdefault(one.test, {}).setdefault(one.row, []).append(
            one
        )
    cells: list[Cell] = []
    for metric, tests in columns.items():
        evidence = {test: _evidence(metric, rows, baseline) for test, rows in tests.items()}
        for test, rows in [*evidence.items(), *_means(evidence, zero_shot)]:
            cells += _cells(test, metric, rows)
    return cells


def _evidence(
    metric: str, rows: Mapping[str, Sequence[Scored]], baseline: str | None
) -> dict[str, _Evidence]:
    formula = FORMULAS[metric]
    base = baseline if baseline and baseline in rows else next(iter(rows))
    pooled = {row: np.mean([seed.statistics for seed in seeds], 0) for row, seeds in rows.items()}
    resampled = iter(
        _sums([seed.statistics for seeds in rows.values() for seed in seeds], "resample")
    )
    swapped = _sums([pool - pooled[base] for pool in pooled.values()], "shuffle")
    return {
        row: _Evidence(
            np.array([seed.score for seed in seeds]),
            np.mean([formula(next(resampled)) for _ in seeds], 0),
            np.subtract(
                formula(_counts(pooled[row].sum(0) - moved)),
                formula(_counts(pooled[base].sum(0) + moved)),
            ),
            base,
            seeds[0].signature,
        )
        for (row, seeds), moved in zip(rows.items(), swapped, strict=True)
    }


def _counts(totals: Floats) -> Floats:
    """A count that should be 0 must be so exactly: BLEU smooths it."""
    return np.where(np.abs(totals) < _TIE, 0, totals)


def _sums(tables: Sequence[Floats], kind: Literal["resample", "shuffle"]) -> list[Floats]:
    """Each table's rows, summed under the same random weights. The first shuffle takes none."""
    size, joined, generator = len(tables[0]), np.hstack(tables), np.random.default_rng(0)
    trials, step = RESAMPLES if kind == "resample" else SHUFFLES, max(_CELLS_AT_A_TIME // size, 1)
    sums = [np.zeros((int(kind == "shuffle"), joined.shape[1]))]
    for start in range(0, trials, step):
        shape = min(step, trials - start), size
        if kind == "resample":
            drawn = generator.integers(size, size=shape) + size * np.arange(shape[0])[:, None]
            weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(shape)
        else:
            weights = generator.integers(2, size=shape, dtype=np.int8)
        sums.append(weights @ joined)
    return np.hsplit(np.vstack(sums), len(tables))


def _means(
    evidence: Mapping[str, Mapping[str, _Evidence]], zero_shot: Mapping[str, Collection[str]]
) -> Iterator[tuple[str, dict[str, _Evidence]]]:
    groups: dict[tuple[str, ...], list[str]] = {}
    for row, unseen in zero_shot.items():
        taken = tuple(test for test, rows in evidence.items() if test in unseen and row in rows)
        groups.setdefault(taken, []).append(row)
    for tests, rows in groups.items():
        found = {row: [evidence[test][row] for test in tests] for row in rows}
        bases = {one.baseline for one in found[rows[0]]}
        if len(tests) > 1 and len(bases) == 1:
            base = bases.pop()
            found.setdefault(base, [evidence[test][base] for test in tests])
            means = {row: _mean_of(parts) for row, parts in found.items()}
            yield f"{ZERO_SHOT_MEAN} ({', '.join(tests)})", means


def _mean_of(parts: Sequence[_Evidence]) -> _Evidence:
    fewest = min(len(part.seeds) for part in parts)
    return parts[0]._replace(
        seeds=np.mean([part.seeds[:fewest] for part in parts], 0),
        resampled=np.mean([part.resampled for part in parts], 0),
        shuffled=np.mean([part.shuffled for part in parts], 0),
    )


def _cells(test: str, metric: str, rows: Mapping[str, _Evidence]) -> Iterator[Cell]:
    sign = -1 if metric in LOWER_IS_BETTER else 1
    chances = {
        row: float(np.mean(np.abs(pool.shuffled) >= abs(pool.shuffled[0]) - _TIE))
        for row, pool in rows.items()
        if row != pool.baseline
    }
    adjusted = _holm(chances)
    for row, pool in rows.items():
        base, p = rows[pool.baseline], adjusted.get(row)
        gains = sign * np.subtract.outer(pool.seeds, base.seeds)
        verdict: Literal["baseline", "better", "worse", "unclear"] = "baseline"
        if p is not None:
            is_clear = p < ALPHA and (gains.min() > 0 or gains.max() < 0)
            verdict = "unclear" if not is_clear else "better" if gains.min() > 0 else "worse"
        low, high = np.quantile(pool.resampled, [ALPHA / 2, 1 - ALPHA / 2]).tolist()
        yield Cell(
            system=row,
            test=test,
            metric=metric,
            score=fmean(pool.seeds),
            signature=pool.signature,
            low=low,
            high=high,
            seeds=pool.seeds.tolist(),
            baseline=pool.baseline,
            difference=fmean(pool.seeds) - fmean(base.seeds),
            p=p,
            verdict=verdict,
        )


def _holm(chances: Mapping[str, float]) -> dict[str, float]:
    """Of twenty useless methods, one would otherwise be expected to look good."""
    adjusted, highest = {}, 0.0
    for rank, row in enumerate(sorted(chances, key=chances.__getitem__)):
        adjusted[row] = highest = min(max(highest, chances[row] * (len(chances) - rank)), 1.0)
    return adjusted
