"""Two more ways to start: as a language model, and grafted from the stacks of other systems."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from transformers import PreTrainedConfig, PreTrainedModel

from hf_lowmt.files import Notes, read_json, write_json
from hf_lowmt.models.grafting import graft
from hf_lowmt.models.hardware import seeded
from hf_lowmt.recipe.steps.data_steps import DataSteps
from hf_lowmt.recipe.steps.pretrained_starts import FromSystem, Parent
from hf_lowmt.recipe.steps.starts import FromPreset
from hf_lowmt.recipe.steps.training_text import TrainingText
from hf_lowmt.training.language_model import cut_off_encoder

_UNUSED_FILE = "unused_rows.json"


class AsLanguageModel(FromPreset):
    def model(self) -> PreTrainedModel:
        cut_off_encoder(model := super().model(), self.family)
        return model

    @cached_property
    def unused_rows(self) -> list[int]:
        """Trained only as wrong answers, the source's tokens would all become alike."""

        def build(output: Path) -> Notes:
            unused = set(range(self.family.rows("target")))
            for direction, (_, targets) in self.text.each_pair():
                unused.difference_update(*self.family.encode_targets(targets, direction))
            write_json(output / _UNUSED_FILE, sorted(unused))
            return {}

        step = self.data.store.step("tokens", [self.text.inputs, self.vocabulary.digest], build)
        return list(read_json(step.output / _UNUSED_FILE))


class Grafted(FromSystem):
    """Each side keeps its own token table. A part without a parent starts untrained."""

    def __init__(
        self, name: str, data: DataSteps, text: TrainingText, parents: Mapping[str, Parent]
    ) -> None:
        super().__init__(name, data, text, parents.get("decoder") or parents["encoder"])
        self._parents = parents

    def inputs(self) -> object:
        parts = {
            part: [parent.weights.digest, parent.start.vocabulary.digest]
            for part, parent in self._parents.items()
        }
        return [parts, self.spec.init.dropout, self.max_length]

    def model(self) -> PreTrainedModel:
        with seeded(self.spec.seed):
            model = self.family.build(self.config())
        for part, parent in self._parents.items():
            family, folder = parent.start.family, parent.weights.output
            donor = family.load_weights(folder, family.load_config(folder))
            graft(model, self.family, part, donor, family)
        return model

    def _base_config(self) -> PreTrainedConfig:
        config = super()._base_config()
        self.family.set_sizes(config)
        config.tie_word_embeddings = False
        return config
