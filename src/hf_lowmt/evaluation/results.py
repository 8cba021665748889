"""The rows of `results.json`."""

from typing import TypedDict


class Result(TypedDict):
    system: str
    test: str
    metric: str
    score: float
    signature: str
