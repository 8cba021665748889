"""A system's `init`: where its model starts."""

import dataclasses
from typing import Annotated, ClassVar, Self

from pydantic import (
    Field,
    PositiveInt,
    model_validator,
)

from hf_lowmt.errors import InputError
from hf_lowmt.models.freezing import STACKS
from hf_lowmt.models.presets import PRESETS, Preset
from hf_lowmt.recipe.entries.document import FaultError
from hf_lowmt.recipe.entries.inheritance import ORIGINS
from hf_lowmt.recipe.entries.spec import (
    Checkpoint,
    Spec,
    among,
)

Dropout = Annotated[float, Field(ge=0, lt=1)]


class Init(Spec):
    refers_to: ClassVar = dict.fromkeys(["system", *STACKS], "systems")

    preset: Annotated[str, among(PRESETS, "preset")] | None = None
    checkpoint: Checkpoint | None = None
    revision: str | None = None
    system: str | None = None
    encoder: str | None = None
    decoder: str | None = None
    vocab_size: PositiveInt | None = None
    dropout: Dropout | None = None
    max_length: Annotated[int, Field(ge=4, le=4_096)] | None = None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        given = [key for key in ORIGINS if getattr(self, key) is not None]
        if len(given) != 1 and given != list(STACKS):
            raise InputError(
                f"say where the model starts with exactly one of: {', '.join(ORIGINS)}; only the "
                "last two go together"
            )
        for key, origin in {"vocab_size": "preset", "revision": "checkpoint"}.items():
            if getattr(self, key) and not getattr(self, origin):
                raise FaultError((key,), f"applies only with `{origin}`")
        return self

    @property
    def is_graft(self) -> bool:
        return bool(self.encoder or self.decoder)

    @property
    def parent(self) -> str | None:
        """The system whose vocabulary and size are kept."""
        return self.system or self.decoder or self.encoder

    def resolved(self) -> Preset:
        changes = self.model_dump(exclude={"preset"}, exclude_none=True)
        return dataclasses.replace(PRESETS[str(self.preset)], **changes)
