"""What our model folders record in `config.json`, beyond transformers' own settings."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from hf_lowmt.errors import InputError
from hf_lowmt.text.languages import Direction, check_code

FORMAT_VERSION = 2
CONFIG_KEY = "hf_lowmt"


@dataclass(frozen=True)
class Record:
    """Empty for a checkpoint from elsewhere."""

    family: str | None = None
    directions: tuple[Direction, ...] = ()
    """Those that the model was last trained on."""
    tags: dict[str, str] = field(default_factory=dict)
    """The tag of each language, where it was chosen in training."""
    to_high: dict[str, str] = field(default_factory=dict)
    """For each small language whose spelling model the folder carries, its big language."""

    @classmethod
    def of(cls, config: Mapping[str, Any], location: object) -> Self:
        if not (stored := config.get(CONFIG_KEY)):
            return cls()
        try:
            if (version := stored["version"]) != FORMAT_VERSION:
                advice = "upgrade hf-lowmt" if version > FORMAT_VERSION else "train it again"
                raise InputError(
                    f"{location}: model format version {version}, but this hf-lowmt reads "
                    f"version {FORMAT_VERSION}; {advice}"
                )
            directions = tuple((check_code(a), check_code(b)) for a, b in stored["directions"])
            return cls(stored["family"], directions, dict(stored["tags"]), dict(stored["to_high"]))
        except (LookupError, TypeError) as error:
            raise InputError(f"{location}: {CONFIG_KEY} in config.json is damaged") from error

    def as_config(self) -> dict[str, Any]:
        return {CONFIG_KEY: {"version": FORMAT_VERSION, **asdict(self)}}

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(source for source, _ in self.directions))

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(target for _, target in self.directions))
