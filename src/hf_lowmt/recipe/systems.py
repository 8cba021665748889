"""The entries of `systems`."""

import dataclasses
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.models.folder import lasting_location
from hf_lowmt.models.freezing import PARTS
from hf_lowmt.models.presets import PRESETS, Preset
from hf_lowmt.recipe.augmentations import AUGMENTATIONS, AugmentationSpec, TokenNoiseSpec
from hf_lowmt.recipe.document import FaultError
from hf_lowmt.recipe.groups import GROUPINGS, group_of, groups_of
from hf_lowmt.recipe.inheritance import ORIGINS
from hf_lowmt.recipe.spec import AS_LIST, Directions, Language, Names, Spec, among, one_of
from hf_lowmt.recipe.training_settings import check_training
from hf_lowmt.text.languages import Direction
from hf_lowmt.training.arguments import TranslationArguments

Dropout = Annotated[float, Field(ge=0, lt=1)]


class Init(Spec):
    refers_to: ClassVar = {"system": "systems"}

    preset: Annotated[str, among(PRESETS, "preset")] | None = None
    checkpoint: Annotated[str, Field(min_length=1), AfterValidator(lasting_location)] | None = None
    revision: str | None = None
    system: str | None = None
    vocab_size: PositiveInt | None = None
    dropout: Dropout | None = None
    max_length: Annotated[int, Field(ge=4, le=4_096)] | None = None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(getattr(self, key) is not None for key in ORIGINS) != 1:
            raise InputError(
                f"say where the model starts with exactly one of: {', '.join(ORIGINS)}"
            )
        for key, origin in {"vocab_size": "preset", "revision": "checkpoint"}.items():
            if getattr(self, key) and not getattr(self, origin):
                raise FaultError((key,), f"applies only with `{origin}`")
        return self

    def resolved(self) -> Preset:
        changes = self.model_dump(exclude={"preset"}, exclude_none=True)
        return dataclasses.replace(PRESETS[str(self.preset)], **changes)


class TrainingCorpus(Spec):
    refers_to: ClassVar = {"corpus": "corpora"}

    corpus: str
    weight: PositiveFloat | None = None
    augment: Annotated[
        list[Annotated[AugmentationSpec, one_of(AUGMENTATIONS, "augmentation")]], AS_LIST
    ] = Field(default_factory=list)


class Decoding(Spec):
    num_beams: PositiveInt = 4
    length_penalty: float = 1.0


class Lora(Spec):
    """Under the names of peft's `LoraConfig`."""

    r: PositiveInt = 16
    lora_alpha: PositiveInt = 32
    lora_dropout: Dropout = 0.0
    target_modules: Literal["all-linear"] | Names = "all-linear"


def _check_frozen(given: Any) -> dict[str, int | None]:
    frozen: dict[str, int | None] = {}
    for item in given if isinstance(given, list) else [given]:
        for part, layers in item.items() if isinstance(item, dict) else [(item, None)]:
            if part not in PARTS:
                raise InputError(f"{unknown('part', part, PARTS)}, {{encoder: N}}, {{decoder: N}}")
            is_count = type(layers) is int and layers > 0 and part != "embeddings"
            if part in frozen or not (layers is None or is_count):
                raise InputError(
                    f"name {part} once; only the encoder and the decoder take a number of layers"
                )
            frozen[part] = layers
    return frozen


class System(Spec):
    refers_to: ClassVar = {
        "valid": "corpora",
        "tests": "tests",
        "vocabulary": "vocabularies",
        "to_high": "lexicons",
    }
    resolved_keys = ("like",)

    init: Init
    direction: Directions
    train: Annotated[list[TrainingCorpus], AS_LIST, Field(min_length=1)]
    temperature: Annotated[float, Field(ge=1)] = 1.0
    group_by: Annotated[str, among(GROUPINGS, "grouping")] | None = None
    group: str | None = None
    vocabulary: str | None = None
    related: dict[Language, Language] = Field(default_factory=dict)
    add_characters: bool = True
    freeze: Annotated[dict[str, int | None], PlainValidator(_check_frozen)] = Field(
        default_factory=dict
    )
    lora: Lora | None = None
    token_noise: TokenNoiseSpec = Field(default_factory=TokenNoiseSpec)
    valid: Annotated[list[str], AS_LIST] = Field(default_factory=list)
    seeds: PositiveInt = 1
    training: Annotated[dict[str, Any], PlainValidator(check_training)] = Field(
        default_factory=dict
    )
    decoding: Decoding = Field(default_factory=Decoding)
    to_high: Annotated[list[str], AS_LIST] = Field(default_factory=list)
    tests: Annotated[list[str], AS_LIST] | None = None

    @property
    def directions(self) -> list[Direction]:
        """Those that this model is trained on: of a grouped system, those of its group."""
        return list(filter(self.has_in_group, self.direction))

    def has_in_group(self, direction: Direction) -> bool:
        return not self.group_by or group_of(direction, self.direction, self.group_by) == self.group

    @property
    def seed(self) -> int:
        return int(self.training.get("seed", TranslationArguments.seed))

    @model_validator(mode="after")
    def _settings_suit_the_origin(self) -> Self:
        if self.vocabulary and not self.init.preset:
            raise FaultError(("vocabulary",), "a pretrained model keeps its own; set this to null")
        for key in ("freeze", "lora", "related") if self.init.preset else ():
            if getattr(self, key):
                raise FaultError((key,), "needs a pretrained model: init.checkpoint or init.system")
        groups = groups_of(self.direction, self.group_by) if self.group_by else []
        if self.group and self.group not in groups:
            raise FaultError(("group",), unknown("group", self.group, dict.fromkeys(groups)))
        return self
