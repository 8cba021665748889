"""Nearest words by CSLS (Conneau et al., 2018), a block of the similarity matrix at a time.

CSLS is twice the cosine, less each word's mean cosine with its nearest words of the other
language. So a hub, which is near to everything, is no longer everything's translation.
"""

from collections.abc import Iterator

import numpy as np

from hf_lowmt.lexicon.induction.vectors import Matrix
from hf_lowmt.lexicon.spelling.big_text import Integers

_NEIGHBOURS = 10
_CELLS_A_BLOCK, _FEWEST_ROWS = 2**22, 256


def blocks(rows: Matrix, columns: Matrix) -> Iterator[tuple[slice, Matrix]]:
    """Parts of `rows @ columns.T`. Each overwrites the one before."""
    size = min(max(_CELLS_A_BLOCK // len(columns), _FEWEST_ROWS), len(rows))
    block = np.empty((size, len(columns)), np.float32)
    for start in range(0, len(rows), size or 1):
        part = rows[start : start + size]
        yield slice(start, start + size), np.matmul(part, columns.T, out=block[: len(part)])


def hubness(words: Matrix, others: Matrix) -> Matrix:
    """Each word's mean cosine with the nearest of the others."""
    means, nearest = np.empty(len(words), np.float32), min(_NEIGHBOURS, len(others))
    for part, block in blocks(words, others):
        block.partition(-nearest)
        means[part] = block[:, -nearest:].mean(1)
    return means


def nearest_targets(sources: Matrix, targets: Matrix, target_hubness: Matrix) -> Integers:
    nearest = np.empty(len(sources), np.int64)
    for part, block in blocks(sources, targets):
        block -= target_hubness / 2
        nearest[part] = block.argmax(1)
    return nearest


def mutual_neighbours(sources: Matrix, targets: Matrix) -> tuple[Integers, Integers]:
    """The pairs in which each word is the other's nearest, one to one."""
    of_sources, of_targets = hubness(sources, targets) / 2, hubness(targets, sources) / 2
    nearest, score = np.empty(len(sources), np.int64), np.empty(len(sources), np.float32)
    best_of_target = np.full(len(targets), -np.inf, np.float32)
    for part, block in blocks(sources, targets):
        block -= of_targets
        block -= of_sources[part, None]
        nearest[part] = block.argmax(1)
        score[part] = block[np.arange(len(block)), nearest[part]]
        np.maximum(best_of_target, block.max(0), out=best_of_target)
    mutual = np.flatnonzero(score == best_of_target[nearest])
    # Of words that tie, the more frequent has the target.
    mutual = np.sort(mutual[np.unique(nearest[mutual], return_index=True)[1]])
    return mutual, nearest[mutual]


def highest(scores: Matrix, count: int) -> Integers:
    """The columns with each row's highest scores. The first wins a tie, on every machine."""
    rows, found, taken = np.arange(len(scores)), [], []
    for _ in range(count):
        found.append(scores.argmax(1))
        taken.append(scores[rows, found[-1]])
        scores[rows, found[-1]] = -np.inf
    for columns, values in zip(found[::-1], taken[::-1], strict=True):
        scores[rows, columns] = values
    return np.array(found).T


def orthogonal_map(sources: Matrix, targets: Matrix) -> Matrix:
    """The rotation that brings each row of `sources` nearest to that of `targets` (Procrustes)."""
    left, _, right = np.linalg.svd(sources.T.astype(float) @ targets)
    rotation: Matrix = (left @ right).astype(np.float32)
    return rotation
