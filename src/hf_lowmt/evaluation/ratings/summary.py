"""What the ratings say: means, agreement, and where the rows went."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any, Self

import numpy as np
from tabulate import tabulate

from hf_lowmt.evaluation.ratings.agreement import Agreement, agreement_of
from hf_lowmt.evaluation.ratings.key import Key
from hf_lowmt.evaluation.ratings.reading import Sheet
from hf_lowmt.evaluation.ratings.scales import SCALES

_RESAMPLES = 2000


@dataclass(frozen=True)
class Mean:
    system: str
    criterion: str
    mean: float | None
    interval: tuple[float, float] | None
    ratings: int
    sentences: int

    @classmethod
    def of(cls, system: str, criterion: str, sentences: Sequence[Sequence[int]]) -> Self:
        """Each sentence weighs the same, however many rated it, and is resampled whole."""
        means, interval = np.array([fmean(grades) for grades in sentences]), None
        if len(means) > 1:
            random = np.random.default_rng(0)
            draws = (random.integers(len(means), size=len(means)) for _ in range(_RESAMPLES))
            low, high = np.percentile([means[draw].mean() for draw in draws], [2.5, 97.5])
            interval = float(low), float(high)
        mean = fmean(means) if sentences else None
        return cls(system, criterion, mean, interval, sum(map(len, sentences)), len(means))

    def cells(self) -> list[str]:
        name = self.system if self.system.isprintable() else repr(self.system)
        mean = "-" if self.mean is None else f"{self.mean:.2f}"
        interval = "{:.2f} to {:.2f}".format(*self.interval) if self.interval else "-"
        return [name, self.criterion, mean, interval, f"{self.ratings:,}", f"{self.sentences:,}"]


@dataclass(frozen=True)
class Rows:
    rater: str
    file: str
    read: int
    rated: int
    dropped: dict[str, int]
    missing: int

    @classmethod
    def of(cls, sheet: Sheet) -> Self:
        rated, dropped = len(sheet.grades), dict(sorted(sheet.dropped.items()))
        read = rated + sheet.dropped.total()
        return cls(sheet.rater, str(sheet.file), read, rated, dropped, sheet.missing)

    def __str__(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.dropped.items())
        missing = f"; {self.missing:,} exported rows are missing" if self.missing else ""
        return (
            f"{self.rater} ({self.file}): {self.read:,} rows read, {self.rated:,} rated, "
            f"dropped: {reasons or 'none'}{missing}"
        )


@dataclass(frozen=True)
class Summary:
    scale: str
    means: list[Mean]
    agreement: list[Agreement]
    sheets: list[Rows]
    raters_without_sheet: list[str]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        headings = ["system", "criterion", "mean", "95% interval", "ratings", "sentences"]
        table = tabulate([mean.cells() for mean in self.means], headings, disable_numparse=True)
        absent = (f"{rater}: no sheet" for rater in self.raters_without_sheet)
        return "\n".join(map(str, [table, "", *self.agreement, "", *self.sheets, *absent]))


def summarize(key: Key, sheets: Sequence[Sheet]) -> Summary:
    means, agreement = [], []
    for criterion in (criterion.name for criterion in SCALES[key.scale]):
        grades, raters = defaultdict[int, list[int]](list), set()
        for sheet in sheets:
            for at, given in sheet.grades.items():
                if criterion in given:
                    grades[at].append(given[criterion])
                    raters.add(sheet.rater)
        # In the key's order, so that the order of the rows moves no interval.
        rated = [(key.items[at], grades[at]) for at in sorted(grades)]
        for system in key.systems:
            own = [its for item, its in rated if system in item.systems]
            means.append(Mean.of(system, criterion, own))
        agreement.append(agreement_of(criterion, (its for _, its in rated), len(raters)))
    absent = [rater for rater in key.sheets if all(sheet.rater != rater for sheet in sheets)]
    return Summary(key.scale, means, agreement, [Rows.of(sheet) for sheet in sheets], absent)
