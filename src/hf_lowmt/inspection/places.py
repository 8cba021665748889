"""Where rows stand in a user's file, in runs of neighbours."""

from array import array
from collections.abc import Iterable
from typing import TypedDict

from hf_lowmt.corpus.dropped import Place

MOST_RUNS = 1_000


class Run(TypedDict):
    unit: str
    first: int
    last: int


def extend(runs: list[Run], place: Place) -> None:
    unit, number = place
    if runs and (runs[-1]["unit"], runs[-1]["last"] + 1) == place:
        runs[-1]["last"] = number
    elif len(runs) < MOST_RUNS:
        runs.append(Run(unit=unit, first=number, last=number))


class Places:
    """Those of all rows of a corpus, in 12 bytes each."""

    def __init__(self) -> None:
        self._units: dict[str, int] = {}
        self._unit_of, self._number_of = array("I"), array("q")

    def append(self, place: Place) -> None:
        self._unit_of.append(self._units.setdefault(place[0], len(self._units)))
        self._number_of.append(place[1])

    def __getitem__(self, row: int) -> Place:
        return list(self._units)[self._unit_of[row]], self._number_of[row]

    def runs_of(self, rows: Iterable[int]) -> list[Run]:
        runs: list[Run] = []
        for row in rows:
            extend(runs, self[row])
        return runs
