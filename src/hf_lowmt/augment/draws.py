"""A counter-based generator (SplitMix64) that gives the same numbers in Python and in NumPy."""

import numpy as np
from numpy.typing import NDArray

_STEP, _FIRST, _SECOND = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
_ALL_BITS = 2**64 - 1

ONE = 2**32
"""Draws are used as two fractions of 32 bits; this is their denominator."""


def draw(key: int, number: int) -> tuple[int, int]:
    """The two fractions of the draw `number` of `key`."""
    bits = (key + number * _STEP) & _ALL_BITS
    bits = ((bits ^ (bits >> 30)) * _FIRST) & _ALL_BITS
    bits = ((bits ^ (bits >> 27)) * _SECOND) & _ALL_BITS
    return divmod(bits ^ (bits >> 31), ONE)


def draw_many(
    keys: NDArray[np.uint64], numbers: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    bits = keys + numbers.astype(np.uint64) * np.uint64(_STEP)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(_FIRST)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(_SECOND)
    bits ^= bits >> np.uint64(31)
    return (bits >> np.uint64(32)).astype(np.int64), bits.astype(np.uint32).astype(np.int64)
