"""Iterative back-translation (Hoang and others, 2018): which models to train, and when to stop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hf_lowmt.text.languages import Direction


class Candidate(NamedTuple):
    system: str
    direction: Direction
    round: int
    ratio: str | None
    validation_chrf: float


Train = Callable[[int, Candidate, Candidate], Sequence[Candidate]]
"""Given the round, and the best models of a direction and of the other: a model for each ratio."""


@dataclass(frozen=True)
class Outcome:
    best: Mapping[Direction, Candidate]
    tried: Sequence[Candidate]


def iterate(forward: Candidate, backward: Candidate, rounds: int, train: Train) -> Outcome:
    """Each direction in turn learns from the other's best, until a round improves neither."""
    best, tried = {it.direction: it for it in (forward, backward)}, [forward, backward]
    ways = forward.direction, backward.direction
    for number in range(1, rounds + 1):
        before = dict(best)
        for own, other in (ways, ways[::-1]):
            tried += (found := train(number, best[own], best[other]))
            # Of equal scores the earlier stays.
            best[own] = max([best[own], *found], key=lambda it: it.validation_chrf)
        if best == before:
            break
    return Outcome(best, tried)
