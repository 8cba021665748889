"""How far raters agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from hf_lowmt.evaluation.ratings.scales import GRADES


@dataclass(frozen=True)
class Agreement:
    criterion: str
    items: int
    """Those with two ratings or more."""
    alpha: float | None = None
    exact: float | None = None
    """The share of equal ones among all pairs of ratings of one item."""
    note: str | None = None

    def __str__(self) -> str:
        if self.exact is None:
            return f"Agreement on {self.criterion}: unknown, as {self.note}"
        alpha = f"undefined, as {self.note}" if self.alpha is None else f"{self.alpha:.3f}"
        return (
            f"Agreement on {self.criterion}, over {self.items:,} translations: {self.exact:.1%} "
            f"exact; ordinal Krippendorff's alpha {alpha}"
        )


def agreement_of(criterion: str, items: Iterable[Sequence[int]], raters: int) -> Agreement:
    """Each of `items` holds the grades that one translation got."""
    if not (shared := [grades for grades in items if len(grades) > 1]):
        note = "there is one rater" if raters == 1 else "no translation has two ratings"
        return Agreement(criterion, 0, note=note)
    coincidences, equal = np.zeros((len(GRADES), len(GRADES))), Counter[bool]()
    for grades in shared:
        for one, other in permutations(map(GRADES.index, grades), 2):
            coincidences[one, other] += 1 / (len(grades) - 1)
            equal[one == other] += 1
    totals, exact = coincidences.sum(axis=0), equal[True] / equal.total()
    if np.count_nonzero(totals) == 1:
        return Agreement(criterion, len(shared), None, exact, "their ratings do not vary")
    # The ordinal distance of two grades is that of their mean ranks.
    ranks = totals.cumsum() - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    expected = totals @ distances @ totals / (totals.sum() - 1)
    alpha = 1 - (coincidences * distances).sum() / expected
    return Agreement(criterion, len(shared), float(alpha), exact)
