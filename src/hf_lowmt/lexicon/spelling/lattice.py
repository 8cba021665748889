"""The forward-backward algorithm over the big-language readings of small-language sentences."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hf_lowmt.lexicon.spelling.big_text import Integers
from hf_lowmt.lexicon.spelling.context import ContextModel, Floats


class Arcs(NamedTuple):
    """Stretches of text, ordered by `start`. Sentences are apart: no arc ends where one starts."""

    unit: Integers
    start: Integers
    end: Integers
    depth: Integers
    """Tokens from the start of the sentence."""


@dataclass(frozen=True)
class Readings:
    """What each unit of text may stand for: one word of the big language, or two. By unit."""

    unit: Integers
    first: Integers
    last: Integers
    log_weight: Floats


class States(NamedTuple):
    arc: Integers
    reading: Integers
    posterior: Floats


def weigh(arcs: Arcs, readings: Readings, context: ContextModel) -> States:
    """How likely each reading of each arc is, given its whole sentence."""
    arc, reading = _matches(arcs.unit, readings.unit)
    start, end, depth = arcs.start[arc], arcs.end[arc], arcs.depth[arc]
    earlier, later = _matches(end, start)
    step = np.log(
        context.probability(readings.last[reading[earlier]], readings.first[reading[later]])
    )
    step += readings.log_weight[reading[later]]
    forward = _sweep(earlier, later, step, depth)
    backward = _sweep(later, earlier, step, -depth)
    both = forward + backward
    # A sentence's first state is its only one there, so it holds the sentence's probability.
    sentence = np.cumsum(depth == 0) - 1
    return States(arc, reading, np.exp(both - both[depth == 0][sentence]))


def _matches(wanted: Integers, ordered: Integers) -> tuple[Integers, Integers]:
    """All pairs of places at which the two arrays are equal."""
    begin = np.searchsorted(ordered, wanted)
    sizes = np.searchsorted(ordered, wanted, "right") - begin
    owners = np.repeat(np.arange(len(wanted)), sizes)
    return owners, np.arange(len(owners)) + (begin - np.cumsum(sizes) + sizes)[owners]


def _sweep(source: Integers, target: Integers, step: Floats, depth: Integers) -> Floats:
    """The log probability of all paths into each state, for all sentences at once."""
    reached = np.zeros(len(depth))
    order = np.argsort(depth[target].astype(np.int16), kind="stable")
    levels = np.flatnonzero(np.diff(depth[target[order]])) + 1
    for begin, stop in pairwise([0, *levels, len(order)]):
        edges = order[begin:stop]
        into, scores = target[edges], reached[source[edges]] + step[edges]
        reached[into] = -np.inf
        np.maximum.at(reached, into, scores)
        states, places = np.unique(into, return_inverse=True)
        reached[states] += np.log(np.bincount(places, np.exp(scores - reached[into])))
    return reached


def best_path(arcs: Arcs, states: States) -> Integers:
    """From the left, the likeliest of the states that start where the last one ended."""
    start = arcs.start[states.arc]
    order = np.lexsort((-states.posterior, start))
    best = order[np.flatnonzero(np.diff(start[order], prepend=-1))]
    path, reached = [], -1
    for state, begin, end in zip(
        best.tolist(), start[best].tolist(), arcs.end[states.arc[best]].tolist(), strict=True
    ):
        if begin >= reached:
            path.append(state)
            reached = end
    return np.array(path)
