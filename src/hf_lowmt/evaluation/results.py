"""The rows of `results.json` and of `comparison.json`."""

from typing import Literal, TypedDict


class Result(TypedDict):
    system: str
    test: str
    metric: str
    score: float
    signature: str


class Cell(Result):
    """A row of a table on one test. With several seeds, its score is their mean."""

    low: float
    high: float
    seeds: list[float]
    baseline: str
    difference: float
    p: float | None
    """Adjusted for the number of systems that are compared with the baseline."""
    verdict: Literal["baseline", "better", "worse", "unclear"]
