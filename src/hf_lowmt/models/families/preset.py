"""The models that we build from a preset."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from transformers import PreTrainedConfig, PreTrainedModel

from hf_lowmt.files import read_json
from hf_lowmt.models.families.base import Family, Frame
from hf_lowmt.models.tokens.auto import SETTINGS_FILE
from hf_lowmt.text.languages import CODE, Direction


class PresetFamily(Family):
    """One that writes several languages starts its output with the target's code.

    There is no source tag, so any source is accepted.
    """

    name = "preset"
    tag_pattern = re.compile(f"({CODE.pattern})")
    tagged_sides = ("target",)
    tag_vocabulary = "target"

    @classmethod
    def recognises(cls, folder: Path, config: Mapping[str, Any]) -> bool:
        return False  # Ours say so in their record.

    def frame(self, direction: Direction) -> Frame:
        return Frame(target_tag=self.tag(direction[1]))

    @property
    def positions(self) -> None:
        return None  # The table of positions grows as needed.

    @property
    def default_max_length(self) -> int:
        return int(read_json(self.folder / SETTINGS_FILE)["model_max_length"])

    @property
    def learning_rate(self) -> float:
        return 5e-4

    def build(self, config: PreTrainedConfig) -> PreTrainedModel:
        return _with_target_tied(super().build(config))

    def load_weights(
        self, location: str | Path, config: PreTrainedConfig, revision: str | None = None
    ) -> PreTrainedModel:
        return _with_target_tied(super().load_weights(location, config, revision))

    def save_weights(self, model: PreTrainedModel, folder: Path) -> None:
        if model.config.tie_word_embeddings:
            return super().save_weights(model, folder)
        return self._save_each_table(model, folder)


def _with_target_tied(model: Any) -> PreTrainedModel:
    """A graft has a table for each side. transformers can only tie all tables, or none."""
    table = model.get_decoder().embed_tokens.weight
    model.lm_head.weight = model.model.shared.weight = table
    return model  # type: ignore[no-any-return]
