"""A system's corpora with their augmentations, as the training code takes them."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count

from hf_lowmt.corpus.rows import CHUNK_ROWS
from hf_lowmt.files import Notes
from hf_lowmt.recipe.steps.data_steps import DataSteps
from hf_lowmt.text.languages import Direction
from hf_lowmt.training.mixture import Ingredient, Mixture, Sides, at_temperature

# Noise makes most words unique, and the BPE trainer holds every distinct word in memory.
_VOCABULARY_SAMPLE = 1_000_000


class TrainingText:
    def __init__(self, name: str, data: DataSteps) -> None:
        self._data = data
        self._spec = data.recipe.systems[name]
        self.parts = data.recipe.training_parts(name)

    @cached_property
    def inputs(self) -> Notes:
        """All that the text depends on."""
        corpora = [
            {
                "corpus": self._data.training_text(entry.corpus).digest,
                "weight": entry.weight,
                "augment": [self._data.inputs_of(method) for method in entry.augment],
            }
            for entry, _ in self.parts
        ]
        directions = self._spec.directions
        inputs = {"corpora": corpora, "direction": directions[0], "seed": self._spec.seed}
        if len(directions) > 1:
            inputs["direction"] = [direction for _, direction in self.parts]
            inputs["temperature"] = self._spec.temperature
        return inputs | self._spec.model_dump(include={"task"}, exclude_defaults=True)

    @property
    def markers(self) -> list[str]:
        methods = (method for entry, _ in self.parts for method in entry.augment)
        return sorted({marker for method in methods for marker in method.markers})

    @cached_property
    def ingredients(self) -> list[Ingredient]:
        is_weighted = any(entry.weight for entry, _ in self.parts)
        # Each method has a seed of its own, so that a corpus listed twice is noised in two ways.
        seeds = (self._spec.seed + 2**32 * number for number in count())
        ingredients = []
        for entry, direction in self.parts:
            corpus = self._data.corpus(entry.corpus)
            if self._spec.is_language_model:
                corpus = corpus.select_columns(direction[1])
            transforms = [
                method.build(self._data, corpus, direction[0], next(seeds))
                for method in entry.augment
            ]
            weight = (entry.weight or 1) if is_weighted else len(corpus)
            ingredients.append(Ingredient(corpus, direction, weight, transforms))
        return at_temperature(ingredients, self._spec.temperature)

    def sample(self) -> Iterator[str]:
        """Both sides of the first epoch, mixed and noised as in training."""
        mixture = Mixture(self.ingredients, self._spec.seed)
        size = min(len(mixture), _VOCABULARY_SAMPLE)
        for start in range(0, size, CHUNK_ROWS):
            for sources, targets in mixture.pairs(start, min(start + CHUNK_ROWS, size)).values():
                yield from (*sources, *targets)

    def each_pair(self) -> Iterator[tuple[Direction, Sides]]:
        """All pairs in chunks, with the noise of the first epoch."""
        for ingredient in self.ingredients:
            rows = range(len(ingredient.corpus))
            for start in rows[::CHUNK_ROWS]:
                yield ingredient.direction, ingredient.noised(rows[start : start + CHUNK_ROWS], 0)
