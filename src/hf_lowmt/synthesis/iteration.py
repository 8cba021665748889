"""Iterative back-translation (Hoang and others, 2018): which models to train, and when to stop."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from hf_lowmt.files import Notes
from hf_lowmt.text.languages import Direction


class Candidate(NamedTuple):
    system: str
    direction: Direction
    round: int
    ratio: str | None
    validation_chrf: float


class Rounds:
    """Each direction in turn learns from the other's best, until a round improves neither.

    Iterating gives the round, and the best models of a direction and of the other. Before the next
    turn, `add` each model that was trained in this one.
    """

    def __init__(self, *first: Candidate, limit: int) -> None:
        self.best = {candidate.direction: candidate for candidate in first}
        self.tried = list(first)
        self._limit = limit

    def __iter__(self) -> Iterator[tuple[int, Candidate, Candidate]]:
        for number in range(1, self._limit + 1):
            before = dict(self.best)
            for own, other in permutations(before):
                yield number, self.best[own], self.best[other]
            if self.best == before:
                return

    def add(self, candidate: Candidate) -> None:
        """Of equal scores the earlier stays."""
        self.tried.append(candidate)
        if candidate.validation_chrf > self.best[candidate.direction].validation_chrf:
            self.best[candidate.direction] = candidate

    def notes(self, direction: Direction) -> list[Notes]:
        return [
            {
                "round": candidate.round,
                "ratio": candidate.ratio,
                "validation_chrf": candidate.validation_chrf,
                "is_kept": candidate == self.best[direction],
            }
            for candidate in self.tried
            if candidate.direction == direction
        ]
