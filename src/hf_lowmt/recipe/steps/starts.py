"""Where a system's model comes from, and the plainest case: a preset."""

import dataclasses
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import torch
from tokenizers import AddedToken
from transformers import PreTrainedConfig, PreTrainedModel

from hf_lowmt.corpus.rows import lines_of
from hf_lowmt.files import Notes
from hf_lowmt.models.families.base import Family
from hf_lowmt.models.families.preset import PresetFamily
from hf_lowmt.models.record import Record
from hf_lowmt.models.rows import NewRows
from hf_lowmt.models.scratch import build_model
from hf_lowmt.models.tokens.auto import load_tokenizer
from hf_lowmt.models.vocabulary import characters_in, learn_vocabulary, save_vocabulary
from hf_lowmt.recipe.steps.data_steps import DataSteps
from hf_lowmt.recipe.steps.store import Step
from hf_lowmt.recipe.steps.training_text import TrainingText

logger = logging.getLogger(__name__)


class Start(ABC):
    """The vocabulary is known before any training, also that of a system's descendants."""

    def __init__(self, name: str, data: DataSteps, text: TrainingText) -> None:
        self.name = name
        self.data = data
        self.text = text
        self.spec = data.recipe.systems[name]

    @cached_property
    def vocabulary(self) -> Step:
        return self._vocabulary_step()

    @abstractmethod
    def _vocabulary_step(self) -> Step: ...

    @property
    @abstractmethod
    def family(self) -> Family: ...

    @property
    @abstractmethod
    def max_length(self) -> int: ...

    @abstractmethod
    def inputs(self) -> object:
        """What the first weights depend on, beside the vocabulary. Trains a parent that is due."""

    @abstractmethod
    def model(self) -> PreTrainedModel: ...

    @abstractmethod
    def config(self) -> PreTrainedConfig:
        """Of the model, for which no weights are needed."""

    @property
    def new_rows(self) -> NewRows:
        return {}

    @property
    def unused_rows(self) -> list[int]:
        """Rows of the target's table that training leaves as they are."""
        return []

    @property
    def audit(self) -> Notes:
        return {}

    def findings(self) -> Iterator[str]:
        yield from ()


class FromPreset(Start):
    def _vocabulary_step(self) -> Step:
        preset = self.spec.init.resolved()
        named = self.data.recipe.vocabularies.get(self.spec.vocabulary or "")

        def build(output: Path) -> Notes:
            logger.info("%s: learning the vocabulary", self.name)
            if named:
                tokenizer = named.learn(self.data, preset.vocab_size)
            else:
                sides = ((code, it.corpus) for it in self.text.ingredients for code in it.direction)
                alphabet = set[str]().union(*(characters_in(lines_of(*side)) for side in sides))
                tokenizer = learn_vocabulary(
                    self.text.sample(), preset.vocab_size, alphabet=alphabet
                )
            tokenizer.add_special_tokens(self._tags)
            tokenizer.add_tokens([AddedToken(it, lstrip=True) for it in self.text.markers])
            save_vocabulary(tokenizer, preset.max_length, output)
            return {"tokens": tokenizer.get_vocab_size()}

        text = self.data.inputs_of(named) if named else self.text.inputs
        inputs = [text, preset.vocab_size, preset.max_length, *self._tags, *self.text.markers]
        return self.data.store.step("vocabulary", inputs, build)

    @cached_property
    def family(self) -> Family:
        tags = {tag: tag for tag in self._tags}
        record = Record(PresetFamily.name, tuple(self.spec.directions), tags)
        return PresetFamily(self.vocabulary.output, record)

    @property
    def max_length(self) -> int:
        return self.spec.init.resolved().max_length

    def inputs(self) -> object:
        return dataclasses.asdict(dataclasses.replace(self.spec.init.resolved(), training={}))

    def model(self) -> PreTrainedModel:
        tokenizer = load_tokenizer(self.vocabulary.output)
        return build_model(self.spec.init.resolved(), tokenizer, self.spec.seed)

    def config(self) -> PreTrainedConfig:
        with torch.device("meta"):
            return self.model().config

    @property
    def _tags(self) -> list[str]:
        targets = list(dict.fromkeys(target for _, target in self.spec.directions))
        return targets if len(targets) > 1 else []
