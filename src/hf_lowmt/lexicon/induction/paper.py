"""The dictionary of Mojapelo and Buys: mapped vectors, and nothing else."""

import logging
from collections.abc import Iterator

import numpy as np

from hf_lowmt.lexicon.dictionary_file import Entry
from hf_lowmt.lexicon.induction.adversarial import Adversarial
from hf_lowmt.lexicon.induction.neighbours import (
    hubness,
    mutual_neighbours,
    nearest_targets,
    orthogonal_map,
)
from hf_lowmt.lexicon.induction.refusals import require_seeds
from hf_lowmt.lexicon.induction.vectors import Matrix, Vectors, to_length_one

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.25
_REFINEMENTS = 5
_LEAST_PRECISION = 0.1
# Rarer words have worse vectors, and would mislead the map.
_FREQUENT_WORDS = 15_000


def paper_entries(
    source: Vectors, target: Vectors, adversarial: Adversarial | None, seed: int
) -> Iterator[Entry]:
    """The mutual nearest neighbours, with their cosine as the confidence."""
    rotation = _learn_map(source, target, adversarial, np.random.default_rng(seed))
    mapped = to_length_one(source.matrix @ rotation)
    for one, other in zip(*mutual_neighbours(mapped, target.matrix), strict=True):
        cosine = np.clip(mapped[one] @ target.matrix[other], 0, 1)
        yield Entry(source.words[one], target.words[other], cosine)


def _learn_map(
    source: Vectors,
    target: Vectors,
    adversarial: Adversarial | None,
    generator: np.random.Generator,
) -> Matrix:
    """Held-out identical words choose the epoch of adversarial training and of refinement."""
    ids = {word: number for number, word in enumerate(target.words)}
    same = [(number, ids[word]) for number, word in enumerate(source.words) if word in ids]
    require_seeds(len(same))
    held_out, seeds = np.split(generator.permutation(same), [round(_HELD_OUT_SHARE * len(same))])
    held_out = held_out[np.argsort(held_out[:, 0])][:_FREQUENT_WORDS]
    sources, targets = source.matrix[:_FREQUENT_WORDS], target.matrix[:_FREQUENT_WORDS]
    choices = np.union1d(np.arange(len(targets)), held_out[:, 1])

    def precision(rotation: Matrix) -> float:
        among, asked = target.matrix[choices], source.matrix[held_out[:, 0]] @ rotation
        found = nearest_targets(asked, among, hubness(among, sources @ rotation))
        return float(np.mean(choices[found] == held_out[:, 1]))

    def best(stage: str, maps: list[Matrix]) -> Matrix:
        scores = list(map(precision, maps))
        logger.info("%s: %.1f%% of the held-out identical words found", stage, 100 * max(scores))
        return maps[int(np.argmax(scores))]

    fitted = orthogonal_map(source.matrix[seeds[:, 0]], target.matrix[seeds[:, 1]])
    rotation = best(f"map from {len(seeds):,} identical words", [fitted])
    if adversarial:
        trained = adversarial.maps(rotation, source.matrix, target.matrix, generator)
        rotation = best("adversarial training", list(trained))
    refined = []
    for _ in range(_REFINEMENTS):
        ones, others = mutual_neighbours(sources @ rotation, targets)
        refined.append(rotation := orthogonal_map(sources[ones], targets[others]))
    rotation = best("refinement", refined)
    if precision(rotation) < _LEAST_PRECISION:
        logger.warning(
            "the map finds under %.0f%% of the held-out identical words, so most entries will be "
            "wrong; add text, or use the method 'combined'",
            100 * _LEAST_PRECISION,
        )
    return rotation
