"""The models that we build from a preset."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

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
